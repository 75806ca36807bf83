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
    frame = _checked_frame(returned, len(rows), code.label)
    before = {name: key for key in FEATURE_KEYS for name in getattr(roles, key)}
    typed = {str(name): _typed(frame[name], before.get(name), code.label) for name in frame.columns}
    made = _in_row_order(
        pl.DataFrame({name: pair[1] for name, pair in typed.items()}), rows, code.label
    )
    # These make the folds and the submission, which runs with and without the features share.
    fixed = [name for name in (roles.id, roles.group, roles.time) if name]
    columns = {name: rows[name] for name in fixed}
    named: dict[str, list[str]] = {key: [] for key in FEATURE_KEYS}
    for name in (name for name in fixed if name in before):
        named[before[name]].append(name)
    for name in (name for name in made.columns if name not in fixed):
        if name in roles.targets or not usable_name(name):
            raise InputError(f"{code.label} made a column named {name!r}. Give it another name.")
        key, values = typed[name][0], made[name]
        columns[name] = values.fill_null("") if name == roles.query else values
        if name in before or name not in rows:
            named[key].append(name)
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


def _checked_frame(returned: Any, rows: int, name: str) -> Any:
    frame = returned.to_pandas() if isinstance(returned, pl.DataFrame) else returned
    if not hasattr(frame, "columns"):
        raise InputError(f"{name} must return a data frame, not {type(returned).__name__}.")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{name} made two columns named {twice!r}.")
    if len(frame) != rows:
        raise InputError(f"{name} got {rows:,} rows and returned {len(frame):,}. Keep every row.")
    if set(frame.index) == set(range(rows)):
        return frame.sort_index()
    named = [level for level in frame.index.names if level and level not in frame]
    return frame.reset_index(named) if named else frame


def _in_row_order(made: pl.DataFrame, rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """A sort or a merge can lose the index. The columns that came back unchanged identify rows."""
    both = [column for column in made if column.dtype == rows.schema.get(column.name)]
    moved = [column for column in both if not column.equals(rows[column.name])]
    changed = {c.name for c in moved if not c.sort().equals(rows[c.name].sort())}
    if len(changed) == len(moved):
        return made
    kept = [column.name for column in both if column.name not in changed]
    old, new = (table.select(kept).hash_rows() for table in (rows, made))
    if not old.sort().equals(new.sort()) or old.n_unique() < rows.drop(ROW).n_unique():
        raise InputError(
            f"{name} changed the order of the rows, and they cannot be put back. Keep the frame's "
            "index, or return the columns that it got, unchanged, beside the new ones."
        )
    return made[new.arg_sort()][old.arg_sort().arg_sort()]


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
