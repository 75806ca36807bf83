"""A blend of runs, as a run of its own."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from competition.core.cache import versions
from competition.core.dataset import Dataset
from competition.ensemble.meta_folds import make_rounds
from competition.ensemble.methods import FIXED, Method, find_method, fixed_weights
from competition.ensemble.oof_matrix import make_table
from competition.ensemble.similarity import likeness
from competition.ensemble.summary import judge
from competition.results.groups import RunGroup
from competition.results.leaderboard import doubts
from competition.runs.run import Run, RunInfo, run_id
from competition.runs.scores import summarise
from competition.runs.store import Store
from models.errors import InputError
from models.predictions import Array, Candidates, Predictions, concat

# Beyond these, weights are chosen on evenly spaced rows: more would cost memory and change little.
MOST_ROWS, MOST_SCORES = 100_000, 12_000_000


def blend(
    data: Dataset,
    members: RunGroup,
    name: str = "greedy",
    given: Sequence[float] | None = None,
    seed: int = 0,
    store: Store | None = None,
) -> Run:
    """Blend the runs by the method of that name, or reuse the run that did."""
    start, method = time.perf_counter(), find_method(name)
    if method.learn and given is not None:
        raise InputError(f"{name} chooses its own weights. --weights goes with {FIXED}.")
    weights, intercept = fixed_weights(given, len(members.runs)), 0.0
    info = _describe(data, members, name, None if method.learn else weights.tolist(), seed)
    if store and (kept := store.reusable(info.id)):
        return kept
    parts = method.rescaled(members.oofs)
    if method.learn:
        oof, weights, intercept = _learn(data, members, method, parts, seed)
    else:
        oof = method.combine(parts, weights)
    test, tests = None, [run.test for run in members.runs]
    if all(part is not None for part in tests):
        test = method.combine(method.rescaled(tests), weights, intercept)
    used = [at for at, weight in enumerate(weights) if weight]
    contest = replace(data.contest, metric=info.metric)
    facts: dict[str, Any] = {
        "members": [
            {"run": run.info.id, "name": label, "score": run.score, "weight": float(weight)}
            for run, label, weight in zip(members.runs, members.names, weights, strict=True)
        ],
        "intercept": intercept,
        "likeness": asdict(likeness(members.oofs)),
        **judge(members, oof, weights if method.learn else None),
        "doubts": [line for at in used for line in doubts(members.names[at], members.runs[at])],
    }
    scores = summarise(contest, members.rows, oof) | facts
    seconds = time.perf_counter() - start + sum(members.runs[at].info.seconds or 0 for at in used)
    run = Run(replace(info, scores=scores, seconds=seconds), members.rows, oof, test)
    if store:
        store.save(run)
    return run


def _learn(
    data: Dataset, members: RunGroup, method: Method, parts: list[Predictions], seed: int
) -> tuple[Predictions, Array, float]:
    """Each row blended with weights that other rows chose, and then the weights of all rows."""
    rows, metric = members.rows, members.metric
    width = parts[0].codes.shape[1] if isinstance(parts[0], Candidates) else 1
    size = min(len(rows), MOST_ROWS, MOST_SCORES // (width * len(parts)))
    sample = np.arange(size) * len(rows) // size
    table = make_table([part.take(sample) for part in parts], rows["label"][sample])
    pieces, places = [], []
    for round in make_rounds(data, rows, members.info.split, seed):
        chosen = method.choose(table.take(round.choosing[sample]), metric)
        places.append(np.flatnonzero(round.scored))
        pieces.append(method.combine([part.take(places[-1]) for part in parts], *chosen))
    return concat(pieces).take(np.argsort(np.concatenate(places))), *method.choose(table, metric)


def _describe(
    data: Dataset, members: RunGroup, method: str, weights: list[float] | None, seed: int
) -> RunInfo:
    like, ids = members.info, [run.info.id for run in members.runs]
    parameters = {"method": method, "members": ids, "weights": weights}
    source = run_id([path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))])
    return RunInfo(
        id=run_id("blend", parameters, seed, source, versions()),
        contest=like.contest,
        task=like.task,
        metric=like.metric,
        model="blend",
        parameters=parameters,
        changed={"method": method},
        data=like.data,
        data_path=str(data.path.resolve()) if data.path else None,
        demo=like.demo,
        kind="blend",
        seed=seed,
        source=source,
        split=like.split,
        folds=like.folds,
    )
