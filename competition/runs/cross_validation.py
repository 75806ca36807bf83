"""From models and folds to runs."""

import hashlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from tqdm import tqdm

from competition.core.atomic import check_writable
from competition.core.cache import versions
from competition.core.dataset import Dataset, ExtraUse
from competition.core.parallel import Workers, cores
from competition.core.source import kit_source
from competition.core.validation import file_order
from competition.core.worker import call
from competition.runs.export import check_submittable
from competition.runs.fits import Fit, Result, fit_and_predict
from competition.runs.folds import make_folds
from competition.runs.kept_features import keep_features
from competition.runs.leak_warnings import by_user, find_leak_warnings, is_reference
from competition.runs.loss_choice import explain_losses, fit_cost
from competition.runs.model_spec import ModelSpec, make_spec
from competition.runs.own_folds import split_name
from competition.runs.run import Run, RunInfo, RunRef
from competition.runs.scores import scored_run
from competition.runs.staleness import extra_rows, object_settings, user_code
from competition.runs.store import Store
from features.progress import hides_bar
from features.splitters import Folds
from models.errors import InputError
from models.predictions import Predictions, concat
from models.registry import models_for

log = logging.getLogger("podium")
REFERENCE_MODELS = ("linear", "query-nb", "rp3beta")
QUICK_SECONDS = 2.0  # of one fit, by its model's estimate


