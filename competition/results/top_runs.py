"""A group's runs in order. Only the top ones are resampled, so hundreds cost no more than a few."""

from collections.abc import Sequence

import numpy as np

from competition.core.bootstrap import PairedBootstrap
from competition.results.groups import RunGroup
from models.predictions import Predictions

MAX_PAIRED = 30


class TopRuns:
    """`bootstrap` holds the first `paired` runs of `order`, and then any other predictions."""

    def __init__(self, group: RunGroup, others: Sequence[Predictions] = ()) -> None:
        scores = np.array([run.score for run in group.runs])
        # An undefined score sorts last.
        self.order: list[int] = np.argsort(-group.metric.sign * scores, kind="stable").tolist()
        self.scores, self.paired = scores[self.order], min(len(scores), MAX_PAIRED)
        oofs = [group.runs[i].read_oof() for i in self.order[: self.paired]]
        self.bootstrap = PairedBootstrap(group.metric, group.validation, [*oofs, *others])

    def adjusted_score(self) -> float:
        """The best score, corrected for picking the best of all the runs."""
        bias = self.bootstrap.selection_bias(self.paired, self.scores[self.paired :])
        return float(self.scores[0] - bias)
