"""From specs and folds to runs."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from tqdm import tqdm

from competition.core.atomic import check_writable
from competition.core.dataset import Dataset
from competition.core.parallel import Workers
from competition.runs.folds import Folds
from competition.runs.model_spec import ModelSpec
from competition.runs.run import Run, RunInfo, run_id
from competition.runs.scores import scored_rows, summarise
from competition.runs.store import Store
from models.base import Model
from models.errors import InputError
from models.predictions import Array, Predictions, concat, mean

log = logging.getLogger("podium")


@dataclass(frozen=True)
class Fit:
    """One model to train and apply."""

    model: Model
    training: Array | None  # a mask of the training file's rows, or None for all
    scored: Array | None  # a mask of its rows to predict, or None for the test file
    seed: int = 0
    repeats: int = 1
    progress: bool = False


def fit_and_predict(data: Dataset, fit: Fit, threads: int) -> tuple[Predictions, float]:
    """The predictions, averaged over the repeats' seeds, and the seconds they took."""
    start, rows, labels = time.perf_counter(), data.train, data.labels
    if fit.training is not None:
        rows, labels = rows.filter(fit.training), labels.filter(fit.training)
    asked = data.test_rows() if fit.scored is None else data.train.filter(fit.scored)
    parts = []
    for seed in range(fit.seed, fit.seed + fit.repeats):
        context = data.context(fit.training, seed, threads, fit.progress)
        parts.append(fit.model.with_params({}).fit(rows, labels, context).predict(asked))
    return parts[0] if len(parts) == 1 else mean(parts), time.perf_counter() - start


def describe(
    data: Dataset, spec: ModelSpec, folds: Folds | None, seed: int, repeats: int
) -> RunInfo:
    info = RunInfo.on(
        data,
        folds,
        id="",
        model=spec.name,
        parameters=spec.model.parameters(),
        changed=spec.changed,
        seed=seed,
        repeats=repeats,
        source=spec.model.source(),
    )
    return replace(info, id=run_id(info.fit, info.metric, info.folds))


def evaluate(
    data: Dataset,
    specs: Sequence[ModelSpec],
    folds: Folds,
    store: Store | None = None,
    seed: int = 0,
    repeats: int = 1,
    workers: Workers | None = None,
    progress: bool = False,
) -> Iterator[Run]:
    """Cross-validate each spec, or reuse its run. Each run is kept as soon as it is done."""
    infos = [describe(data, spec, folds, seed, repeats) for spec in specs]
    masks: list[tuple[Array | None, Array | None]] = [
        (folds.training(fold), folds.held_out(fold)) for fold in range(folds.count)
    ]
    masks += [] if data.test is None else [(None, None)]
    kept = {info.id: store.reusable(info.id) if store else None for info in infos}
    new = {info.id: spec for info, spec in zip(infos, specs, strict=True) if not kept[info.id]}
    if store and new:
        check_writable(store.folder / next(iter(new)))
    for spec in new.values():
        spec.model.check_size(data.train, data.labels)
    fits = [Fit(r.model, *mask, seed, repeats) for r in new.values() for mask in masks]
    results = (workers or Workers()).map(fit_and_predict, data, fits)
    bar = tqdm(total=len(fits), unit="fit", disable=not (progress and fits), leave=False)
    rows = scored_rows(data, folds) if new else None
    # The folds' predictions come one fold after another; this puts them back in file order.
    in_file_order = np.argsort(np.argsort(folds.of_row[folds.scored], kind="stable"))
    with bar:
        for info in infos:
            if rows is None or kept[info.id]:
                log.info("Reusing run %s (%s).", info.id, info.label)
            else:
                bar.set_description(info.model)
                parts, seconds = [], 0.0
                for predictions, taken in islice(results, len(masks)):
                    parts.append(predictions)
                    seconds += taken
                    bar.update()
                oof = concat(parts[: folds.count]).take(in_file_order)
                info = replace(info, scores=summarise(data.contest, rows, oof), seconds=seconds)
                kept[info.id] = made = Run(
                    info, rows, oof, None if data.test is None else parts[-1]
                )
                if store:
                    store.save(made)
                bar.clear()
            if run := kept[info.id]:
                yield run


def predict_test(
    data: Dataset,
    spec: ModelSpec,
    store: Store | None = None,
    seed: int = 0,
    repeats: int = 1,
    progress: bool = False,
) -> Run:
    """A run with test predictions: a kept one of the same model, or else one new fit."""
    data.test_rows()
    info = describe(data, spec, None, seed, repeats)
    if store:
        same = [other for other in store.infos(info.contest) if other.fit == info.fit]
        for id in [*(other.id for other in reversed(same) if other.folds), info.id]:
            if run := store.reusable(id):
                log.info("Reusing run %s (%s).", id, info.label)
                return run
    spec.model.check_size(data.train, data.labels)
    fit = Fit(spec.model, None, None, seed, repeats, progress)
    [(predictions, seconds)] = Workers().map(fit_and_predict, data, [fit])
    run = Run(replace(info, seconds=seconds), test=predictions)
    try:
        if store:
            store.save(run)
    except InputError as error:  # the predictions are still worth writing
        log.warning("%s", error)
    return run
