"""What a contest's files show about its target, from which each task tells whether it is meant."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import polars as pl

from competition.readers.cells import BadCell
from competition.readers.columns import Column, Kind, as_labels, type_column
from competition.tasks.leaks import LeakScore, single_column_accuracy

NEGATIVE = r"no|not|non|none|neg(ative)?|false|absen(t|ce)|normal|benign|healthy|ham|control"
POSITIVE = r"yes|pos(itive)?|true|presen(t|ce)|satisfied"
# These only make a guess, on which no file or score depends.
OFTEN_NEGATIVE = rf"{NEGATIVE}|neg.*|neutral|stay.*"
OFTEN_POSITIVE = rf"{POSITIVE}|pos.*|success.*|approved|accepted|win|won|pass.*|good|high"
NEGATIONS = {"no", "not", "non"}
STEM = 5  # letters that `churn` and `Churned` share


class Suitability(IntEnum):
    """How well a task suits a target."""

    NONE = 0
    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3


@dataclass(frozen=True)
class TargetClues:
    columns: list[pl.Series]  # the target, or each target, as text
    sample: list[pl.Series]  # the sample submission's predicted columns, as text
    has_query: bool = False  # whether a column holds search queries
    declared_order: tuple[str, ...] = ()  # of an ordered Categorical
    classes: Sequence[str] = ()  # those that the user gave
    positive: str | None = None  # likewise

    @property
    def name(self) -> str:
        return self.columns[0].name

    @cached_property
    def values(self) -> pl.Series:
        """The first target's different values, the commonest first."""
        counts = self.columns[0].alias("value").drop_nulls().value_counts()
        return counts.sort("count", "value", descending=[True, False])["value"]

    @cached_property
    def numbers(self) -> pl.Series | None:
        """The same as numbers, if nearly all are numbers."""
        try:
            numbers = type_column(self.values, Column(self.name, "number", empty=True))
        except BadCell:
            return None
        words = self.values.str.contains(r"^\pL+$").sum()
        return numbers.drop_nulls() if numbers.count() and words <= len(numbers) / 10 else None

    @property
    def is_whole(self) -> bool:
        return self.numbers is not None and bool((self.numbers == self.numbers.floor()).all())

    @cached_property
    def is_yes_no(self) -> bool:
        """A few other words do not count: they are errors, which loading reports by line."""
        cells = self.columns[0].drop_nulls()
        if len(self.values) > 10 or as_labels(self.values).drop_nulls().n_unique() < 2:
            return False
        strange = self.values.filter(as_labels(self.values).is_null())
        few = cells.is_in(strange.implode()).sum() <= max(1, len(cells) / 100)
        return few and strange.cast(pl.Float64, strict=False).count() == 0

    @cached_property
    def is_one_hot(self) -> bool:
        codes = pl.DataFrame([as_labels(column).fill_null(2) for column in self.columns])
        return len(self.columns) > 1 and bool((codes.to_numpy().sum(axis=1) == 1).all())

    @cached_property
    def shown(self) -> pl.Series:
        """The different cells of the sample's one predicted column."""
        if len(self.sample) != 1:
            return pl.Series(dtype=pl.String)
        return self.sample[0].drop_nulls().unique(maintain_order=True)

    @property
    def shows_labels(self) -> bool:
        return len(self.shown) > 0 and bool(self.shown.is_in(self.values.implode()).all())

    @property
    def shows_fractions(self) -> bool:
        numbers = self.shown.cast(pl.Float64, strict=False)
        return bool((numbers != numbers.floor()).any())

    @property
    def shows_classes(self) -> bool:
        """Whether the sample has a column for each class."""
        return len(self.columns) == 1 and len(self.sample) > 1

    @cached_property
    def list_length(self) -> int:
        """The most labels in a row of the sample."""
        if self.shown.is_empty() or self.shows_labels:
            return 1
        return int(self.shown.str.count_matches(r"\S+").to_numpy().max())


class Detection:
    """How a task is inferred from the files. By default it must be named in contest.toml."""

    def suitability(self, target: TargetClues) -> Suitability:
        """Of the tasks that have the user's metric, the one that fits best is taken."""
        return Suitability.NONE

    def metric(self, target: TargetClues) -> str | None:
        """The metric that the sample submission's form suggests. None for the task's first."""
        return None

    def list_length(self, target: TargetClues) -> int:
        """The most labels in a row of the sample: the k of a MAP that names none."""
        return target.list_length

    def keys(self, target: TargetClues, metric: str) -> dict[str, str | list[str]]:
        """Keys of the task's own."""
        return {}

    def leak_score(self, column: pl.Series, target: pl.Series, kind: Kind) -> LeakScore:
        """How well one column predicts the target, which is text as in the file."""
        return single_column_accuracy(column, target)


def positive_label(target: TargetClues) -> str | None:
    """Of two labels, the one whose probability the host wants. None unless the files show it."""
    first, second = target.values
    if target.numbers is not None:
        return str(second if target.numbers[1] > target.numbers[0] else first)
    signs = zip(_evidence(target, first, second), _evidence(target, second, first), strict=True)
    favoured = {first if one else second for one, other in signs if one != other}
    return favoured.pop() if len(favoured) == 1 else None


def likely_positive_label(target: TargetClues) -> str:
    """A guess from weaker signs, or else the rarer label."""
    common, rare = target.values
    for_common = _evidence(target, common, rare, weak=True)
    for_rare = _evidence(target, rare, common, weak=True)
    return str(rare if for_rare >= for_common else common)


def _evidence(target: TargetClues, label: str, other: str, weak: bool = False) -> tuple[bool, ...]:
    """The signs that `label` is the positive one, the strongest first."""
    negative, positive = (OFTEN_NEGATIVE, OFTEN_POSITIVE) if weak else (NEGATIVE, POSITIVE)
    prefixes = "no[nt]?|un|in|dis" if weak else "no[nt]?"  # `unpaid` may well be the event
    words, column = _words(label), target.columns[0]
    header = _words(" ".join([target.name, *(column.name for column in target.sample[:1])]))
    cells = target.shown.cast(pl.Float64, strict=False)
    rate = cells[0] if len(cells) == 1 and target.shows_fractions else 0.5
    share = float((column == label).sum()) / len(column)
    negates = re.fullmatch(rf"({prefixes})[\W_]?{re.escape(other)}", label, re.I)
    is_named = bool(words) and {word[:STEM] for word in words} <= {word[:STEM] for word in header}
    return (
        not (negates or label.startswith("<") or any(re.fullmatch(negative, w) for w in words)),
        is_named and words & NEGATIONS == header & NEGATIONS,  # no_show does not name `Show`
        rate != 0.5 and abs(share - rate) < 0.02,  # a sample often holds the base rate
        any(re.fullmatch(positive, word) for word in words),
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))
