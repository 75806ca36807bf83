"""A `lightgbm` submission on large generated tables, against a bare script with the same trees.

With --auto it runs `auto` on them instead. A size is ROWSxCOLUMNS, or there ROWSxCOLUMNSxCLASSES.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import PODIUM, measure
from competition.cli.output import say_table
from competition.runs.store import Store

LEVELS = (3, 5, 10, 50, 300, 5000)  # of the category columns
BARE = """
import sys, lightgbm, polars as pl
folder, trees = sys.argv[1], int(sys.argv[2])
train, test = (pl.read_csv(f"{folder}/{name}.csv") for name in ("train", "test"))
both = pl.concat([train.drop("y"), test]).drop("id")
categories = [at for at, dtype in enumerate(both.dtypes) if dtype == pl.String]
x = both.with_columns(pl.col(pl.String).rank("dense")).to_numpy()
data = lightgbm.Dataset(x[: len(train)], train["y"].to_numpy(), categorical_feature=categories)
params = {"objective": "binary", "num_leaves": 63, "learning_rate": 0.1, "verbosity": -1}
proba = lightgbm.train(params, data, trees).predict(x[len(train) :])
test.select("id", y=proba).write_csv(f"{folder}/bare.csv")
"""


def write(folder: Path, rows: int, columns: int, classes: int = 2) -> None:
    """A contest with three categories in every ten columns, and a third more test rows."""
    random, size = np.random.default_rng(0), rows + rows // 3
    levels = np.resize(LEVELS, 3 * columns // 10)
    x = random.normal(size=(columns - len(levels), size)).round(4)
    codes = [random.integers(count, size=size) for count in levels]
    logit = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + random.logistic(size=size)
    logit += sum(random.normal(0, 0.4, code.max() + 1)[code] for code in codes[: len(LEVELS)])
    y = 1 * (logit > 0) if classes == 2 else logit.argsort().argsort() * classes // size
    table = pl.DataFrame(
        {"id": np.arange(size), "y": y}
        | {f"x{at}": values for at, values in enumerate(x)}
        | {f"c{at}": "v" + pl.Series(code).cast(pl.String) for at, code in enumerate(codes)}
    )
    table[:rows].write_csv(folder / "train.csv")
    table[rows:].drop("y").write_csv(folder / "test.csv")
    names = ["y"] if classes == 2 else map(str, range(classes))
    sample = table[rows:].select("id", **dict.fromkeys(names, 1 / classes))
    sample.write_csv(folder / "sample_submission.csv")


def write_apart(folder: Path, size: str) -> None:
    """A child's peak memory starts from its parent's, so the table is made elsewhere."""
    with ProcessPoolExecutor(1, get_context("spawn")) as helper:
        helper.submit(write, folder, *map(int, size.split("x"))).result()


def time_auto(size: str, seconds: float) -> list[object]:
    with tempfile.TemporaryDirectory() as name:
        data, runs = Path(name, "data"), Path(name, "runs")
        data.mkdir()
        write_apart(data, size)
        given = ["--metric", "logloss", "--runs", runs, "--out", Path(name, "out.csv")]
        cost = measure(PODIUM, "auto", data, "--time", seconds, *given, workers=True)
        models = sum(info.kind == "model" for info in Store(runs).infos(data.name))
    return [size, f"{cost.seconds:.1f}", models, round(cost.megabytes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=["187500x20", "750000x20"])
    parser.add_argument("--trees", type=int, default=150)
    parser.add_argument("--auto", type=float, metavar="SECONDS", help="The time limit.")
    arguments = parser.parse_args()
    if arguments.auto:
        rows = [time_auto(size, arguments.auto) for size in arguments.sizes]
        say_table(["size (generated)", "seconds", "models", "peak MB"], rows)
        return
    fixed = ["--set", f"n_estimators={arguments.trees}", "--set", "early_stopping_rounds=0"]
    results = []
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as name:
            write_apart(Path(name), size)
            measure(PODIUM, "init", name, "--metric", "auc")
            kit = [PODIUM, "submission", Path(name, "contest.toml"), "--model", "lightgbm", "--out"]
            costs = {
                "bare script": measure(sys.executable, "-c", BARE, name, arguments.trees),
                "podium, same trees": measure(*kit, Path(name, "fixed.csv"), *fixed),
                "podium, early stopping": measure(*kit, Path(name, "default.csv")),
            }
            for what, cost in costs.items():
                ratio = cost.seconds / costs["bare script"].seconds
                results.append(
                    [size, what, f"{cost.seconds:.1f}", f"{ratio:.2f}", round(cost.megabytes)]
                )
    say_table(["rows x columns (generated)", "program", "seconds", "ratio", "peak MB"], results)


if __name__ == "__main__":
    main()
