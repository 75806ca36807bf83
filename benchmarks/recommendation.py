"""`podium submission` on a generated shop's log, at shares of the size of the H&M contest."""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl

from benchmarks.measure import PODIUM, measure
from competition import score
from competition.cli.output import say_table
from competition.data.example_log import DAYS, TEST_DAYS, shop_files, shop_log

ROWS, USERS, ITEMS = 31_000_000, 1_400_000, 100_000


def write(folder: Path, share: float) -> None:
    """Customers have ids of 64 characters, as H&M's do."""
    rows = round(share * ROWS * (DAYS + TEST_DAYS) / DAYS)
    (folder / "answers").mkdir()
    for name, table in shop_files(
        *shop_log(rows, round(share * USERS), round(share * ITEMS))
    ).items():
        long_ids = pl.col("^customer$").cast(pl.String).str.pad_end(64, "f")
        table.lazy().with_columns(long_ids).sink_csv(folder / name, datetime_format="%F %T")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 0.2, 1])
    results = []
    for share in parser.parse_args().shares:
        with tempfile.TemporaryDirectory() as name:
            data, file = Path(name, "shop"), Path(name, "out.csv")
            data.mkdir()
            # A child's peak memory starts from its parent's, so the log is made elsewhere.
            with ProcessPoolExecutor(1, get_context("spawn")) as helper:
                helper.submit(write, data, share).result()
            options = ("--metric", "map@12", "--horizon", "14d", "--out", file)
            cost = measure(PODIUM, "submission", data, *options)
            with ProcessPoolExecutor(1, get_context("spawn")) as helper:
                answers = data / "answers" / "answers.csv"
                result = helper.submit(score, data, file, answers, metric="map@12").result()
        figures = f"{cost.seconds:.0f}", round(cost.megabytes), f"{result['score']:.4f}"
        results.append([f"{round(share * ROWS):,}", *figures])
    say_table(["rows (generated)", "seconds", "peak MB", "map@12"], results)


if __name__ == "__main__":
    main()
