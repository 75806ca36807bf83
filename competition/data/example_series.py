"""A generated forecast: the parcels that each carrier takes in a country, day by day."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from features.series.holidays import OFFSETS, Holidays

COUNTRIES, CARRIERS = ("Finland", "Spain"), ("post", "van", "bike")
MAX_HORIZON = 28


def series_files(rows: int, seed: int) -> dict[str, pl.DataFrame]:
    """The contest's tables by file name, with about so many training rows."""
    random, count = np.random.default_rng(seed), len(COUNTRIES) * len(CARRIERS)
    known = max(rows // count, 8)
    days = [
        date(2022, 1, 1) + timedelta(day) for day in range(known + min(known // 3, MAX_HORIZON))
    ]
    table = pl.DataFrame({"day": days})
    for name, values in (("country", COUNTRIES), ("carrier", CARRIERS)):
        table = table.join(pl.DataFrame({name: values}), how="cross", maintain_order="left_right")
    levels = random.normal(4, 0.6, count) + random.normal(0, 0.01, (len(days), count)).cumsum(
        axis=0
    )
    discount = random.random(len(table)) < 0.1
    is_off = (table["day"].dt.weekday() > 5) | pl.Series(
        Holidays().fit_transform(table)[:, OFFSETS.index(0)] > 0
    )
    season = 0.2 * np.cos(table["day"].dt.ordinal_day().to_numpy() / 58.1)
    parcels = random.poisson(
        np.exp(levels.ravel() + season + 0.3 * discount - 0.5 * is_off.to_numpy())
    )
    table = table.with_columns(discount=discount.astype(int), parcels=parcels).with_row_index(
        "id", 1
    )
    test = table[known * count :]
    return {
        "train.csv": table[: known * count],
        "test.csv": test.drop("parcels"),
        "sample_submission.csv": test.select("id", parcels=0),
        "answers/answers.csv": test.select("id", "parcels"),
    }
