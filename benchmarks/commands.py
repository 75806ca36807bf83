"""Every feature on small and large generated inputs, as a command and as a call from Python."""

import argparse
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, redirect_stderr
from functools import partial
from io import StringIO
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

import competition
from benchmarks import big_log, many_runs, series
from benchmarks.measure import PODIUM, measure
from competition.contests.bikes import demo as bikes
from competition.contests.xbox import demo as xbox
from competition.data.examples import example
from competition.runs.store import Store

SEED, SMALL, RUNS = 41, 1_100, 12
DATA, OUT = Path("data"), Path("submissions")
LIBRARIES = ("lightgbm", "pandas", "sklearn")
OWN = """
from lightgbm import LGBMClassifier

model = LGBMClassifier()

def add(rows):
    return rows.assign(dx=rows.to_x - rows.from_x, dy=rows.to_y - rows.from_y)
"""


def write_table(rows: int) -> None:
    example(DATA, rows=rows, seed=SEED)
    example("original", rows=rows // 2, seed=SEED + 1)
    Path("own.py").write_text(OWN)
    Path("parquet").mkdir()
    for file in DATA.glob("*.csv"):
        pl.read_csv(file, try_parse_dates=True).write_parquet(f"parquet/{file.stem}.parquet")


def write_pairs(rows: int) -> None:
    """Does a query of three words come from the title?"""
    random, size = np.random.default_rng(SEED), rows + rows // 3
    vocabulary = ["".join(parts) for parts in random.choice(big_log.SYLLABLES, (20_000, 3))]
    words = np.array(vocabulary)[(20_000 * random.random((size, 13)) ** 3).astype(int)]
    match = random.integers(2, size=size)
    is_shared = random.random((size, 3)) < 0.2 + 0.5 * match[:, None]
    texts = {"query": np.where(is_shared, words[:, :3], words[:, 10:]), "title": words[:, :10]}
    table = pl.DataFrame({name: list(map(" ".join, cells)) for name, cells in texts.items()})
    table = table.with_columns(match=match).with_row_index("id")
    table[:rows].write_csv(DATA / "train.csv")
    table[rows:].drop("match").write_csv(DATA / "test.csv")


def write_series(rows: int) -> None:
    made = series.short_history(np.random.default_rng(SEED), rows // 80)
    made.train.write_csv(DATA / "train.csv", datetime_format="%F")
    made.test.drop("y").with_row_index("id").write_csv(DATA / "test.csv", datetime_format="%F")


def write_runs(rows: int) -> None:
    many_runs.write(Path(), rows, RUNS, SEED)
    for run, name in zip(Store(Path("runs")).infos("data"), "AB", strict=False):
        competition.annotate("data", run.id, name=name, runs="runs")


def write_class(rows: int) -> None:
    """A practice contest with so many test rows, and the entries of several teams."""
    data = competition.load(example(DATA, rows=3 * rows, seed=SEED), runs=None)
    sample, random = pl.read_csv(DATA / "sample_submission.csv"), np.random.default_rng(SEED)
    for team in range(RUNS):
        sample.with_columns(late=random.random(rows)).write_csv(f"{team}.csv")
        competition.score(data, f"{team}.csv", "data/answers/answers.csv", name=f"team {team}")


def write_polls(rows: int) -> None:
    """Ads, each seen by up to eight weekly polls."""
    bikes.write(DATA, rows * 5 // 4, SEED)
    ads = pl.read_csv(DATA / "train.csv", try_parse_dates=True).drop("sold")
    ads.write_csv(DATA / "ads.csv", datetime_format="%F %T")
    weeks = pl.Series(np.random.default_rng(SEED).integers(2, 10, rows))
    polls = ads.select("id", "posted", week=pl.int_ranges(1, weeks)).explode("week")
    seen = pl.col("posted").dt.truncate("1w").dt.date() + pl.duration(weeks="week")
    polls.select("id", seen=seen).write_csv(DATA / "sightings.csv")


def write_example(task: str, rows: int, tables: bool = False) -> None:
    example(DATA, task, rows, SEED, tables)


# Each input's large number of rows, and what writes it in the working folder.
INPUTS: dict[str, tuple[int, Callable[[int], None]]] = {
    "table": (90_000, write_table),
    "tables": (90_000, partial(write_example, "regression", tables=True)),
    "pairs": (30_000, write_pairs),
    "labels": (90_000, partial(write_example, "multilabel")),
    "series": (90_000, write_series),
    "shop": (90_000, partial(write_example, "recommendation")),
    "xbox": (20_000, lambda rows: xbox.write(DATA, rows * 5 // 4, SEED)),
    "bikes": (10_000, lambda rows: bikes.write(DATA, rows * 5 // 4, SEED)),
    "runs": (90_000, write_runs),
    "class": (90_000, write_class),
    "polls": (90_000, write_polls),
}
# Each feature's input, command, and call. Some commands have no public function.
FEATURES = {
    "submission": ("table", "submission data", "submission('data')"),
    "submission, Parquet": ("table", "submission parquet", "submission('parquet')"),
    "submission, extra rows": (
        "table",
        "submission data --extra original/train.csv",
        "submission(load('data', extra='original/train.csv'))",
    ),
    "submission, weights": (
        "table",
        "submission data --weight to_x",
        "submission(load('data', weight='to_x'))",
    ),
    "submission, own LightGBM": (
        "table",
        "submission data --model own.py:model",
        "submission('data', 'own.py:model')",
    ),
    "submission, own features": (
        "table",
        "submission data --features own.py:add",
        "submission(load('data', features='own.py:add'))",
    ),
    "submission, side tables": ("tables", "submission data", "submission('data')"),
    "submission, text pairs": ("pairs", "submission data", "submission('data')"),
    "submission, several labels": ("labels", "submission data", "submission('data')"),
    "submission, forecast": ("series", "submission data", "submission('data')"),
    "submission, recommendation": (
        "shop",
        "submission data --horizon 14d",
        "submission(load('data', horizon='14d'))",
    ),
    "submission, xbox": ("xbox", "submission xbox --data data", "submission(load('xbox', 'data'))"),
    "submission, bikes": (
        "bikes",
        "submission bikes --data data",
        "submission(load('bikes', 'data'))",
    ),
    "cv": ("table", "cv data", "cv('data')"),
    "init": ("table", "init data --out submissions/contest.toml", ""),
    "check": (
        "table",
        "check data data/sample_submission.csv",
        "check('data', 'data/sample_submission.csv')",
    ),
    "folds": ("table", "folds data", "folds('data', out='')"),
    "report, first look": ("table", "report data", "report('data')"),
    "report, with runs": ("runs", "report data", "report('data')"),
    "leaderboard": ("runs", "leaderboard data", "leaderboard('data')"),
    "run": ("runs", "run data best", "get_run('data')"),
    "compare": ("runs", "compare data A B", "compare('A', 'B', 'data')"),
    "blend": ("runs", "blend data", "submission('data', blend('data'))"),
    "add": ("runs", "add data --oof oof.csv --test test.csv", "add('data', 'oof.csv', 'test.csv')"),
    "split": ("table", "split data --out submissions/class", ""),
    "score": (
        "class",
        "score data 0.csv --answers data/answers/answers.csv",
        "score('data', '0.csv', 'data/answers/answers.csv')",
    ),
    "standings": ("class", "standings data --answers data/answers/answers.csv", ""),
    "recommend, a user": (
        "shop",
        "recommend data c7 --horizon 14d",
        "recommend(load('data', horizon='14d'), 'c7')",
    ),
    "recommend, a search": (
        "xbox",
        "recommend xbox 'amber rally' --data data",
        "recommend(load('xbox', 'data'), 'amber rally')",
    ),
    "appraise": ("bikes", "appraise bikes --data data --title 'Arduro road bike' --price 9000", ""),
    "label": ("polls", "label bikes --data data --out submissions/train.csv", ""),
    "study": ("xbox", "study xbox --data data --model letters-nb --folds 2", ""),
    "features": ("bikes", "features bikes --data data", ""),
    "clusters": ("xbox", "clusters xbox --data data", ""),
    "models": ("table", "models data", ""),
}


def prepare(name: str, rows: int) -> None:
    DATA.mkdir()
    with redirect_stderr(StringIO()):
        INPUTS[name][1](rows)


def time_command(command: str, cpu: bool) -> float:
    cost = measure(PODIUM, *shlex.split(command), "--runs", OUT / "runs")
    return cost.cpu_seconds if cpu else cost.seconds


def time_call(call: str, cpu: bool) -> float:
    os.environ.update(PODIUM_RUNS=str(OUT / "runs"), PODIUM_CACHE=str(OUT.absolute() / "cache"))
    with redirect_stderr(StringIO()):
        functions = {name: getattr(competition, name) for name in competition.__all__}
        clock = time.process_time if cpu else time.perf_counter
        start = clock()
        eval(call, functions)
        return clock() - start


def apart(function: Callable[..., float | None], *arguments: object) -> float | None:
    """In a new process that has imported podium and the libraries, and has done nothing else."""
    context = get_context("forkserver")
    context.set_forkserver_preload(
        ["competition.api.ensembles", "competition.api.runs", *LIBRARIES]
    )
    with ProcessPoolExecutor(1, context) as helper:
        return helper.submit(function, *arguments).result()


def cell(folder: Path, timer: Callable[[], float | None]) -> str:
    """Each timing starts from the input's own runs, and leaves nothing for the next."""
    with chdir(folder):
        OUT.mkdir()
        if Path("runs").exists():
            shutil.copytree("runs", OUT / "runs")
        seconds = timer()
        shutil.rmtree(OUT)
    return f"{seconds:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="Only the features whose names hold one of these.")
    parser.add_argument(
        "--sizes", nargs="+", choices=["small", "large"], default=["small", "large"]
    )
    parser.add_argument("--cpu", action="store_true", help="Give CPU seconds, for a busy machine.")
    arguments = parser.parse_args()
    header = [f"{size.title()}, {way}" for size in arguments.sizes for way in ("command", "Python")]
    print("| Feature | Large rows |", " | ".join(header), "|")
    print("| --- " * (2 + len(header)) + "|")
    with tempfile.TemporaryDirectory() as root:
        for feature, (name, command, call) in FEATURES.items():
            if arguments.names and not any(part in feature for part in arguments.names):
                continue
            cells, large = [], INPUTS[name][0]
            for size in arguments.sizes:
                if not (folder := Path(root, f"{size}-{name}")).exists():
                    folder.mkdir()
                    with chdir(folder):
                        apart(prepare, name, SMALL if size == "small" else large)
                cells.append(cell(folder, partial(time_command, command, arguments.cpu)))
                timer = partial(apart, time_call, call, arguments.cpu)
                cells.append(cell(folder, timer) if call else "")
            print(f"| {feature} | {large:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
