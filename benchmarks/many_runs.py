"""The commands that read runs, on a store of generated runs of varied skill."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.measure import PODIUM, measure
from competition import example, load
from competition.cli.output import say_table
from competition.core.source import kit_source
from competition.runs.folds import make_folds
from competition.runs.run import RunInfo
from competition.runs.scores import scored_run
from competition.runs.store import Store
from models.predictions import Probabilities

MODELS = ("lightgbm", "mlp", "linear", "extra-trees", "imported")
COMMANDS = {
    "leaderboard": "",
    "blend": "--out {0}/blend.csv --force",
    "report": "--out {0}/report.html --force",
    "add": "--oof {0}/oof.csv --test {0}/test.csv",
}


def write(folder: Path, rows: int, count: int, seed: int = 0) -> None:
    """The contest in `data`, its runs in `runs`, and one more run's files to add.

    A run's logit is a signal that all share, plus its model's error and an error of its own.
    """
    data = load(example(folder / "data", rows=rows, seed=seed), metric="auc", runs=None)
    folds, random = make_folds(data), np.random.default_rng(seed)
    labels = np.resize(data.labels.to_numpy(), rows + len(data.test_rows()))
    signal = 1.5 * (labels - 0.5) + random.normal(size=len(labels))
    errors = random.normal(0, 0.4, (len(MODELS), len(labels)))
    for number in range(count + 1):
        model = MODELS[number % len(MODELS)]
        own = random.normal(0, 0.1 + random.exponential(0.4), len(labels))
        oof, test = np.split(expit(signal + errors[MODELS.index(model)] + own), [rows])
        if number == count:
            added = {"id": data.ids(), "fold": folds.test_fold + 1, "prediction": oof}
            pl.DataFrame(added).write_csv(folder / "oof.csv")
            pl.DataFrame({"id": data.ids(True), "prediction": test}).write_csv(folder / "test.csv")
            return
        settings = {"parameters": {"trial": number}, "changed": {"trial": number}}
        info = RunInfo.on(data, folds, id="", model=model, source=kit_source(), **settings)
        info = replace(info, kind="added" if model == "imported" else "model").with_id()
        run = scored_run(info, data, folds, Probabilities(oof), Probabilities(test))
        Store(folder / "runs").save(run)


def seconds(folder: Path, command: str) -> float:
    """With an empty cache. What it stores is removed, so that a repeat cannot reuse it."""
    runs = folder / "runs"
    more = [word.format(folder) for word in COMMANDS[command].split()]
    before = set(runs.iterdir())
    cost = measure(PODIUM, command, folder / "data", "--metric", "auc", "--runs", runs, *more)
    for new in set(runs.iterdir()) - before:
        new.rename(Path(tempfile.mkdtemp(dir=folder), new.name))
    return cost.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=["10000x5", "10000x500", "100000x500"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments, results = parser.parse_args(), []
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as name:
            write(folder := Path(name), *map(int, size.split("x")))
            times = [
                median(seconds(folder, command) for _ in range(arguments.repeats))
                for command in COMMANDS
            ]
            results.append([size, *(f"{one:.1f}" for one in times)])
    say_table(["rows x runs (generated)", *COMMANDS], results)


if __name__ == "__main__":
    main()
