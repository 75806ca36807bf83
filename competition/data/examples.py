"""Generated table contests, for the manual and the tests. They hold no real data."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from competition.core.atomic import compare, place, staging_dir
from competition.data.example_log import shop_files, shop_log
from competition.data.example_series import series_files
from competition.data.example_tables import parcel_tables
from features.arrays import Array
from models.errors import InputError, unknown

CARRIERS = {"post": 0.4, "van": 0.0, "bike": -0.2, "rail": 0.2}
NOTES = {
    "please leave it at the door": 0.0,
    "ring the bell twice and wait": 0.0,
    "urgent, it is needed this morning": -0.5,
    "the road to the farm is often flooded": 0.6,
    "call before you come": 0.1,
}
SPEEDS = np.array(["fast", "normal", "slow"])


def _targets(
    delay: Array, weight: Array, distance: Array
) -> dict[str, tuple[dict[str, Array], dict[str, float]]]:
    """By task: the target's columns, and a row of the sample submission."""
    late = delay > np.quantile(delay, 0.6)
    wear = np.log(weight) + delay - distance / 40
    mishaps = {"late": late, "damaged": wear > 1.4, "returned": delay - np.log(weight) > 2}
    speed = SPEEDS[np.searchsorted(np.quantile(delay, [0.3, 0.75]), delay)]
    return {
        "binary": ({"late": late.astype(int)}, {"late": 0.5}),
        "multiclass": ({"speed": speed}, dict.fromkeys(SPEEDS.tolist(), 0.33)),
        "multilabel": ({k: v.astype(int) for k, v in mishaps.items()}, dict.fromkeys(mishaps, 0.5)),
        "regression": ({"hours": np.round(12 * np.exp(delay / 2), 1)}, {"hours": 24.5}),
    }


def example(
    folder: str | Path, task: str = "binary", rows: int = 1500, seed: int = 0, tables: bool = False
) -> Path:
    """Write a generated contest about parcels, as a host would hand it out, and return its folder.

    The test rows' targets go to `answers/answers.csv` in it. No file is replaced.

    Args:
        folder: Where to write it.
        task: "binary", "multiclass", "multilabel" or "regression". Or "recommendation", for
            a shop's log of customers and articles in place of the parcels. Or "forecast", for
            daily numbers of parcels, up to four weeks ahead.
        rows: The number of training rows. There are up to a third as many test rows.
        seed: The same seed gives the same files.
        tables: Whether to add side tables: depots, their regions, and the parcels' scans.

    Example:
        >>> sorted(file.name for file in example("parcels", rows=100).glob("*.csv"))
        ['sample_submission.csv', 'test.csv', 'train.csv']
    """
    if task == "recommendation":
        size, users, items = rows + rows // 10, max(rows // 10, 2), max(rows // 20, 30)
        return _write(Path(folder), shop_files(*shop_log(size, users, items, seed)))
    if task == "forecast":
        return _write(Path(folder), series_files(rows, seed))
    random, size = np.random.default_rng(seed), rows + rows // 3
    from_x, from_y, to_x, to_y = random.uniform(0, 100, (4, size)).round(1)
    weight = random.lognormal(0.5, 0.8, size).round(2)
    carrier, note = (random.choice(list(choices), size) for choices in (CARRIERS, NOTES))
    ordered = [
        datetime(2024, 1, 1) + timedelta(hours=int(h)) for h in random.integers(8760, size=size)
    ]
    distance = np.hypot(to_x - from_x, to_y - from_y)
    delay = (
        distance / 40
        + 0.2 * np.log(weight)
        + [
            CARRIERS[c] + NOTES[n] + (0.4 if o.weekday() > 4 else 0)
            for c, n, o in zip(carrier, note, ordered, strict=True)
        ]
        + random.normal(0, 0.3, size)
    )
    sides: dict[str, pl.DataFrame] = {}
    if tables:
        depot, more, sides = parcel_tables(pl.Series(ordered), random)
        delay += more - more.mean()
    if task not in (targets := _targets(delay, weight, distance)):
        raise unknown("task", task, [*targets, "forecast", "recommendation"])
    y, guess = targets[task]
    table = pl.DataFrame(
        {"id": np.arange(1, size + 1), "from_x": from_x, "from_y": from_y, "to_x": to_x}
        | {"to_y": to_y, "weight": np.where(random.random(size) < 0.05, np.nan, weight)}
        | {"carrier": carrier, "ordered": ordered, "note": note}
        | ({"depot": depot} if tables else {})
        | y
    ).fill_nan(None)
    test = table[rows:]
    files = {
        "train.csv": table[:rows],
        "test.csv": test.drop(*y),
        "sample_submission.csv": test.select("id", **{k: pl.lit(v) for k, v in guess.items()}),
        "answers/answers.csv": test.select("id", *y),
        **sides,
    }
    return _write(Path(folder), files)


def _write(folder: Path, files: dict[str, pl.DataFrame]) -> Path:
    with staging_dir(folder) as staged:
        (staged / "answers").mkdir()
        for file, content in files.items():
            content.write_csv(staged / file, datetime_format="%F %T")
        new, _, taken = compare(staged, folder)
        if taken:
            raise InputError(f"{folder / taken[0]} exists. Give the example a new folder.")
        place(staged, folder, new)
    return folder
