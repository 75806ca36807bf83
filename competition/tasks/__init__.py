"""What differs between kinds of contest. Another kind is one more module here."""

from competition.tasks.base import Task
from competition.tasks.binary import Binary
from competition.tasks.ranking import Ranking

TASKS: dict[str, Task] = {"ranking": Ranking(), "binary": Binary()}
