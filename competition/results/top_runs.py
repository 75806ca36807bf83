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
        self.order = group.order
        # The runs that the first was picked from.
        self.rivals = sum(run.info.id not in group.removed for run in group.runs) or len(scores)
        self.scores, self.paired = scores[self.order], min(len(scores), MAX_PAIRED)
        oofs = [group.runs[i].read_oof() for i in self.order[: self.paired]]
        self.bootstrap = PairedBootstrap(group.metric, group.validation, [*oofs, *others])

    def adjusted_score(self) -> float:
        """The best score, corrected for picking the best of its rivals."""
        paired = min(self.paired, self.rivals)
        bias = self.bootstrap.selection_bias(paired, self.scores[paired : self.rivals])
        return float(self.scores[0] - bias)
