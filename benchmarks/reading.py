"""Reading generated tables, against polars.read_csv: python -m benchmarks.reading"""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from competition.data.config import contest_from_keys
from competition.data.infer.contest import infer_contest
from competition.data.load import load

SHAPES = ((750_000, 13, 5), (12_500, 200, 0))  # rows, numbers and categories
REPEATS = 3


def write_contest(folder: Path, rows: int, numbers: int, categories: int) -> None:
    """A test file a third as long as the training file."""
    random, size = np.random.default_rng(0), rows + rows // 3
    levels = pl.Series([f"level{at}" for at in range(30)])
    table = pl.DataFrame({"id": np.arange(size), "y": random.integers(2, size=size)}).with_columns(
        *(pl.Series(f"n{at}", random.normal(size=size).round(4)) for at in range(numbers)),
        *(levels[random.integers(30, size=size)].alias(f"c{at}") for at in range(categories)),
    )
    table[:rows].write_csv(folder / "train.csv")
    table[rows:].drop("y").write_csv(folder / "test.csv")


def seconds(work: Callable[[], object]) -> str:
    """The best of some runs."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time(), time.perf_counter()
        work()
        times.append((time.process_time() - start[0], time.perf_counter() - start[1]))
    return "{:.2f} CPU s, {:.2f} s".format(*np.min(times, axis=0))


def compare(folder: Path) -> None:
    contest = contest_from_keys(infer_contest(folder).keys, folder)
    print("  polars.read_csv:", seconds(lambda: list(map(pl.read_csv, folder.glob("*.csv")))))
    print("  load:", seconds(lambda: load(contest)))
    print("  init:", seconds(lambda: infer_contest(folder)))


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for rows, numbers, categories in SHAPES:
            write_contest(folder, rows, numbers, categories)
            print(f"{rows:,} rows, {numbers + categories + 2} columns")
            compare(folder)


if __name__ == "__main__":
    main()
