"""Generated series of the kinds on which forecasts go wrong. Each gives a table and its horizon."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator

from features.arrays import Array


class Made(NamedTuple):
    train: pl.DataFrame
    test: pl.DataFrame  # with the targets
    metric: str
    targets: tuple[str, ...] = ("y",)


def table(every: str, keys: dict[str, object], **matrices: Array) -> pl.DataFrame:
    """A row for each cell of the matrices, which are series by steps, with its `step`."""
    count, length = next(iter(matrices.values())).shape
    start = pl.lit(datetime(2018, 1, 1))
    steps = pl.DataFrame({"step": np.arange(length)}).with_columns(
        date=start.dt.offset_by(pl.format("{}" + every, "step"))
    )
    rows = (
        pl.DataFrame(keys).join(steps, how="cross", maintain_order="left_right") if keys else steps
    )
    assert len(rows) == count * length
    return rows.with_columns(pl.Series(name, cells.ravel()) for name, cells in matrices.items())


def cut(rows: pl.DataFrame, horizon: int, metric: str, *targets: str) -> Made:
    is_test = pl.col("step") > pl.max("step") - horizon
    train, test = (rows.filter(mask).drop("step") for mask in (~is_test, is_test))
    return Made(train, test, metric, targets or ("y",))


def names(count: int) -> dict[str, object]:
    return {
        "shop": [f"s{i % 5}" for i in range(count)],
        "item": [f"i{i // 5}" for i in range(count)],
    }


def wave(random: Generator, count: int, length: int, season: float) -> Array:
    return np.sin(2 * np.pi * (np.arange(length) / season + random.random((count, 1))))


def random_walks(random: Generator, count: int = 1000) -> Made:
    """Short monthly series with heavy-tailed steps."""
    steps = 0.002 + 0.01 * random.standard_t(2, (count, 39)) + 0.004 * random.normal(size=39)
    y = np.exp(random.normal(1, 0.7, (count, 1)) + steps.clip(-1, 1).cumsum(axis=1))
    return cut(table("mo", {"county": 1001 + 2 * np.arange(count)}, y=y), 6, "smape")


def cumulative_counts(random: Generator, count: int = 200) -> Made:
    """Outbreaks that start at different times and slow down. Most provinces are empty."""
    start, length = random.uniform(35, 55, (count, 1)), random.integers(100, 125)
    days = np.arange(length) - np.where(random.random((count, 1)) < 0.1, 0, start)
    growth = random.uniform(0.15, 0.45, start.shape)
    growth = growth * np.exp(-random.uniform(0.04, 0.08, start.shape) * days.clip(0)) * (days > 0)
    growth += random.uniform(0, 0.15, start.shape) ** 2 * (days > 0)
    rate = growth * np.exp(growth.cumsum(axis=1) + random.normal(1, 1, start.shape))
    cases = random.poisson(rate * random.lognormal(0, 0.5, rate.shape))
    deaths = random.binomial(np.pad(cases, ((0, 0), (7, 0)))[:, :-7], 0.04)
    keys: dict[str, object] = {
        "province": [f"p{i}" if i < count // 3 else None for i in range(count)],
        "region": [f"r{i % 3 if i < count // 3 else i}" for i in range(count)],
    }
    rows = table("d", keys, cases=cases.cumsum(axis=1), deaths=deaths.cumsum(axis=1))
    return cut(rows, 28, "rmsle", "cases", "deaths")


def yearly_shifts(random: Generator, count: int = 40) -> Made:
    """Each country's level jumps at New Year. Sales rise after its public holidays."""
    from holidays import country_holidays

    countries, days = {"Finland": "FI", "Spain": "ES", "Japan": "JP", "Canada": "CA"}, 1826
    dates = table("d", {}, y=np.zeros((1, days)))["date"].dt.date()
    country, product = np.arange(count) % 4, np.arange(count) // 4 % 5
    levels = random.normal(0.02, 0.08, (4, 5)).cumsum(axis=1)[:, dates.dt.year() - 2018]
    calendars = [country_holidays(code) for code in countries.values()]
    holidays = [[day in calendar for day in dates] for calendar in calendars]
    after = np.array(
        [np.convolve(one, [0, 0.03, 0.08, 0.12, 0.08, 0.03])[:days] for one in holidays]
    )
    shared = 0.2 * (dates.dt.weekday() > 5) + 0.3 * (dates.dt.ordinal_day() > 360)
    logs = (levels + after)[country] + 0.15 * wave(random, 5, days, 365.25)[product]
    logs += (
        shared.to_numpy() + random.normal(5, 0.7, (count, 1)) + random.normal(0, 0.05, logs.shape)
    )
    keys: dict[str, object] = {"country": np.array(list(countries))[country]}
    keys |= {"product": [f"p{i}" for i in product], "store": [f"s{i // 20}" for i in range(count)]}
    return cut(table("d", keys, y=np.exp(logs).round()), 365, "smape")


