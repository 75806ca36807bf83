"""The bike portfolio and its blend: python -m benchmarks.stack_blend data/bikes RUNS_FOLDER"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from competition.contests.bikes.portfolio import portfolio
from competition.core.bootstrap import PairedBootstrap
from competition.data.load import load
from competition.ensemble.blend import blend
from competition.results.groups import RunGroup
from competition.runs.cross_validation import evaluate
from competition.runs.folds import make_folds
from competition.runs.model_spec import make_spec
from competition.runs.store import Store
from models.predictions import Probabilities


def main(folder: str, runs_folder: str) -> None:
    data = replace(load("bikes", folder), test=None)
    folds, metric = make_folds(data), data.contest.find_metric()
    listed = portfolio(data.train, data.labels, data.context())
    specs = [make_spec(data.contest, name, params) for name, params in listed]
    runs = list(evaluate(data, specs, folds, Store(Path(runs_folder))))
    runs.append(blend(data, RunGroup(runs, metric)))
    posted = pl.col("posted")
    first = data.train.select(posted == posted.min().over("seller")).to_series()[folds.scored]
    validation = runs[0].validation
    y, last = validation.y.to_numpy(), validation.fold == folds.count - 1
    for run in runs:
        assert isinstance(run.oof, Probabilities)
        on_first = PairedBootstrap(metric, validation, [run.oof], np.flatnonzero(first)).scores[0]
        print(f"{run.info.model}: AUC {run.score:.4f}, on sellers' first ads {on_first:.4f}")
        proba, outcomes = run.oof.values[last], y[last]
        fifths = np.array_split(np.argsort(proba), 5)
        for name, values in (("predicted", proba), ("taken down", outcomes)):
            means = " ".join(f"{values[fifth].mean():.2f}" for fifth in fifths)
            print(f"  last fold, {name}: {values.mean():.3f}; by fifths {means}")


if __name__ == "__main__":
    main(*sys.argv[1:])
