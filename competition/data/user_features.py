"""A user's own features: a function from frame to frame, which never sees the target."""

import logging
from dataclasses import replace
from typing import Any

import polars as pl

from competition.core.dataset import Dataset
from competition.core.user_code import UserCode, running
from competition.readers.canonical import usable_name
from competition.tasks.base import FEATURE_KEYS
from models.errors import InputError
from models.roles import ROW

log = logging.getLogger("podium")
PROSE_WORDS = 4  # the mean number of words from which a new column is text, and not a category


def with_features(data: Dataset, features: object = None) -> Dataset:
    """`features` is a function, "FILE.py:function", None for the contest's own, or "" for none.

    It gets the training and the test rows as one pandas frame.
    """
    features = data.contest.features if features is None else features
    if features in (None, "", "none"):
        return data
    code, roles = UserCode.find(features, "features"), data.contest.roles
    rows = data.train if data.test is None else pl.concat([data.train, data.test])
    with running(code.label):
        returned = code.load()(rows.drop(ROW).to_pandas())
    made = _in_row_order(returned, rows, roles.id, code.label)
    # These make the folds and the submission, which runs with and without the features share.
    fixed = [name for name in (roles.id, roles.group, roles.time) if name]
    columns = {name: rows[name] for name in fixed}
    named: dict[str, list[str]] = {key: [] for key in FEATURE_KEYS}
    before = {name: key for key in FEATURE_KEYS for name in getattr(roles, key)}
    for name in (name for name in fixed if name in before):
        named[before[name]].append(name)
    for name in (name for name in made.columns if name not in fixed):
        if name in roles.targets or not usable_name(str(name)):
            raise InputError(f"{code.label} made a column named {name!r}. Give it another name.")
        key, values = _typed(made[name], before.get(name), code.label)
        columns[str(name)] = values.fill_null("") if name == roles.query else values
        if name in before or name not in rows:
            named[key].append(str(name))
    columns = {name: rows[name] for name in rows.columns if name not in before} | columns
    # A model may read the first column of a kind in a way of its own, so the old ones stay first.
    order = {name: at for at, name in enumerate(before)}
    lists: dict[str, Any] = {
        key: tuple(sorted(names, key=lambda name: order.get(name, len(order))))
        for key, names in named.items()
    }
    table, count = pl.DataFrame(columns), len(data.train)
    return replace(
        data,
        contest=replace(data.contest, roles=replace(roles, **lists)),
        train=table[:count],
        test=None if data.test is None else table[count:],
        files=(*data.files, *code.files),
        features=code.label,
        base=data,
    )


def _in_row_order(returned: Any, rows: pl.DataFrame, id: str | None, name: str) -> Any:
    """A function may sort or merge. The id, or else the index, puts the rows back."""
    frame = returned.to_pandas() if isinstance(returned, pl.DataFrame) else returned
    if not hasattr(frame, "columns"):
        raise InputError(f"{name} must return a data frame, not {type(returned).__name__}.")
    if frame.columns.has_duplicates:
        raise InputError(
            f"{name} made two columns named {frame.columns[frame.columns.duplicated()][0]!r}."
        )
    if len(frame) != len(rows):
        raise InputError(
            f"{name} got {len(rows):,} rows and returned {len(frame):,}. Keep every row."
        )
    if id and id in frame and rows[id].is_unique().all():
        by_id = frame.set_index(frame[id].astype(str).to_numpy())
        if set(by_id.index) == set(rows[id]):
            return by_id.loc[rows[id].to_list()]
    return frame.sort_index() if set(frame.index) == set(range(len(rows))) else frame


def _typed(values: Any, before: str | None, name: str) -> tuple[str, pl.Series]:
    """The column's role, and its values as a Dataset holds them."""
    from pandas.api import types

    values = values.infer_objects()
    if types.is_timedelta64_dtype(values):
        values = values.dt.total_seconds()
    if types.is_datetime64_any_dtype(values):
        values = values.dt.tz_convert("UTC").dt.tz_localize(None) if values.dt.tz else values
        return "dates", pl.Series(values.to_numpy("datetime64[us]"))
    if types.is_complex_dtype(values):
        raise InputError(f"{name} made complex numbers in {values.name!r}. Give real ones.")
    if types.is_numeric_dtype(values):
        numbers = pl.Series(values.astype("Float64").to_numpy(float, na_value=float("nan")))
        return "numbers", pl.select(pl.when(numbers.is_finite()).then(numbers)).to_series()
    cells = zip(values.astype(object), values.isna(), strict=True)
    text = pl.Series([None if gap else str(value) for value, gap in cells], dtype=pl.String)
    words = text.str.count_matches(r"\S+").sum() / max(text.count(), 1)
    if before == "text" or (before != "categories" and words >= PROSE_WORDS):
        return "text", text.fill_null("")
    return "categories", text
