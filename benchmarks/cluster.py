"""`auto`'s portfolio and blend on a Dask cluster on this machine, against local processes."""

import argparse
import tempfile
import time
from pathlib import Path

import pandas as pd
from distributed import LocalCluster

from competition import auto, example, load
from competition.cli.output import say_table
from competition.ensemble.auto import search


def relative_staff(rows: pd.DataFrame, tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    staff = tables["depots"].set_index("code")["staff"]
    return rows.assign(relative_staff=rows["depot"].map(staff / staff.max()))


def timed(folder: Path, jobs: int | None = None, scheduler: str | None = None) -> list[object]:
    data = load(folder, metric="auc", features=relative_staff, runs=None)
    start = time.perf_counter()
    run = auto(data, 3600, jobs=jobs, scheduler=scheduler, runs=None)
    return [f"{time.perf_counter() - start:.1f}", len(run.info.parameters["members"]), run.score]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1500)
    parser.add_argument("--workers", type=int, default=2)
    arguments, results = parser.parse_args(), []
    search.TUNED_MODELS = search.SPARE_STUDIES = 0  # so that the work has an end
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with tempfile.TemporaryDirectory() as name:
        folder = example(Path(name, "parcels"), rows=arguments.rows, tables=True)
        results.append([f"--jobs {arguments.workers}", *timed(folder, arguments.workers)])
        for count in (arguments.workers, 1):
            with LocalCluster(n_workers=count, **local) as cluster:
                cost = timed(folder, scheduler=cluster.scheduler_address)
            results.append([f"Dask, {count} worker(s)", *cost])
    say_table(["generated data", "seconds", "runs", "auc"], results)


if __name__ == "__main__":
    main()
