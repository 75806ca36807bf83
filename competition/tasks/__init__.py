"""All that differs by the kind of target. Another kind is one more module, and an entry here."""

from typing import Any, TypeAlias

from competition.tasks import base
from competition.tasks.binary import BINARY
from competition.tasks.multiclass import MULTICLASS
from competition.tasks.multilabel import MULTILABEL
from competition.tasks.ranking import RANKING
from competition.tasks.recommendation import RECOMMENDATION
from competition.tasks.regression import REGRESSION

__all__ = ["TASKS", "Task"]

Task: TypeAlias = base.Task[Any]  # of whichever kind of predictions
# Of the tasks that suit a target equally well, the earlier one is taken.
TASKS: dict[str, Task] = {
    "binary": BINARY,
    "multiclass": MULTICLASS,
    "regression": REGRESSION,
    "multilabel": MULTILABEL,
    "ranking": RANKING,
    "recommendation": RECOMMENDATION,
}
