"""How much of the time limit is left for fits, once the last steps have had their share."""

from dataclasses import dataclass
from statistics import median
from time import monotonic

from competition.ensemble.auto.members import Members
from competition.ensemble.shortlist import MAX_MEMBERS
from competition.ensemble.weighting import MAX_DENSE_SCORES, MAX_ROWS
from competition.runs.cross_validation import CrossValidation

WORKER_START_SECONDS = 2


@dataclass(frozen=True)
class Budget:
    deadline: float
    members: Members
    default: CrossValidation

    def for_search(self) -> float:
        return self.deadline - monotonic() - self._to_write() - self._to_blend()

    def for_portfolio(self) -> float:
        """Until the default model's run is complete, no time is kept for a blend."""
        if self.members.unfinished([self.default]):
            return self.deadline - monotonic() - self._to_write()
        return self.for_search()

    def with_grace(self) -> float:
        """The first fit may overrun by a worker's start-up, which `submission` does not pay."""
        members, default = self.members, self.default
        if members.unfinished([default]) and default.whole not in members.results.of(default):
            return self.for_portfolio() + WORKER_START_SECONDS
        return self.for_portfolio()

    def allows_blend(self) -> bool:
        return self.deadline - monotonic() >= self._to_blend() / 2

    @property
    def _width(self) -> int:
        return max(len(self.default.data.classes), 2)

    def _to_score(self) -> float:
        """For one run. Those that were scored show how quick the metric is."""
        estimate = len(self.default.data.train) * (1e-5 + 1e-7 * self._width)
        return median(self.members.scoring_seconds or [estimate])

    def _to_write(self) -> float:
        """For the file, and for scoring a last run or the baseline, and perhaps a partial run."""
        test = self.default.data.test
        seconds = 0.3 + (0 if test is None else len(test)) * (2e-6 + 3e-7 * self._width)
        is_partial = self.members.unfinished([self.default]) and not self.members.results.is_empty()
        return seconds + self._to_score() * (2 if is_partial else 1)

    def _to_blend(self) -> float:
        """For the members and one more: scoring, choosing each fold's weights, and mixing."""
        count = min(len(self.members.runs), MAX_MEMBERS) + 1
        scores = min(min(len(self.default.data.train), MAX_ROWS) * self._width, MAX_DENSE_SCORES)
        choosing = 6e-8 * scores * count * (self.default.folds.count + 1)
        mixing = 3e-8 * len(self.default.data.every_row) * self._width * count
        return self._to_score() * (2.5 + 0.3 * count) + choosing + mixing
