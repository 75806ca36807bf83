"""How large a problem is, as far as the time of a fit depends on it."""

from dataclasses import dataclass, replace

import polars as pl

from features.context import Context
from features.tabular.table import MAX_ADDED_CELLS

MANY_CLASSES = 20  # LightGBM grows a tree for each class in every round, so beyond this it is slow
MODE_OUTPUTS = 5  # common values, learnt as classes, take about as long as this many targets


@dataclass(frozen=True)
class Size:
    rows: int
    features: float  # a guess, without the terms of text
    outputs: int  # classes or targets; two classes need only one
    characters: int  # of text

    @classmethod
    def of(cls, rows: pl.DataFrame, context: Context) -> "Size":
        roles = context.roles
        dates = len(roles.dates) + (1 if roles.time else 0)
        features = len(roles.numbers) + 1.5 * len(roles.categories) + 6 * (dates + len(roles.text))
        outputs = MODE_OUTPUTS if context.loss == "mode" else len(roles.targets)
        if len(context.classes) > 2 and context.loss != "ordinal":
            outputs = len(context.classes)
        characters = sum(int(rows[name].str.len_bytes().sum()) for name in roles.text)
        return cls(len(rows), features, outputs, characters)

    def widened(self, subsets: int, digits: bool, shares: bool) -> "Size":
        """With the columns that these optional features add."""
        added = subsets, digits * min(3 * self.features, 80), shares * min(self.features**2, 100)
        room = MAX_ADDED_CELLS / max(self.rows, 1)
        return replace(self, features=self.features + sum(min(count, room) for count in added))

    @property
    def feature_seconds(self) -> float:
        """The CPU time that the dense features take."""
        return 0.05 + 2e-7 * self.rows * self.features + 1.2e-6 * min(self.characters, 15_000_000)
