"""From models and folds to runs."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from tqdm import tqdm

from competition.core.atomic import check_writable
from competition.core.dataset import Dataset
from competition.core.parallel import Workers
from competition.core.validation import file_order
from competition.runs.export import check_submittable
from competition.runs.fits import Fit, fit_and_predict
from competition.runs.folds import Folds, make_folds
from competition.runs.model_spec import ModelSpec
from competition.runs.run import Run, RunInfo
from competition.runs.scores import scored_rows, summarise
from competition.runs.store import Store
from models.errors import InputError
from models.predictions import Predictions, concat

log = logging.getLogger("podium")
Result = tuple[Predictions, float]  # what a fit predicted, and its seconds


def describe(
    data: Dataset,
    spec: ModelSpec,
    folds: Folds | None,
    seed: int,
    repeats: int = 1,
    bagged: bool = False,
) -> RunInfo:
    context = data.context(split=folds.split if folds else None)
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
        features=data.features,
        trained_on={
            "split": context.splitter.name,
            "loss": context.loss if spec.model.uses_loss else None,
            "features": data.content if data.features else None,
            "folds": folds.fingerprint if folds and bagged else None,
        },
    )
    return info.with_id()


@dataclass(frozen=True)
class CrossValidation:
    """One model on one set of folds: the fits that it takes, and the run that they make.

    The test rows are predicted by a fit on all rows or, if `bagged`, by the mean of the folds'.
    """

    data: Dataset
    spec: ModelSpec
    folds: Folds
    seed: int = 0
    repeats: int = 1
    bagged: bool = False
    tuned_on: tuple[int, ...] = ()  # the folds whose scores chose this model

    @cached_property
    def info(self) -> RunInfo:
        info = describe(self.data, self.spec, self.folds, self.seed, self.repeats, self.bagged)
        return replace(info, tuned_on=list(self.tuned_on))

    def fits(self) -> list[Fit]:
        folds, has_test = self.folds, self.data.test is not None
        whole = Fit(self.spec.model, None, None, self.seed, self.repeats, split=folds.split)
        by_fold = [
            replace(
                whole,
                training=folds.training(at),
                scored=folds.held_out(at),
                test_too=self.bagged and has_test,
            )
            for at in range(folds.count)
        ]
        return by_fold + [whole] * (has_test and not self.bagged)

    def stored(self, store: Store | None) -> Run | None:
        """The run, if it is stored already or needs only to be scored by another metric."""
        if store is None or not self.spec.model.reusable:
            return None
        info = self.info
        if run := store.reusable(info.id):
            return run
        for other in store.infos(info.contest):
            if (other.fit, other.folds) == (info.fit, info.folds) and (
                run := store.reusable(other.id)
            ):
                assert run.oof is not None
                run = self._run(replace(info, seconds=other.seconds), run.oof, run.test)
                store.save(run)
                return run
        return None

    def finish(self, results: Sequence[Result]) -> Run:
        folds, parts = self.folds, [predictions for predictions, _ in results]
        sizes = np.bincount(folds.of_row[folds.scored])
        oofs = [part.take(np.arange(size)) for part, size in zip(parts, sizes, strict=False)]
        oof = concat(oofs).take(file_order(folds.of_row[folds.scored]))
        test = None if self.data.test is None else parts[-1]
        if test is not None and self.bagged:
            tests = [p.take(np.arange(size, len(p))) for p, size in zip(parts, sizes, strict=True)]
            test = self.data.contest.find_metric().mean(tests)
        info = replace(self.info, seconds=sum(seconds for _, seconds in results))
        return self._run(
            info if self.spec.model.reusable else _by_result(info, test, oof), oof, test
        )

    def partial(self, results: dict[int, Result]) -> Run:
        """A bagged run of the folds that finished. It cannot be compared, so it is not stored."""
        done = np.isin(self.folds.of_row, list(results))
        of_row = np.where(done, np.searchsorted(sorted(results), self.folds.of_row), -1)
        some = replace(self, folds=Folds(self.folds.split, of_row))
        return some.finish([results[at] for at in sorted(results)])

    def _run(self, info: RunInfo, oof: Predictions, test: Predictions | None) -> Run:
        rows = scored_rows(self.data, self.folds)
        scores = summarise(self.data.contest.find_metric(), info.task, rows, oof, self.folds.split)
        return Run(replace(info, scores=scores), rows, oof, test)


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
    """Cross-validate each model, or reuse its run. Each run is stored as soon as it is done."""
    jobs = [CrossValidation(data, spec, folds, seed, repeats) for spec in specs]
    ids = [job.info.id for job in jobs]
    runs = {id: job.stored(store) for id, job in zip(ids, jobs, strict=True)}
    new = {id: job for id, job in zip(ids, jobs, strict=True) if not runs[id]}
    if store and new:
        check_writable(store.folder / "new")
    for job in new.values():
        job.spec.model.check_size(data.train, data.labels)
    fits = [fit for job in new.values() for fit in job.fits()]
    results = (workers or Workers()).map(fit_and_predict, data, fits)
    hidden = None if progress and fits else True
    with tqdm(total=len(fits), unit="fit", disable=hidden, leave=False) as bar:
        for id, job in zip(ids, jobs, strict=True):
            if run := runs[id]:
                log.info("Reusing run %s (%s).", run.info.id, run.info.label)
            else:
                bar.set_description(job.spec.name)
                parts = []
                for result in islice(results, len(fits) // len(new)):
                    parts.append(result)
                    bar.update()
                runs[id] = run = job.finish(parts)
                if store:
                    store.save(run)
                bar.clear()
            yield run


def predict_test(
    data: Dataset,
    spec: ModelSpec,
    store: Store | None = None,
    seed: int = 0,
    repeats: int = 1,
    progress: bool = False,
) -> Run:
    """A run with test predictions: a stored one of the same model, or else one new fit.

    Where the metric tunes a threshold, that takes out-of-fold predictions, and so all the folds.
    """
    check_submittable(data)
    if data.contest.find_metric().tune:
        folds = make_folds(data, seed=seed)
        [run] = evaluate(data, [spec], folds, store, seed, repeats, progress=progress)
        return run
    info = describe(data, spec, None, seed, repeats)
    if store and spec.model.reusable:
        same = [other for other in store.infos(info.contest) if other.fit == info.fit]
        for other in sorted(same, key=lambda other: other.folds is None):
            if stored := store.reusable(other.id):
                log.info("Reusing run %s (%s).", other.id, info.label)
                return stored
    spec.model.check_size(data.train, data.labels)
    fit = Fit(spec.model, None, None, seed, repeats, progress)
    [(test, seconds)] = Workers().map(fit_and_predict, data, [fit])
    info = replace(info, seconds=seconds)
    run = Run(info if spec.model.reusable else _by_result(info, test), test=test)
    try:
        if store:
            store.save(run)
    except InputError as error:  # the predictions are still worth writing
        log.warning("%s", error)
    return run


def _by_result(info: RunInfo, test: Predictions | None, oof: Predictions | None = None) -> RunInfo:
    """A user's model may depend on anything, so its runs are told apart by what they predict."""
    return replace(info, source=fingerprint(oof if test is None else test)).with_id(
        fingerprint(oof)
    )


def fingerprint(*parts: Predictions | None) -> str:
    text = "".join(part.to_frame().write_ndjson() for part in parts if part is not None)
    return hashlib.sha256(text.encode()).hexdigest()
