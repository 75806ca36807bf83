"""All that differs by the kind of target. Another kind is one more module, and an entry here."""

from typing import Any, TypeAlias

from competition.tasks import base
from competition.tasks.binary import BINARY
from competition.tasks.multiclass import MULTICLASS
from competition.tasks.ranking import RANKING
from competition.tasks.regression import REGRESSION

__all__ = ["TASKS", "Task"]

Task: TypeAlias = base.Task[Any]  # of whichever kind of predictions
TASKS: dict[str, Task] = {
    "binary": BINARY,
    "multiclass": MULTICLASS,
    "regression": REGRESSION,
    "ranking": RANKING,
}
