"""A user's own feature steps: functions without labels, and transformers with them."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import takewhile
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from competition.core.dataset import Dataset
from competition.core.user_code import UserCode, running
from competition.data.config import LISTS
from competition.data.user_tables import as_of_fold, in_memory, tables_for, takes_tables
from competition.readers.frames import type_features
from competition.readers.header import usable_name
from competition.tasks import TASKS
from features.arrays import Array, Splits
from features.roles import ROW
from models.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("podium")
D = TypeVar("D", bound=Dataset)
MIN_REPEATS = 10  # rows that repeat a level within an inner fold; fewer may agree by chance


def with_features(data: Dataset, features: object = None) -> Dataset:
    """`features` is a step or a list of them, None for the contest's own, or "" for none.

    Functions run now, once. From the first transformer on, the steps wait for `in_fold`.
    That also repeats functions which read later rows.
    """
    given = data.contest.features if features is None else features
    listed = given if isinstance(given, list | tuple) else [given]
    steps = [UserCode.find(one, "features") for one in listed if one not in (None, "", "none")]
    if not steps:
        return data
    done = _with_steps(data, steps)
    if data.extra:  # the steps see the extra rows only in the fits that train on them
        return replace(done, extra=_with_steps(data.extra, steps, bool(done.ahead_steps)))
    return done


def _with_steps(data: D, steps: list[UserCode], looks_ahead: bool | None = None) -> D:
    code = {name: text for step in steps for name, text in step.texts.items()}
    files = (*data.files, *(file for step in steps for file in step.files))
    data = replace(data, base=data, files=files, features=", ".join(step.label for step in steps))
    functions = tuple(takewhile(lambda step: not _is_transformer(step), steps))
    data, steps = reduce(_call, functions, replace(data, code=code)), steps[len(functions) :]
    if functions and (_looks_ahead(data, functions) if looks_ahead is None else looks_ahead):
        data = replace(data, ahead_steps=functions)
    if not (in_folds := [*data.ahead_steps, *steps]):
        return data
    calls = (getattr(s.load(), name, s.load()) for s in in_folds for name in ("fit", "transform"))
    data = replace(data, tables=in_memory(data) if any(map(takes_tables, calls)) else {})
    if not steps:
        return data
    # A transformer may read any file, so runs are told apart by what it gives on one split.
    strata = TASKS[data.contest.task].target.strata(data.labels)
    splits = data.context().partition(data.train, strata)
    training = np.zeros(len(data.train), bool)
    training[splits[-1][0] if splits else slice(None)] = True
    trial = _run(data, steps, training, splits=None)
    return replace(data, fold_steps=tuple(steps), fold_steps_output=trial.content)


def _looks_ahead(data: Dataset, functions: Sequence[UserCode]) -> bool:
    """Whether the earlier half of the rows gets other features without the later rows."""
    times = data.splitting.times
    if times is None or np.isnan(times[0]).all():
        # A user's own folds may yet go forward. That is too rare to keep side tables in memory for.
        return not any(takes_tables(step.load()) for step in functions)
    earlier = times[0] <= np.nanmedian(times[0])
    try:
        alone = _recomputed(data, functions, earlier, earlier).train
    except InputError:  # it cannot be ruled out, and only forward folds will mind
        return True
    whole = data.train.filter(earlier)
    changed = [c.name for c in whole if c.name not in alone or not c.equals(alone[c.name])]
    if changed and data.splitter().forward:
        log.info(
            "Later rows change the feature %r, so each fold computes your features anew, from "
            "the rows up to its end.",
            changed[0],
        )
    return bool(changed)


def _recomputed(
    data: Dataset, functions: Sequence[UserCode], training: Array, visible: Array
) -> Dataset:
    """Only those training rows, with the features that the functions, if any, give them alone."""
    start = data.base if functions and data.base else data
    train, labels = start.train.filter(visible), data.labels.filter(visible)
    part = replace(data, contest=start.contest, train=train, labels=labels, test=None)
    try:
        return reduce(_call, functions, replace(part, tables=as_of_fold(data, training, visible)))
    except InputError as error:
        raise InputError(
            "Under the time split, your features get only the rows up to a fold's end, so that "
            f"they cannot look ahead. They must work on any of the rows, but {error}"
        ) from error


def _put_back(data: Dataset, part: Dataset) -> Dataset:
    """All the rows, under the part's columns. The others only keep their places."""
    shared = [
        name for name, kind in part.train.schema.items() if data.train.schema.get(name) == kind
    ]
    others = data.every_row.select(shared).join(part.train, on=ROW, how="anti")
    rows, count = pl.concat([part.train, others], how="diagonal").sort(ROW), len(data.train)
    rows = rows.with_columns(rows[name].fill_null("") for name in part.contest.roles.text)
    test = None if data.test is None else rows[count:]
    return replace(data, contest=part.contest, train=rows[:count], test=test)


