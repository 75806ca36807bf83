"""Aggregating a generated side table, from its CSV file to features, beside featuretools.

featuretools needs older libraries than podium may have, so give it a Python of its own.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import measure
from competition.cli.output import say_table

PODIUM = """
import sys, competition
data = competition.load(sys.argv[1], runs=None)
assert len(data.origins) > 30
"""
FEATURETOOLS = """
import sys, featuretools as ft, pandas as pd
folder = sys.argv[1]
rows = pd.concat([pd.read_csv(f"{folder}/{name}.csv") for name in ("train", "test")])
payments = pd.read_csv(f"{folder}/payments.csv", parse_dates=["paid"], dtype={"shop": "category"})
tables = ft.EntitySet()
tables.add_dataframe(rows.drop(columns="left"), "customers", index="customer_id")
tables.add_dataframe(payments, "payments", index="row", make_index=True, time_index="paid")
tables.add_relationship("customers", "customer_id", "payments", "customer_id")
ft.dfs(entityset=tables, target_dataframe_name="customers")
"""


def write(folder: Path, rows: int, per_key: int) -> None:
    random, count = np.random.default_rng(0), rows // per_key
    customers = pl.DataFrame(
        {
            "customer_id": random.permutation(10 * count)[:count],
            "age": random.integers(18, 90, count),
            "left": random.integers(2, size=count),
        }
    )
    customers[count // 4 :].write_csv(folder / "train.csv")
    customers[: count // 4].drop("left").write_csv(folder / "test.csv")
    seconds = 1_700_000_000 + random.integers(365 * 86_400, size=rows)
    payments = {
        "customer_id": customers["customer_id"].gather(random.integers(count, size=rows)),
        "paid": pl.from_epoch(pl.Series(seconds)),
        "amount": random.lognormal(3, 1, rows).round(2),
        "items": random.poisson(2, rows),
        "shop": pl.Series([f"shop {i}" for i in range(30)]).gather(random.integers(30, size=rows)),
    }
    pl.DataFrame(payments).write_csv(folder / "payments.csv", datetime_format="%F %T")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[20_000_000])
    parser.add_argument("--per-key", type=int, default=50, help="side rows for each main row")
    parser.add_argument("--featuretools", metavar="PYTHON", help="one that has featuretools")
    arguments = parser.parse_args()
    programs = {"podium": (sys.executable, PODIUM)}
    if arguments.featuretools:
        programs["featuretools"] = (arguments.featuretools, FEATURETOOLS)
    results = []
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as folder:
            # A child's peak memory starts from its parent's, so the table is made elsewhere.
            with ProcessPoolExecutor(1, get_context("spawn")) as helper:
                helper.submit(write, Path(folder), rows, arguments.per_key).result()
            for name, (python, script) in programs.items():
                cost = measure(python, "-c", script, folder)
                results.append([f"{rows:,}", name, f"{cost.seconds:.1f}", round(cost.megabytes)])
    say_table(["side rows (generated)", "program", "seconds", "peak MB"], results)


if __name__ == "__main__":
    main()
