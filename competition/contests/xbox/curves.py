"""Learning curves: a model's scores on its own training rows and on held-out ones."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from tqdm import tqdm

from competition.contests.study import Plan
from competition.core.cache import cached
from competition.core.dataset import Dataset
from competition.runs.cross_validation import describe
from competition.runs.fits import Fit, fit_and_predict
from competition.runs.model_spec import ModelSpec
from features.splitters import Folds

SHARES = (1 / 32, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)  # of each fold's training rows


@dataclass(frozen=True)
class Point:
    """Means over the folds."""

    rows: float
    training: float
    validation: float


def learning_curve(data: Dataset, spec: ModelSpec, folds: Folds, plan: Plan) -> list[Point]:
    """Each point is kept in the cache as soon as it is known."""
    run = describe(data, spec, folds, plan.seed, 1).id
    return [
        cached(("learning curve", run, share), partial(_point, data, spec, folds, plan, share))
        for share in tqdm(SHARES, desc=f"{spec.name} curve", leave=False)
    ]


def _point(data: Dataset, spec: ModelSpec, folds: Folds, plan: Plan, share: float) -> Point:
    # One order for all shares, so that a larger sample holds the smaller ones. It has a stream of
    # its own, apart from the one that drew the folds.
    order = np.random.default_rng([plan.seed, 1]).permutation(len(data.train))
    fits = []
    for fold in range(folds.count):
        allowed = order[folds.train_mask(fold)[order]]
        training = np.zeros(len(order), dtype=bool)
        training[allowed[: int(np.ceil(share * len(allowed)))]] = True
        fits.append(Fit(spec.model, training, training | folds.valid_mask(fold), plan.seed))
    return Point(*np.mean(list(plan.workers.map(_scores, data, fits)), axis=0).tolist())


def _scores(data: Dataset, fit: Fit, threads: int) -> list[float]:
    """The number of training rows, the score on them, and the score on the other scored rows."""
    predictions = fit_and_predict(data, fit, threads).predictions
    scored = np.asarray(fit.valid_mask)
    scorer = data.contest.find_metric().scorer(data.labels.filter(scored), predictions)
    seen = np.asarray(fit.train_mask)[scored]
    return [seen.sum(), scorer(seen.astype(float)), scorer((~seen).astype(float))]
