"""One fit: the unit of work that processes and clusters share out."""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from competition.core.dataset import Dataset, ExtraUse
from competition.data.extra_rows import fold_data
from competition.data.pseudo_labels import with_remade_labels
from competition.runs.loss_choice import choose_loss
from features.arrays import Array
from features.cache import StepCache, release_free_memory
from features.context import Loss
from models.base import Model
from models.predictions import Predictions


@dataclass(frozen=True)
class Fit:
    model: Model
    train_mask: Array | None  # a mask of the training file's rows, or None for all
    valid_mask: Array | None  # a mask of its rows to predict, or None for the test file
    seed: int = 0
    repeats: int = 1
    progress: bool = False
    split: str | None = None  # the rule for inner folds; by default the contest's
    test_too: bool = False  # predict the test file after the scored rows
    alone: bool = False  # no other fit will want its features, so they are not kept
    user_features: bool = True  # a worker's data may have features that this fit leaves out
    extra_use: ExtraUse | None = "rows"  # or extra rows, which None leaves out


class Result(NamedTuple):
    predictions: Predictions  # averaged over the repeats' seeds
    seconds: float
    loss: Loss | None = None  # where the fit chose one


def fit_and_predict(data: Dataset, fit: Fit, threads: int) -> Result:
    data = data if fit.user_features else data.base or data
    fit.model.check_size(data.train, data.labels)
    start = time.perf_counter()
    valid = None if fit.valid_mask is None else np.flatnonzero(fit.valid_mask)
    if valid is not None and fit.extra_use == "rows" and data.extra and data.extra.pseudo_share:
        first, _ = _predict(data, replace(fit, repeats=1, test_too=False), valid, threads)
        data = with_remade_labels(data, valid, first)
    predictions, loss = _predict(data, fit, valid, threads)
    return Result(predictions, time.perf_counter() - start, loss)


def _predict(
    data: Dataset, fit: Fit, valid: Array | None, threads: int
) -> tuple[Predictions, Loss | None]:
    training = data.trainable(fit.train_mask, fit.split)
    data, training = fold_data(data, training, valid, fit.split, fit.extra_use)
    rows, y, metric = data.train, data.labels, data.contest.find_metric()
    if metric.skips_zeros:
        training = _without_zeros(y, training)
    if training is not None:
        rows, y = rows.filter(training), y.filter(training)
    asked = data.test_rows() if valid is None else data.train[valid]
    if fit.test_too:
        asked = pl.concat([asked, data.test_rows()])
    context = data.context(training, fit.seed, threads, fit.progress, fit.split)
    if fit.alone:
        context = replace(context, cache=StepCache(max_bytes=0))
    if choice := choose_loss(fit.model, rows, y, context, metric):
        context = replace(context, loss=choice.loss, tolerance=choice.tolerance)
    parts = []
    for seed in range(fit.seed, fit.seed + fit.repeats):
        model = fit.model.with_params({}).fit(rows, y, replace(context, seed=seed))
        release_free_memory()
        parts.append(choice.adjusted(model.predict(asked)) if choice else model.predict(asked))
        del model
        release_free_memory()
    return metric.mean(parts), choice.loss if choice else None


def _without_zeros(y: pl.Series, training: Array | None) -> Array | None:
    """The mask of training rows, less those whose targets are all 0, unless that leaves none."""
    kept = np.count_nonzero(y.to_numpy().reshape(len(y), -1), axis=1) > 0
    kept = kept if training is None else kept & training
    return kept if kept.any() and not kept.all() else training
