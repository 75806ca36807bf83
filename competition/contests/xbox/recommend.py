"""Products for one query, as a live search box would offer them."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from competition.contests.past import as_of
from competition.core.cache import cached
from competition.core.dataset import Dataset
from competition.core.parallel import cores
from competition.core.worker import call
from competition.readers.table import Column, type_frame
from features.periods import UNITS
from features.roles import ROW
from models.errors import InputError, unknown
from models.search.rerank.model import Rerank
from models.search.rerank.reasons import reasons

log = logging.getLogger("podium")
When = str | datetime | float | None  # a number, where the log's times are numbers
EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Recommendation:
    """A product that `recommend` offers.

    Attributes:
        item: Its id.
        name: Its name in the catalog.
        probability: The chance that the search leads to it, or that the user takes it next.
        reasons: Why it is offered, in words.

    Example:
        >>> import pandas as pd
        >>> from competition import from_frames, recommend
        >>> log = pd.DataFrame({"query": ["halo", "forza"] * 20, "sku": ["1001", "2002"] * 20})
        >>> best = recommend(from_frames(log, target="sku", metric="map@5"), "halo")[0]
        >>> best.item, best.probability > 0.5
        ('1001', True)
    """

    item: str
    name: str
    probability: float
    reasons: list[str]


def recommend(
    data: Dataset, query: str, at: When = None, category: str | None = None
) -> list[Recommendation]:
    """The contest's k best products for a search at that time, by default the log's end."""
    if data.contest.task != "ranking":
        raise InputError(f"{data.contest.name} is not a ranking contest. Try `podium appraise`.")
    row, roles = _row(data, query, at, category), data.contest.roles
    if at is not None and (asked := roles.query_time or roles.time) and row[asked].count():
        data = as_of(data, roles.time or asked, row[asked].item())
    # A search box knows neither when the click will come nor what the user does next.
    live = Rerank(delay=False, user=False)
    key = (data.content, live.parameters())
    model = cached(key, lambda: call(_fit, data, live, cores()))
    ranking, k = model.predict(row), data.contest.k
    codes = ranking.codes[0, :k].tolist()
    items = ranking.names[codes]
    names: dict[str, str] = {}
    if data.catalog:
        listed = data.catalog.products.filter(pl.col("item").is_in(items.implode()))
        names = dict(listed.select("item", "name").iter_rows())
    return [
        Recommendation(item, names.get(item, ""), float(proba), why)
        for item, proba, why in zip(
            items, ranking.scores[0, :k], reasons(model, row, codes), strict=True
        )
    ]


def _fit(data: Dataset, model: Rerank, threads: int) -> Rerank:
    log.info("Training once for this data; later calls are quick.")
    return model.fit(data.train, data.labels, data.context(threads=threads))


def _row(data: Dataset, query: str, at: When, category: str | None) -> pl.DataFrame:
    roles = data.contest.roles
    values: dict[str, object] = {ROW: -1, str(roles.query): query.encode(errors="replace").decode()}
    if category is not None:
        known = sorted(set(data.train[roles.category].drop_nulls())) if roles.category else []
        if category not in known:
            raise unknown("category", category, known)
        values[str(roles.category)] = category
    if column := roles.query_time or roles.time:
        times = data.train[column]
        values[column] = times.max() if at is None or not times.count() else _time(at, times)
    return data.train.clear(1).with_columns(
        pl.lit(value, data.train.schema[name]).alias(name) for name, value in values.items()
    )


def _time(at: When, times: pl.Series) -> datetime:
    column = Column("time", "time", numeric=True)
    when: datetime | float = type_frame(pl.DataFrame({"time": [at]}), [column], "--at").item()
    first, last = times.drop_nulls().sort().gather([0, -1])
    if not isinstance(when, datetime):
        when = _date_of(when, first, last)
    if when <= first:
        raise InputError(f"The log starts at {first}. Give a later --at, or none.")
    if when.date() > last.date():
        log.info("The log ends on %s, so its end is used.", last.date())
    return when


def _date_of(number: float, first: datetime, last: datetime) -> datetime:
    """Loading made dates of the log's numbers. Their unit is the one that gives a date near it."""
    start, end = ((time - EPOCH) / timedelta(microseconds=1) for time in (first, last))
    span = max(end - start, UNITS[0])
    for least, unit in reversed(UNITS.items()):
        if abs(end) >= least * unit and start - span <= number * unit <= end + span:
            return first + timedelta(microseconds=number * unit - start)
    raise InputError(f"--at {number:.15g} is far from the log's times. Write it as the log does.")