def in_fold(
    data: Dataset, training: Array | None, split: str | None, valid: Array | None = None
) -> Dataset:
    """The data with the features that are learnt from the labels of these training rows.

    Forward in time, the steps see only these and the `valid` rows, just as the last fit's see
    nothing after the test rows.
    """
    hides_later = valid is not None and data.splitter(split).forward
    if not (data.fold_steps or (hides_later and data.ahead_steps)):
        return data
    mask = np.ones(len(data.train), bool) if training is None else training
    visible = mask.copy()
    visible[valid if hides_later else slice(None)] = True

    def run() -> Dataset:
        strata = TASKS[data.contest.task].target.strata(data.labels.filter(mask))
        splits = data.context(split=split).partition(data.train.filter(mask), strata)
        if hides_later:
            part = _recomputed(data, data.ahead_steps, mask, visible)
            after = _put_back(data, _run(part, data.fold_steps, mask[visible], splits))
        else:
            after = _run(data, data.fold_steps, mask, splits)
        return replace(after, target_encodings=_target_encodings(data, after, mask, splits))

    rows = data.cache.digest(mask), data.cache.digest(visible), hides_later
    return data.cache.get((data.content, rows, data.splitter(split).name), run)


def _run(
    data: Dataset, steps: Sequence[UserCode], training: Array, splits: Splits | None
) -> Dataset:
    for step in steps:
        data = _fit(data, step, training, splits) if _is_transformer(step) else _call(data, step)
    return data


def _target_encodings(
    before: Dataset, data: Dataset, training: Array, splits: Splits
) -> tuple[str, ...]:
    """The new number columns that are constant within a level and inner fold, but not a level."""
    rows, roles = data.train.filter(training), data.contest.roles
    fold = np.zeros(len(rows))
    for i, (_, valid) in enumerate(splits):
        fold[valid] = i
    rows, encodings = rows.with_columns(pl.Series(ROW, fold)), []
    new = [name for name in roles.numbers if name not in before.train]
    codes = [name for name in roles.numbers if name in before.train]
    for category in (*roles.categories, *codes) if new else ():
        cells, levels = rows.n_unique([category, ROW]), rows.n_unique(category)
        if len(rows) - cells < MIN_REPEATS:
            continue
        for name in new:
            constant = rows.n_unique([category, ROW, name]) == cells
            if constant and rows.n_unique([category, name]) > levels:
                encodings.append(name)
    return tuple(encodings)


def _is_transformer(step: UserCode) -> bool:
    given = step.load()
    return hasattr(given, "fit") and hasattr(given, "transform")


def _call(data: D, step: UserCode) -> D:
    rows, count = data.every_row.drop(ROW).to_pandas(), len(data.every_row)
    with running(step.label):
        returned = step.load()(rows, **tables_for(step.load(), data))
    return _with_columns(data, _checked_frame(returned, count, step.label), step.label)


def _fit(data: Dataset, step: UserCode, training: Array, splits: Splits | None) -> Dataset:
    """Each training row is transformed by a copy that was fitted without its inner fold."""
    import pandas as pd

    rows, inside = data.every_row.drop(ROW), np.flatnonzero(training)
    others = np.setdiff1d(np.arange(len(rows)), inside)
    pairs = [(inside, others), *((inside[fit], inside[valid]) for fit, valid in splits or ())]
    parts = [
        _fit_transform(data, step, rows, fit, asked).set_axis(asked)
        for fit, asked in pairs
        if len(asked)
    ]
    if not splits:  # no row can be held out, so none may keep a value
        given = rows[inside].to_pandas().set_axis(inside)
        parts.append(given[[name for name in given if parts and name in parts[0]]])
    # A fit on fewer rows may lack a column, such as that of a rare level.
    return _with_columns(data, pd.concat(parts).sort_index()[parts[0].columns], step.label)


def _fit_transform(
    data: Dataset, step: UserCode, rows: pl.DataFrame, fit: Array, asked: Array
) -> "pd.DataFrame":
    import pandas as pd
    from sklearn.base import clone

    y = TASKS[data.contest.task].estimators.target(data.labels[fit], data.context())
    with running(step.label):
        given = step.load()
        transformer = given() if isinstance(given, type) else clone(given, safe=False)
        np.random.seed(0)  # so that runs can be repeated and reused
        transformer.fit(rows[fit].to_pandas(), y, **tables_for(transformer.fit, data))
        tables = tables_for(transformer.transform, data)
        returned = transformer.transform(rows[asked].to_pandas(), **tables)
        if isinstance(returned, np.ndarray | pd.Series):
            returned = pd.DataFrame(returned).infer_objects().add_prefix(f"{step.name} ")
    output, before = _checked_frame(returned, len(asked), step.label), rows[asked].to_pandas()
    # If some column came back with its values, in any order, the output is the whole frame.
    for name in output.columns.intersection(before.columns):
        if output[name].value_counts().to_dict() == before[name].value_counts().to_dict():
            return output
    output = output.reset_index(drop=True)
    return pd.concat([before.drop(columns=output.columns, errors="ignore"), output], axis=1)


def _with_columns(data: D, frame: "pd.DataFrame", label: str) -> D:
    """The data with the frame's columns as its features, for the training and the test rows."""
    roles, rows = data.contest.roles, data.every_row
    before = {name: kind for role, kind in LISTS.items() for name in getattr(roles, role)}
    output, kinds = type_features(frame, label, before)
    output = _in_row_order(output, rows, label)

    # These make the folds and the submission, which runs with and without the features share.
    fixed = {roles.id, roles.group, roles.time}
    if roles.series is not None:
        fixed |= {*roles.series, *data.contest.time_parts}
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


def _checked_frame(returned: object, rows: int, name: str) -> "pd.DataFrame":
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
