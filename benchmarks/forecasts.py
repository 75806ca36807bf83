"""Forecasts of generated series: the models' test scores by kind, or the cost of many series."""

import argparse
import logging
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import PODIUM, measure
from benchmarks.series import KINDS, table
from competition import from_frames, predict
from competition.cli.output import say_table
from models.predictions import Values

MODELS = ("naive", "additive", "lag-trees", "forecast", "lightgbm")
HORIZON, SHOPS, BATCH = 28, 10, 1_000


def scores(kind: str, seed: int) -> list[float]:
    made = KINDS[kind](np.random.default_rng(seed))
    test, targets = made.test.drop(made.targets), list(made.targets)
    data = from_frames(made.train, test, target=targets, metric=made.metric)
    y, metric = pl.Series(made.test[targets].to_numpy().squeeze()), data.contest.find_metric()
    predictions = (predict(data, model)[targets].to_numpy() for model in MODELS)
    return [metric.score(y.cast(data.labels.dtype), Values(p, made.targets)) for p in predictions]


def write(folder: Path, count: int, days: int) -> None:
    """Daily sales with a weekly and a yearly season, and levels that wander."""
    random, steps, tests = np.random.default_rng(0), np.arange(days + HORIZON), []
    seasons = 0.3 * (steps % 7 > 4) + 0.2 * np.sin(steps / 58.1)
    with (folder / "train.csv").open("wb") as file:
        for start in range(0, count, BATCH):
            series = np.arange(start, min(start + BATCH, count))
            levels = random.normal(0, 0.02, (len(series), len(steps))).cumsum(axis=1)
            sales = random.poisson(np.exp(random.normal(1, 1, (len(series), 1)) + levels + seasons))
            rows = table("d", {"store": series % SHOPS, "item": series // SHOPS}, sales=sales)
            rows = rows.with_columns(pl.col("date").dt.date())
            train = rows.filter(pl.col("step") < days).drop("step")
            train.write_csv(file, include_header=not start)
            tests.append(rows.filter(pl.col("step") >= days).drop("step", "sales"))
    test = pl.concat(tests).with_row_index("id")
    test.write_csv(folder / "test.csv")
    test.select("id", sales=0).write_csv(folder / "sample_submission.csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, help="time `submission` on so many daily series")
    parser.add_argument("--days", type=int, default=1_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[10], help="of each kind")
    arguments = parser.parse_args()
    if not arguments.series:
        logging.getLogger("podium").setLevel(logging.ERROR)
        means = {k: np.mean([scores(k, seed) for seed in arguments.seeds], axis=0) for k in KINDS}
        rows = [[kind, *(f"{score:.4g}" for score in means[kind])] for kind in KINDS]
        say_table(["kind (generated)", *MODELS], rows)
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A child's peak memory starts from its parent's, so the table is made elsewhere.
        with ProcessPoolExecutor(1, get_context("spawn")) as helper:
            helper.submit(write, folder, arguments.series, arguments.days).result()
        cost = measure(PODIUM, "submission", folder, "--metric", "rmse", "--out", folder / "o.csv")
    row = [f"{arguments.series * arguments.days:,}", f"{cost.seconds:.0f}", round(cost.megabytes)]
    say_table(["training rows (generated)", "seconds", "peak MB"], [row])


if __name__ == "__main__":
    main()
