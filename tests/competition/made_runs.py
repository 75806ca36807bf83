"""Small generated contests, and runs of known quality on them."""

from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from competition.core.metrics import find_metric
from competition.core.source import kit_source
from competition.core.validation import Validation
from competition.data.load import load
from competition.runs.folds import make_folds
from competition.runs.run import Run, RunInfo, run_id
from competition.runs.scores import scored_rows, summarise
from competition.runs.store import Store
from models.predictions import Candidates, Probabilities

ITEMS = pl.Series([f"{100 + item}" for item in range(30)])
STORE = Store(Path("submissions/runs"))


def make_data(folder, contest, rows=600, seed=0):
    """Write and read an `xbox` or `bikes` contest whose columns say nothing about the label."""
    random, size = np.random.default_rng(seed), rows + 40
    times = [
        datetime(2020, 1, 1) + timedelta(days=int(day)) for day in random.integers(0, 90, size)
    ]
    groups = [f"g{group}" for group in random.integers(0, rows // 3, size)]
    words = random.choice(["red", "blue", "green", "fast"], size)
    if contest == "xbox":
        columns = {"user": groups, "category": "games", "query": words, "click_time": times}
        columns |= {"query_time": times, "sku": ITEMS[random.integers(0, len(ITEMS), size)]}
    else:
        columns = {"id": [f"{id:05}" for id in random.permutation(size)], "title": words}
        columns |= {"body": words, "price": random.integers(1, 900, size), "posted": times}
        columns |= {"seller": groups, "sold": random.integers(0, 2, size)}
    table, folder = pl.DataFrame(columns), Path(folder)
    folder.mkdir(exist_ok=True)
    table[:rows].write_csv(folder / "train.csv")
    table[rows:, :-1].write_csv(folder / "test.csv")
    return load(contest, folder)


def guesses(labels, skill, random):
    """Predictions that see the labels through noise. At a skill of 0 they are pure noise."""
    if labels.dtype != pl.String:
        seen = skill * (labels.to_numpy() - 0.5) + random.normal(size=len(labels))
        return Probabilities(1 / (1 + np.exp(-seen)))
    right = labels.to_numpy()[:, None] == ITEMS.to_numpy()
    odds = np.exp(2 * skill * right + random.normal(size=right.shape))
    codes = np.argsort(-odds, axis=1)[:, :8].astype(np.int32)
    scores = np.take_along_axis(odds / odds.sum(axis=1, keepdims=True), codes, 1)
    return Candidates(ITEMS, codes, scores.astype(np.float32))


def quick_scores(metric, validation, oof):
    scorer, fold = metric.scorer_on(validation, metric.decide_oof(validation, oof)), validation.fold
    folds = [{"score": scorer(1.0 * (fold == i))} for i in np.unique(fold)]
    return {"score": scorer(np.ones(len(fold))), "se": np.nan, "rows": len(fold), "folds": folds}


def make_run(data, name, skill=1.0, split="random", folds=5, draw=0, keep=True, **facts):
    """Without `keep`, the run is not stored and has no standard errors, which is quicker."""
    contest, parts = data.contest, make_folds(data, folds, split)
    rows, random = scored_rows(data, parts), np.random.default_rng([draw, *name.encode()])
    oof = guesses(rows["label"], skill, random)
    test = guesses(data.labels[: len(data.test)], 0, random)
    metric = find_metric(contest.metric)
    quick = quick_scores(metric, Validation.of(rows, split), oof)
    info = RunInfo(
        id=run_id(name, skill, draw, data.fingerprint, parts.fingerprint, contest.metric, facts),
        contest=contest.name,
        task=contest.task,
        metric=contest.metric,
        model=name,
        parameters={},
        changed={},
        data=data.fingerprint,
        data_path=str(data.path.resolve()),
        demo=False,
        source=kit_source(),
        split=split,
        folds=parts.fingerprint,
        scores=summarise(metric, contest.task, rows, oof, split) if keep else quick,
        seconds=1.0,
        versions={},
    )
    run = Run(replace(info, **facts), rows, oof, test)
    if keep:
        STORE.save(run)
    return run


def with_metric(data, metric):
    return replace(data, contest=replace(data.contest, metric=metric))
