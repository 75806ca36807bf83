"""The labels of one fit as numbers, with their link function and their loss."""

from dataclasses import replace

import numpy as np

from features.arrays import Array
from features.context import Context
from models.tabular.targets.base import Target
from models.tabular.targets.classes import BinaryTarget, MulticlassTarget
from models.tabular.targets.labels import MultilabelTarget
from models.tabular.targets.modes import ModeTarget
from models.tabular.targets.numbers import OrdinalTarget, RegressionTarget

__all__ = ["Target", "make_target"]

MAX_CLASS_NUMBERS = 20  # on a frame alone, more whole numbers than this are a quantity


def make_target(labels: Array, context: Context, weights: Array | None = None) -> Target:
    """For the context's task. On a frame alone there is none, and the labels' type gives it."""
    if not context.task:
        labels, context = _infer_task(labels, context)
    if context.task == "regression":
        numeric = ModeTarget if context.loss == "mode" else RegressionTarget
        return numeric(labels, context, weights)
    if context.task == "binary":
        return BinaryTarget(labels, context, weights)
    if context.task == "multilabel":
        return MultilabelTarget(labels, context, weights)
    kind = OrdinalTarget if context.loss == "ordinal" else MulticlassTarget
    return kind(labels, context, weights)


def _infer_task(y: Array, context: Context) -> tuple[Array, Context]:
    if y.ndim == 2 and y.shape[1] > 1:
        first, *others = (f"y{i}" for i in range(y.shape[1]))
        roles = replace(context.roles, target=first, other_targets=tuple(others))
        return y, replace(context, roles=roles, task="regression")
    classes, codes = np.unique(y.ravel(), return_inverse=True)
    many = y.dtype.kind in "iu" and len(classes) > MAX_CLASS_NUMBERS
    if many or (y.dtype.kind == "f" and len(classes) != 2):
        return y, replace(context, task="regression")
    task = "binary" if len(classes) == 2 else "multiclass"
    return codes, replace(context, task=task, classes=tuple(map(str, classes)))