def describe(
    data: Dataset,
    spec: ModelSpec,
    folds: Folds | None,
    seed: int,
    repeats: int = 1,
    bagged: bool = False,
    extra_use: ExtraUse | None = "rows",
    split: str | None = None,
) -> RunInfo:
    context = data.context(split=folds.split if folds else split)
    if data.weights is not None and not spec.model.uses_weights():
        log.warning(
            "%s takes no sample_weight, so it learns equally from all rows that weigh more than 0. "
            "Its scores are weighted.",
            spec.name,
        )
    info = RunInfo.on(
        data,
        folds,
        id="",
        model=spec.name,
        parameters=spec.model.parameters(),
        changed=spec.changed,
        seed=seed,
        repeats=repeats,
        source=kit_source(),
        user_code=user_code(data, spec),
        code={**data.code, **(spec.code.texts if spec.code else {})},
        versions=versions() | spec.model.libraries(),
        features=data.features,
        trained_on={
            "split": context.splitter.name,
            "loss": data.contest.find_metric().learning if spec.model.uses_loss else None,
            "features": data.content if data.features else None,
            "folds": folds.fingerprint if folds and bagged else None,
            "model": spec.model.source() if spec.model.reusable else None,
            "object": object_settings(spec),
            **({"columns": data.plain.content} if data.has_other_roles else {}),
            **({"tables": (data.base or data).content} if data.origins else {}),
            **({"timeline": repr(context.timeline)} if context.timeline else {}),
            **extra_rows(data, extra_use),
        },
    )
    return info.with_id()


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """One model on one set of folds: the fits that it takes, and the run that they make.

    The test rows are predicted by a fit on all rows or, if `bagged`, by the mean of the folds'.
    With `refit` too, these two count half each.
    """

    data: Dataset
    spec: ModelSpec
    folds: Folds
    seed: int = 0
    repeats: int = 1
    bagged: bool = False
    tuned_on: Sequence[int] = ()  # the folds whose scores chose this model
    extra_use: ExtraUse | None = "rows"  # of the data's extra rows, if it has any
    refit: bool = False

    @cached_property
    def info(self) -> RunInfo:
        info = describe(
            self.data, self.spec, self.folds, self.seed, self.repeats, self.bagged, self.extra_use
        )
        if self.bagged and self.refit:
            info = replace(info, trained_on=info.trained_on | {"refit": "half"}).with_id()
        return replace(info, tuned_on=list(self.tuned_on))

    @cached_property
    def cost(self) -> float:
        """The model's estimate of the seconds that one fold takes."""
        data, training = self.data, self.folds.train_mask(self.folds.count - 1)
        context, metric = data.context(split=self.folds.split), data.contest.find_metric()
        whole = fit_cost(self.spec.model, data.train, data.labels, context, metric)
        share = float(np.mean(training))
        if data.extra and self.extra_use == "rows":  # pseudo-labels take a fit of their own
            share *= 2 if data.extra.pseudo_share else 1
            share += len(data.extra.added.rows) / len(training)
        return max(whole * share, 0.01)

    @property
    def whole(self) -> int:
        """The key of the fit on all rows. A fold's fit has the fold's number."""
        return self.folds.count

    @property
    def keys(self) -> list[int]:
        """The fits that the run needs."""
        folds = list(range(self.folds.count))
        needs_whole = self.data.test is not None and (self.refit or not self.bagged)
        return [*folds, self.whole] if needs_whole else folds

    def fit(self, key: int) -> Fit:
        folds, in_fold = self.folds, key != self.whole
        return Fit(
            self.spec.model,
            folds.train_mask(key) if in_fold else None,
            folds.valid_mask(key) if in_fold else None,
            self.seed,
            self.repeats,
            split=folds.split,
            test_too=in_fold and self.bagged and self.data.test is not None,
            user_features=bool(self.data.features),
            extra_use=self.extra_use,
        )

    def run_here(self) -> Run:
        """The run, from fits in this process, and with no note on their losses."""
        fits = Workers().map(fit_and_predict, self.data, [self.fit(key) for key in self.keys])
        quiet = (result._replace(loss=None) for result in fits)
        return self.finish(dict(zip(self.keys, quiet, strict=True)))

    def reference(self) -> "CrossValidation | None":
        """For a run of the user's code, a quick one without it, against which a leak shows."""
        data = self.data.base or self.data
        quick = [name for name in REFERENCE_MODELS if name in models_for(data.contest.task)]
        if not (quick and by_user(self.info)):
            return None
        spec = make_spec(data.contest, quick[0])
        job = CrossValidation(data, spec, self.folds, self.seed, extra_use=self.extra_use)
        return job if job.cost <= max(self.cost, QUICK_SECONDS) else None

    def stored(self, store: Store | None) -> Run | None:
        """The run, if it is stored already or needs only to be scored by another metric."""
        if store is None or not self.spec.model.reusable:
            return None
        info = self.info
        if run := store.reusable(info.id):
            return run
        run = store.same_fit(info)
        if run is None or run.oof is None or run.info.folds != info.folds:
            return None
        info = replace(info, seconds=run.info.seconds)
        run = scored_run(info, self.data, self.folds, run.oof, run.test)
        store.save(run)
        return run

    def finish(self, results: Mapping[int, Result]) -> Run:
        """The run, from the results of the fits in `keys`."""
        oofs, tests = [], []
        for fold in range(self.folds.count):
            part, size = results[fold].predictions, int(self.folds.valid_mask(fold).sum())
            oofs.append(part.take(np.arange(size)))
            tests.append(part.take(np.arange(size, len(part))))
        oof, test = concat(oofs).take(file_order(self.folds.test_fold[self.folds.scored])), None
        mean = self.data.contest.find_metric().mean
        if self.bagged and self.data.test is not None:
            test = mean(tests)
        if self.whole in self.keys:
            whole = results[self.whole].predictions
            test = whole if test is None else mean([test, whole])
        explain_losses(self.data.contest.metric, (results[key].loss for key in self.keys))
        info = replace(self.info, seconds=sum(results[key].seconds for key in self.keys))
        return _identified(scored_run(info, self.data, self.folds, oof, test), self.spec)

    def partial_run(self, results: Mapping[int, Result]) -> Run | None:
        """A run of the fits that finished, if they suffice. No other run is comparable with it."""
        done, whole = sorted(results.keys() - {self.whole}), results.get(self.whole)
        if not done:
            info = describe(
                self.data, self.spec, None, self.seed, self.repeats, extra_use=self.extra_use
            )
            return whole and _unscored_run(info, self.spec, whole)
        if not whole and self.whole in self.keys:
            return None
        test_fold = self.folds.test_fold
        test_fold = np.where(np.isin(test_fold, done), np.searchsorted(done, test_fold), -1)
        folds = Folds(self.folds.split, test_fold, np.array(list(map(self.folds.train_mask, done))))
        some = replace(self, folds=folds, bagged=self.bagged and not whole)
        return some.finish(dict(enumerate(results[key] for key in sorted(results))))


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
    distinct = {job.info.id: job for job in jobs}
    runs = {id: run for id, job in distinct.items() if (run := job.stored(store))}
    new = [job for id, job in distinct.items() if id not in runs]
    if store and new:
        check_writable(store.folder / "new")
    for job in new:
        job.spec.model.check_size(data.train, data.labels)
    keep_features(store, data, folds.split)
    fits = [job.fit(key) for job in new for key in job.keys]
    results = (workers or Workers()).map(fit_and_predict, data, fits)
    hidden = hides_bar(progress and bool(fits))
    with closing(results), tqdm(total=len(fits), unit="fit", disable=hidden, leave=False) as bar:
        for job in jobs:
            if run := runs.get(job.info.id):
                log.info("Reusing run %s (%s).", run.info.id, run.info.label)
                yield _checked_for_leaks(run, job, store)
                continue
            bar.set_description(job.spec.name)
            parts = {}
            for key in job.keys:
                parts[key] = next(results)
                bar.update()
            bar.clear()
            runs[job.info.id] = run = _checked_for_leaks(job.finish(parts), job, store)
            if store:
                store.save(run)
            yield run


