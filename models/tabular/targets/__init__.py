"""The labels of one fit as numbers, with their link function and their loss."""

import polars as pl

from features.context import Context
from models.tabular.targets.base import Target
from models.tabular.targets.classes import BinaryTarget, MulticlassTarget
from models.tabular.targets.numbers import OrdinalTarget, RegressionTarget

__all__ = ["Target", "make_target", "target_type"]

TARGETS: dict[str, type[Target]] = {
    "binary": BinaryTarget,
    "multiclass": MulticlassTarget,
    "regression": RegressionTarget,
}


def target_type(context: Context) -> type[Target]:
    ordinal = (context.task, context.loss) == ("multiclass", "ordinal")
    return OrdinalTarget if ordinal else TARGETS[context.task]


def make_target(y: pl.Series, context: Context) -> Target:
    return target_type(context)(y.to_numpy(), context)
