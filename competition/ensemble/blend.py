"""A blend of runs, as a run of its own."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from competition.core.cache import versions
from competition.core.dataset import Dataset
from competition.core.source import KIT, kit_source
from competition.ensemble.methods import FIXED, Method, default_method, fixed_weights
from competition.ensemble.shortlist import shortlist
from competition.ensemble.summary import compare_to_best_member, similarity
from competition.ensemble.weighting import Weighting, learn_weights
from competition.results.groups import RunGroup
from competition.runs.leak_warnings import with_members_doubts
from competition.runs.run import Run, RunInfo, run_id
from competition.runs.scores import summarise
from competition.runs.store import Store
from competition.tasks import TASKS
from models.errors import InputError


def blend(
    data: Dataset,
    candidates: RunGroup,
    name: str | None = None,
    given: Sequence[float] | None = None,
    store: Store | None = None,
) -> Run:
    """Blend the runs by the named method, or by the one that suits the metric."""
    start, task, metric = time.perf_counter(), TASKS[candidates.info.task], candidates.metric
    name = name or ("mean" if given else default_method(candidates.runs[0].read_oof(), metric))
    method = Method(name, task, metric)
    if method.learns and given is not None:
        raise InputError(f"{name} chooses its own weights. --weights goes with {', '.join(FIXED)}.")
    fixed = fixed_weights(given, len(candidates.runs))
    info = _describe(data, candidates, name, None if method.learns else fixed.of_members.tolist())
    if store and (stored := store.reusable(info.id)):
        return with_members_doubts(stored, candidates.runs)  # a leak warning may be newer
    with threadpool_limits(1, "blas"):  # whose rounding depends on the number of threads
        listed = shortlist(candidates, data.contest.model) if method.learns else None
        members = listed.members if listed else candidates.take(range(len(candidates.runs)))
        parts = method.prepare(members.oofs)
        weighting = (
            learn_weights(method, listed, parts, data.contest.model)
            if listed
            else Weighting(method.combine(parts, fixed), fixed)
        )
    tests = [test for run in members.runs if (test := run.read().test) is not None]
    test = None
    if len(tests) == len(parts):
        test = method.combine(method.prepare(tests), weighting.weights)
    weights = weighting.weights.of_members
    used = np.flatnonzero(weights).tolist()
    names = dict(zip((run.info.id for run in candidates.runs), candidates.names, strict=True))
    labels = [names[run.info.id] for run in members.runs]
    details = {
        "members": [
            {"run": run.info.id, "name": label, "score": run.score, "weight": float(weight)}
            for run, label, weight in zip(members.runs, labels, weights, strict=True)
        ],
        "intercept": weighting.weights.intercept,
        "likeness": similarity(members.oofs),
        **compare_to_best_member(candidates, weighting, labels, method.learns),
    }
    scores = summarise(metric, info.task, members.rows, weighting.oof, info.split) | details
    seconds = time.perf_counter() - start + sum(members.runs[i].info.seconds or 0 for i in used)
    run = Run(replace(info, scores=scores, seconds=seconds), members.rows, weighting.oof, test)
    run = with_members_doubts(run, members.runs)
    if store:
        store.save(run)
    return run


def _describe(
    data: Dataset, members: RunGroup, method: str, weights: list[float] | None
) -> RunInfo:
    ids = [run.info.id for run in members.runs]
    parameters = {"method": method, "members": ids, "weights": weights}
    source = kit_source((*KIT, "competition/ensemble"))
    like = members.info
    return RunInfo(
        id=run_id("blend", parameters, like.metric, like.metric_source, source, versions()),
        contest=like.contest,
        task=like.task,
        metric=like.metric,
        weight=like.weight,
        model="blend",
        parameters=parameters,
        changed={"method": method},
        data=like.data,
        data_path=str(data.path.resolve()) if data.path else None,
        demo=like.demo,
        kind="blend",
        source=source,
        split=like.split,
        folds=like.folds,
        metric_source=like.metric_source,
        references=members.references,
    )
