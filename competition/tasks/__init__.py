"""All that differs by the kind of target. Another kind is one more module, and an entry here."""

from competition.tasks.base import Task
from competition.tasks.binary import Binary
from competition.tasks.multiclass import Multiclass
from competition.tasks.ranking import Ranking
from competition.tasks.regression import Regression

__all__ = ["TASKS", "Task"]

TASKS: dict[str, Task] = {
    "binary": Binary(),
    "multiclass": Multiclass(),
    "regression": Regression(),
    "ranking": Ranking(),
}
