"""podium's models beside the baseline script: score, seconds and peak memory of whole processes."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.measure import PODIUM, measure
from competition import load
from competition.api.files import score
from competition.cli.output import say, say_table
from competition.core.dataset import Dataset
from competition.runs.folds import make_folds
from features.roles import ROW

MODELS = ("query-nb", "letters-logistic", "rerank")


def write_copies(data: Dataset, whole: Path, held_out: Path) -> None:
    """The contest as plain files, and again with a fifth of the labelled rows as its test file."""
    labelled = data.train.drop(ROW).with_columns(sku=data.labels)
    fifth = pl.Series(make_folds(data).valid_mask(0))
    for folder, train, test in (
        (whole, labelled, data.test_rows().drop(ROW)),
        (held_out, labelled.filter(~fifth), labelled.filter(fifth).drop("sku")),
    ):
        folder.mkdir()
        train.write_csv(folder / "train.csv")
        test.write_csv(folder / "test.csv")
        for catalog in (file for file in data.files if file.suffix == ".xml"):
            shutil.copyfile(catalog, folder / catalog.name)
    labelled.filter(fifth).select("sku").write_csv(held_out / "answers.csv")


def command(name: str, data: Path, out: Path) -> list[object]:
    if name == "baseline":
        return [sys.executable, Path(__file__).with_name("baseline.py"), data, out]
    return [PODIUM, "submission", "xbox", "--data", data, "--model", name, "--out", out, "--force"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="default: data/xbox, or else the generated demo")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    data, rows = load("xbox", arguments.data), []
    with tempfile.TemporaryDirectory() as folder:
        whole, held_out, out = (Path(folder, name) for name in ("whole", "held-out", "out.csv"))
        write_copies(data, whole, held_out)
        for name in ("baseline", *MODELS):
            print(f"Measuring {name}", file=sys.stderr)
            measure(*command(name, held_out, out))
            scored = score("xbox", out, held_out / "answers.csv")["score"]
            costs = [measure(*command(name, whole, out)) for _ in range(arguments.repeats)]
            seconds = median(cost.seconds for cost in costs)
            rows.append((name, scored, seconds, max(cost.megabytes for cost in costs)))
    say(f"{'Generated demo data' if data.demo else data.path}: {len(data.train):,} training rows")
    say_table(
        ["", "MAP@5 on a held-out fifth", "seconds", "times as fast", "peak MB"],
        ([n, s, f"{t:.1f}", f"{rows[0][2] / t:.1f}", round(m)] for n, s, t, m in rows),
    )


if __name__ == "__main__":
    main()
