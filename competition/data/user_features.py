"""A user's own feature steps: functions without labels, and transformers with them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from competition.core.dataset import Dataset
from competition.core.user_code import UserCode, running
from competition.data.user_columns import checked_frame, is_whole_frame, with_columns
from competition.tasks import TASKS
from features.arrays import Array, Splits
from features.roles import ROW

if TYPE_CHECKING:
    import pandas as pd

MIN_REPEATS = 10  # rows that repeat a level within an inner fold; fewer may agree by chance


def with_features(data: Dataset, features: object = None) -> Dataset:
    """`features` is a step or a list of them, None for the contest's own, or "" for none.

    Functions run now, once. From the first transformer on, the steps wait for `in_fold`.
    """
    given = data.contest.features if features is None else features
    listed = given if isinstance(given, list | tuple) else [given]
    steps = [UserCode.find(one, "features") for one in listed if one not in (None, "", "none")]
    if not steps:
        return data
    files = (*data.files, *(file for step in steps for file in step.files))
    data = replace(data, base=data, files=files, features=", ".join(step.label for step in steps))
    while steps and not _is_transformer(steps[0]):
        data = _call(data, steps.pop(0))
    if not steps:
        return data
    # A transformer may read any file, so runs are told apart by what it gives on one split.
    strata = TASKS[data.contest.task].target.strata(data.labels)
    splits = data.context().partition(data.train, strata)
    training = np.zeros(len(data.train), bool)
    training[splits[-1][0] if splits else slice(None)] = True
    trial = _run(data, steps, training, splits=None)
    return replace(data, fold_steps=tuple(steps), fold_steps_output=trial.content)


def in_fold(data: Dataset, training: Array | None, split: str | None) -> Dataset:
    """The data with the features that are learnt from the labels of these training rows."""
    if not data.fold_steps:
        return data
    mask = np.ones(len(data.train), bool) if training is None else training

    def run() -> Dataset:
        strata = TASKS[data.contest.task].target.strata(data.labels.filter(mask))
        splits = data.context(split=split).partition(data.train.filter(mask), strata)
        after = _run(data, data.fold_steps, mask, splits)
        return replace(after, target_encodings=_target_encodings(data, after, mask, splits))

    return data.cache.get((data.content, data.cache.digest(mask), data.splitter(split).name), run)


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


def _call(data: Dataset, step: UserCode) -> Dataset:
    rows, count = data.every_row.drop(ROW).to_pandas(), len(data.every_row)
    with running(step.label):
        returned = step.load()(rows)
    return with_columns(data, checked_frame(returned, count, step.label), step.label)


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
    return with_columns(data, pd.concat(parts).sort_index()[parts[0].columns], step.label)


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
        transformer.fit(rows[fit].to_pandas(), y)
        returned = transformer.transform(rows[asked].to_pandas())
        if isinstance(returned, np.ndarray | pd.Series):
            returned = pd.DataFrame(returned).infer_objects().add_prefix(f"{step.name} ")
    output, before = checked_frame(returned, len(asked), step.label), rows[asked].to_pandas()
    if is_whole_frame(output, before):
        return output
    output = output.reset_index(drop=True)
    return pd.concat([before.drop(columns=output.columns, errors="ignore"), output], axis=1)
