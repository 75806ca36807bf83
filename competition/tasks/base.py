"""A kind of contest, put together from a few parts."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from competition.core.dataset import Dataset
from competition.tasks.detection import Detection
from competition.tasks.diagnostics import Diagnostics
from competition.tasks.estimators import Estimators
from competition.tasks.submissions import Submissions
from competition.tasks.target import Target
from features.roles import Roles
from models.predictions import Predictions
from models.tabular.portfolio import default_model

P = TypeVar("P", bound=Predictions)
FEATURE_KEYS = ("text", "numbers", "categories", "dates")
PROSE_BYTES = 50  # in a row


class Defaults:
    """The models and the split where the user names none. These suit a table."""

    portfolio = "models.tabular.portfolio:portfolio"  # what `auto` tries
    baseline_model = "baseline"

    def model(self, roles: Roles, classes: int = 0) -> str:
        return default_model(roles, classes)

    def bagging(self, data: Dataset) -> bool:
        """True: average the fold models. False: refit on all rows, which suits long text."""
        lengths = (data.train[name].str.len_bytes().sum() for name in data.contest.roles.text)
        return sum(lengths) < PROSE_BYTES * len(data.train)

    def split(self, roles: Roles) -> str:
        return "time" if roles.time else "random"


@dataclass(frozen=True)
class Task(Generic[P]):
    """P is the kind of predictions that its models make."""

    metrics: tuple[str, ...]  # the default first; "map@k" stands for any k
    target: Target
    submissions: Submissions[P]
    estimators: Estimators
    detection: Detection = field(default_factory=Detection)
    diagnostics: Diagnostics[P] = field(default_factory=Diagnostics)
    defaults: Defaults = field(default_factory=Defaults)
    secondary_metrics: tuple[str, ...] = ()  # shown beside the contest's own
    required_keys: tuple[str, ...] = ("target",)  # of contest.toml
    optional_keys: tuple[str, ...] = FEATURE_KEYS
