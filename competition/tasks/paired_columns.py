"""A sample that asks for a label and its probability, side by side."""

import re
import shlex
from collections.abc import Sequence

import polars as pl

from competition.core.contest import Contest
from competition.readers.columns import as_labels
from competition.readers.header import name_key
from competition.tasks.labels import label_codes
from models.errors import InputError, unknown

F1 = r"f_?1|f_?score"
LABEL = rf"{F1}|label|class|acc|binary|hard"
PROBABILITY = r"prob|auc|roc|loss|conf|likel|(?<!f1)(?<!f1_)(?<!f)(?<!f_)score"


def probability_and_label(
    contest: Contest, first: pl.Series, second: pl.Series, classes: Sequence[str]
) -> tuple[str, str]:
    """Which of the sample's two predicted columns is which: by their cells, or else their names."""
    if contest.probability:
        for probability, label in ((first, second), (second, first)):
            if name_key(probability.name) == name_key(contest.probability):
                return probability.name, label.name
        raise unknown("probability column", contest.probability, [first.name, second.name])
    for one, other in zip(*(_signs(c, contest, classes) for c in (first, second)), strict=True):
        if one != other:
            probability, label = (first, second) if one > other else (second, first)
            if not _has_fractions(label):
                return probability.name, label.name
    raise InputError(
        f"{contest.sample} has the columns {first.name} and {second.name}, and does not show which "
        "is the label and which its probability. Name the probability's column: "
        f"{' or '.join(f'--probability {shlex.quote(cells.name)}' for cells in (first, second))}. "
        f"If each column is for one class, name them after the classes: {', '.join(classes)}."
    )


def label_metric(contest: Contest, column: str) -> str:
    """The metric that the label is chosen for."""
    if contest.find_metric().needs == "label":
        return contest.metric
    return "f1" if re.search(F1, name_key(column)) else "accuracy"


def _signs(cells: pl.Series, contest: Contest, classes: Sequence[str]) -> tuple[int, ...]:
    """Above 0 for a probability and below for a label, the strongest first."""
    shown, name = cells.str.strip_chars().unique(), name_key(cells.name)
    is_label = (label_codes(shown, classes) >= 0) | as_labels(shown).is_not_null().to_numpy()
    worded = shown.cast(pl.Float64, strict=False).has_nulls() and is_label.all()
    own = name.replace(name_key(contest.roles.target), "", 1)  # the target may be called `label`
    return (
        _has_fractions(cells) - bool(worded),
        bool(re.search(PROBABILITY, own)) * 2 - bool(re.search(LABEL, own)),
    )


def _has_fractions(cells: pl.Series) -> bool:
    return cells.str.strip_chars().cast(pl.Float64, strict=False).is_between(0, 1, "none").any()
