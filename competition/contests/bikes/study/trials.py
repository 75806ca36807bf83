"""One cross-validation of one of the bike report's methods, on the study's sample.

The leaking choice of terms is here and nowhere else. It gives figures, never predictions to keep.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.naive_bayes import MultinomialNB

from competition.core.cache import cached
from competition.core.dataset import Dataset
from competition.core.metrics import METRICS
from competition.core.source import KIT, kit_source
from competition.runs.folds import make_folds
from features.ads.texts import PARTS, texts
from features.arrays import Array
from features.context import Context
from features.splitters import Folds
from models import registry
from models.ads.base import validation_splits
from models.ads.report.naive_bayes import AdNaiveBayes
from models.ads.report.random_baseline import RandomBaseline
from models.ads.report.svm import MarginModel
from models.ads.report.terms import TermVectors, document_frequency, ranked_terms
from models.errors import InputError
from models.predictions import Probabilities

TermModel = AdNaiveBayes | MarginModel
KERNELS: dict[str, dict[str, object]] = {
    "linear": {},
    "gaussian": {"kernel": "gaussian"},
    "poly-2": {"kernel": "poly", "degree": 2},
    "poly-3": {"kernel": "poly", "degree": 3},
}


@dataclass(frozen=True)
class Sample:
    data: Dataset
    folds: Folds
    seed: int
    # By part of the ad. Counting once leaks nothing: a fit drops the terms that its rows lack.
    counts: dict[str, sparse.csr_array]
    terms: dict[str, Array]
    key: tuple[str, ...]

    def y(self, shuffled: bool = False) -> Array:
        y = self.data.labels.to_numpy().astype(np.int64)
        if shuffled:  # within each fold, so that the folds stay stratified
            random = np.random.default_rng([self.seed, 1])
            for rows in map(self.folds.valid_mask, range(self.folds.count)):
                y[rows] = random.permutation(y[rows])
        return y


@dataclass(frozen=True)
class BikeTrial:
    model: str
    leave_one_out: bool = False  # instead of the folds
    C: float = 100.0
    kernel: str = "linear"  # a key of KERNELS
    share: float = 1.0  # of the training rows
    terms: int = 0  # how many to keep; 0 leaves that to the model
    leak: bool = False  # rank the terms on all rows, the scored ones too
    shuffled: bool = False


@dataclass(frozen=True)
class TrialResult:
    scores: dict[str, float]  # precision, recall, f and accuracy
    training_accuracy: float  # NaN under leave-one-out
    terms: int  # kept, in the median fold


def draw(data: Dataset, size: int, folds: int, seed: int) -> Sample:
    chosen = np.sort(np.random.default_rng([seed, 2]).permutation(len(data.train))[:size])
    data = replace(data, train=data.train[chosen], labels=data.labels[chosen], test=None)
    if len(chosen) < folds or min(data.labels.sum(), (data.labels == 0).sum()) < 2:
        raise InputError(
            f"The study needs two rows of each class and one for each of its {folds} folds, but "
            f"drew {len(chosen)}. Use a larger --sample or fewer --folds."
        )
    split, counts, terms = make_folds(data, folds, "random", seed), {}, {}
    for part in PARTS[: len(data.contest.roles.text)]:
        vectors = TermVectors(weighted=False)
        counts[part] = vectors.fit_transform(texts(data.train, data.contest.roles, part))
        terms[part] = vectors.get_feature_names_out()
    source = kit_source((*KIT, "competition/contests/bikes/study"))
    key = (data.content, split.fingerprint, str(seed), source)
    return Sample(data, split, seed, counts, terms, key)


def run(sample: Sample, trial: BikeTrial, threads: int) -> TrialResult:
    return cached((sample.key, trial), lambda: _score(sample, trial))


def cross_validate(sample: Sample, trial: BikeTrial) -> tuple[Array, float, int]:
    """Each row's out-of-fold margin, the accuracy on the training rows, and the terms kept."""
    model = registry.create(sample.data.contest.task, trial.model)
    data, y = sample.data, sample.y(trial.shuffled)
    context = Context(data.contest.roles, data.train.clear(), seed=sample.seed)
    if isinstance(model, RandomBaseline):
        guesses = model.fit(data.train, data.labels, context).predict(data.train)
        return guesses.values - 0.5, np.nan, 0
    assert isinstance(model, TermModel)
    counts, everyone = sample.counts[model.text], np.arange(len(y))
    margins, accuracies, sizes = np.zeros(len(y)), [], []
    for fold in range(sample.folds.count):
        train_idx = _share(everyone[sample.folds.train_mask(fold)], y, trial.share, sample.seed)
        valid_idx, size = everyone[sample.folds.valid_mask(fold)], trial.terms
        if isinstance(model, MarginModel) and model.prune and not size:
            # Under leave-one-out too, a fold's rows share a number that none of them helped choose.
            splits = validation_splits(data.train[train_idx], y[train_idx], context, 3)
            size = model.tune(counts[train_idx], y[train_idx], splits, sample.seed)[0]
        sizes.append(size or int(np.count_nonzero(document_frequency(counts[train_idx]))))
        if trial.leave_one_out:
            for row in valid_idx:
                others = np.delete(everyone, row)
                margins[row] = _margins(sample, trial, model, y, others, size)[row]
        else:
            fold_margins = _margins(sample, trial, model, y, train_idx, size)
            margins[valid_idx] = fold_margins[valid_idx]
            accuracies.append(np.mean((fold_margins[train_idx] > 0) == y[train_idx]))
    return margins, float(np.mean(accuracies or np.nan)), int(np.median(sizes))


def _margins(
    sample: Sample, trial: BikeTrial, model: TermModel, y: Array, train_idx: Array, size: int
) -> Array:
    """Every row's margin, from a fit on the rows `train_idx`."""
    counts = sample.counts[model.text]
    if isinstance(model, AdNaiveBayes):
        known = counts[:, np.flatnonzero(document_frequency(counts[train_idx]))]
        if not known.shape[1]:
            return np.full(len(y), y[train_idx].mean() - 0.5)
        bayes = MultinomialNB(alpha=model.alpha).fit(known[train_idx], y[train_idx])
        return np.asarray(np.diff(bayes.predict_joint_log_proba(known))[:, 0])
    ranking_rows = np.arange(len(y)) if trial.leak else train_idx
    ranked = ranked_terms(counts[ranking_rows], y[ranking_rows])[:size] if size else None
    model = model.with_params({"C": trial.C, **KERNELS[trial.kernel]})
    return model.fit_terms(counts[train_idx], y[train_idx], ranked, sample.seed).margins(counts)


def _share(rows: Array, y: Array, share: float, seed: int) -> Array:
    """That share of each class's rows."""
    rows = np.random.default_rng([seed, 3]).permutation(rows)
    classes = (rows[y[rows] == label] for label in (0, 1))
    return np.sort(np.concatenate([one[: int(np.ceil(share * len(one)))] for one in classes]))


def _score(sample: Sample, trial: BikeTrial) -> TrialResult:
    margins, training_accuracy, terms = cross_validate(sample, trial)
    labels, y_pred = pl.Series(sample.y(trial.shuffled)), Probabilities((margins > 0).astype(float))
    names = ("precision", "recall", "f", "accuracy")
    return TrialResult(
        {n: METRICS[n].score(labels, y_pred) for n in names}, training_accuracy, terms
    )
