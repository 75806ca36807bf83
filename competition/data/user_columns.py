"""The frame that a user's feature step returned, checked and put into the Dataset."""

from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from competition.core.dataset import Dataset
from competition.data.infer.roles import LISTS
from competition.readers.canonical import usable_name
from competition.readers.frames import type_features
from features.roles import ROW
from models.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def with_columns(data: Dataset, frame: "pd.DataFrame", label: str) -> Dataset:
    """The data with the frame's columns as its features, for the training and the test rows."""
    roles, rows = data.contest.roles, data.every_row
    before = {name: kind for role, kind in LISTS.items() for name in getattr(roles, role)}
    output, kinds = type_features(frame, label, before)
    output = _in_row_order(output, rows, label)

    # These make the folds and the submission, which runs with and without the features share.
    fixed = {roles.id, roles.group, roles.time}
    columns = {
        column.name: column for column in rows if column.name in fixed or column.name not in before
    }
    features = {name: kind for name, kind in before.items() if name in fixed}
    for column in (column for column in output if column.name not in fixed):
        name = column.name
        if name in roles.targets or not usable_name(name):
            raise InputError(f"{label} made a column named {name!r}. Give it another name.")
        if name in before or name not in rows:
            features[name] = kinds[name]
        columns[name] = column.fill_null("") if name == roles.query else column

    # A model may read the first column of a kind in a way of its own, so the old ones stay first.
    names = [name for name in dict.fromkeys([*before, *features]) if name in features]
    text, numbers, categories, dates = (
        tuple(name for name in names if features[name] == kind) for kind in LISTS.values()
    )
    roles = replace(roles, text=text, numbers=numbers, categories=categories, dates=dates)
    table, count = pl.DataFrame(columns), len(data.train)
    test = None if data.test is None else table[count:]
    return replace(data, contest=replace(data.contest, roles=roles), train=table[:count], test=test)


def is_whole_frame(output: "pd.DataFrame", given: "pd.DataFrame") -> bool:
    """Whether some column came back with its values, in any order. If not, all are new ones."""
    return any(
        output[name].value_counts().to_dict() == given[name].value_counts().to_dict()
        for name in output.columns.intersection(given.columns)
    )


def checked_frame(returned: object, rows: int, name: str) -> "pd.DataFrame":
    """In the order of its index, if that survived."""
    import pandas as pd

    frame = returned.to_pandas() if isinstance(returned, pl.DataFrame) else returned
    if not isinstance(frame, pd.DataFrame):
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


def _in_row_order(output: pl.DataFrame, rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """A sort or a merge can lose the index. The columns that came back unchanged identify rows."""
    both = [column for column in output if column.dtype == rows.schema.get(column.name)]
    moved = [column for column in both if not column.equals(rows[column.name])]
    changed = {c.name for c in moved if not c.sort().equals(rows[c.name].sort())}
    if len(changed) == len(moved):
        return output
    kept = [column.name for column in both if column.name not in changed]
    old, new = (table.select(kept).hash_rows() for table in (rows, output))
    if not old.sort().equals(new.sort()) or old.n_unique() < rows.drop(ROW).n_unique():
        raise InputError(
            f"{name} changed the order of the rows, and they cannot be put back. Keep the frame's "
            "index, or return the columns that it got, unchanged, beside the new ones."
        )
    return output[new.arg_sort()][old.arg_sort().arg_sort()]