def _checked_for_leaks(run: Run, job: CrossValidation, store: Store | None) -> Run:
    if not by_user(run.info):
        return run
    others: list[RunRef] = [*store.scored(run.info.contest, like=run.info)] if store else []
    is_judged = "doubts" in run.info.scores or any(
        is_reference(other.info) and other.is_intact() for other in others
    )
    if not is_judged and (reference := job.reference()):
        others.append(reference.run_here())  # which is not stored: the user did not ask for it
    doubts = find_leak_warnings(run, others, job.data.contest)
    for doubt in doubts:
        log.warning("Warning: %s: %s", run.info.label, doubt)
    return run.with_scores(doubts=doubts)


def predict_test(
    data: Dataset,
    spec: ModelSpec,
    store: Store | None = None,
    seed: int = 0,
    repeats: int = 1,
    progress: bool = False,
    split: object = None,
) -> Run:
    """A run with test predictions: a stored one of the same model, or else one new fit.

    Where the metric tunes a threshold, that takes out-of-fold predictions, and so all the folds.
    """
    check_submittable(data)
    if data.contest.find_metric().tune:
        folds = make_folds(data, split=split, seed=seed)
        [run] = evaluate(data, [spec], folds, store, seed, repeats, progress=progress)
        return run
    split = split_name(data, split, seed)
    info = describe(data, spec, None, seed, repeats, split=split)
    if store and spec.model.reusable and (stored := store.same_fit(info)):
        log.info("Reusing run %s (%s).", stored.info.id, info.label)
        return stored
    fit = Fit(spec.model, None, None, seed, repeats, progress, split, alone=repeats == 1)
    run = _unscored_run(info, spec, call(fit_and_predict, data, fit, cores()))
    try:
        if store:
            store.save(run)
    except InputError as error:  # the predictions are still worth writing
        log.warning("%s", error)
    return run


def _unscored_run(info: RunInfo, spec: ModelSpec, result: Result) -> Run:
    explain_losses(info.metric, [result.loss])
    return _identified(Run(replace(info, seconds=result.seconds), test=result.predictions), spec)


def _identified(run: Run, spec: ModelSpec) -> Run:
    """A user's model may depend on anything, so its runs are told apart by what they predict."""
    if spec.model.reusable:
        return run
    predicted = fingerprint(run.oof if run.test is None else run.test)
    info = replace(run.info, trained_on=run.info.trained_on | {"model": predicted})
    return replace(run, info=info.with_id(fingerprint(run.oof)))


def fingerprint(*parts: Predictions | None) -> str:
    text = "".join(part.to_frame().write_ndjson() for part in parts if part is not None)
    return hashlib.sha256(text.encode()).hexdigest()