def mostly_zeros(random: Generator, count: int = 200) -> Made:
    drift = random.normal(0, 0.03, (count, 400)).cumsum(axis=1)
    rate = np.exp(random.normal(-1.5, 1, (count, 1)) + drift + 0.4 * (np.arange(400) % 7 > 4))
    return cut(table("d", names(count), y=random.poisson(rate)), 28, "rmse")


def short_history(random: Generator, count: int = 200) -> Made:
    """Weekly series with a season and a half."""
    season = (0.3 * wave(random, 40, 52, 52) + random.normal(0, 0.1, (40, 52)))[
        :, np.arange(100) % 52
    ]
    logs = season[np.arange(count) // 5 % 40] + random.normal(0, 0.015, (count, 100)).cumsum(axis=1)
    logs += random.normal(7, 1, (count, 1)) + random.normal(0, 0.08, logs.shape)
    return cut(table("w", names(count), y=np.exp(logs)), 20, "mae")


def intraday(random: Generator, count: int = 30) -> Made:
    """Hourly series with spells that fade within a day."""
    hours = np.arange(24 * 90 + 12)
    shocks = random.normal(0, 1.5, (count, len(hours)))
    spells = np.array([np.convolve(one, 0.9 ** np.arange(48))[: len(hours)] for one in shocks])
    daily = 10 * wave(random, count, len(hours), 24) * np.where(hours // 24 % 7 > 4, 0.4, 1)
    y = random.uniform(30, 70, (count, 1)) + daily + spells + 3 * random.standard_t(4, daily.shape)
    return cut(table("h", {"x": np.arange(count) % 5, "z": np.arange(count) // 5}, y=y), 12, "mae")


def ragged(random: Generator, count: int = 100) -> Made:
    """Negative values, gaps, a cut-off for each series, and series with no history."""
    y = random.normal(0, 5, (count // 5, 1)).repeat(5, axis=0) + 3 * (np.arange(300) % 7 == 2)
    y = y + random.normal(0, 0.2, y.shape).cumsum(axis=1) + random.normal(size=y.shape)
    ends = random.integers(150, 280, (count, 1)).repeat(300, axis=1)
    is_new = (np.arange(count) % 17 == 0)[:, None].repeat(300, axis=1)
    rows = table("d", names(count), y=y, end=ends, new=is_new).filter(random.random(y.size) < 0.8)
    ahead, helpers = pl.col("step") - pl.col("end"), ("step", "end", "new")
    train, test = rows.filter(ahead <= 0, ~pl.col("new")), rows.filter(ahead.is_between(1, 14))
    return Made(train.drop(helpers), test.drop(helpers), "rmse")


def covariates(random: Generator, count: int = 1) -> Made:
    """What is known in advance explains nearly everything, and not as a line."""
    price, heat = random.normal(size=(2, count, 900))
    y = 50 - 8 * price + 10 * (heat > 0.5) + 4 * price * heat + random.normal(size=price.shape)
    return cut(
        table("d", names(count) if count > 1 else {}, price=price, heat=heat, y=y), 90, "rmse"
    )


KINDS: dict[str, Callable[..., Made]] = {
    kind.__name__.replace("_", " "): kind
    for kind in (
        *(random_walks, cumulative_counts, yearly_shifts, mostly_zeros),
        *(short_history, intraday, ragged, covariates),
    )
}
