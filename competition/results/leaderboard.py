"""One group's runs, best first."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot

from competition.core.bootstrap import Estimate
from competition.core.figures import figure
from competition.results.finals import Finals, suggest_finals
from competition.results.groups import RunGroup, setting
from competition.results.top_runs import MAX_PAIRED, TopRuns
from competition.runs.run import Annotation, RunRef

MAX_SHOWN = 20


@dataclass(frozen=True)
class LeaderboardRow:
    run: RunRef
    name: str
    score: Estimate
    gap: Estimate | None  # to the best run, which has none
    paired: bool  # whether the gap has a paired test, as the top runs' have
    superseded: bool  # whether it is a blend whose place a later one has taken

    @property
    def public(self) -> float | None:
        return self.run.public

    @property
    def significance(self) -> str:
        if self.gap is None:
            return "best"
        if self.gap.significant:
            return "significant"
        return "not significant" if self.paired else "not tested"


@dataclass(frozen=True)
class Leaderboard:
    setting: str
    rows: list[LeaderboardRow]
    adjusted_score: float  # the top run's, corrected for picking the best
    references: dict[str, float]
    finals: Finals | None

    def top(self, count: int = MAX_SHOWN) -> dict[int, LeaderboardRow]:
        """The first rows by their places, without superseded blends."""
        current = [(place, row) for place, row in enumerate(self.rows, 1) if not row.superseded]
        return dict(current[:count])

    @property
    def notes(self) -> list[str]:
        notes = []
        if len(self.rows) > 1:
            notes.append(
                f"Best score, corrected for picking the best of {len(self.rows)} runs: "
                f"{figure(self.adjusted_score)}."
            )
        if len(self.rows) > 2:
            notes.append(
                "Significance is corrected for the number of runs, so it is stricter than in "
                "`podium compare`, which tests one pair."
            )
        if len(self.rows) > MAX_PAIRED:
            notes.append(
                f"Only the top {MAX_PAIRED} runs have a paired test. A later one's gap is called "
                "significant if it is so even unpaired."
            )
        if tuned := [one.name for one in self.rows if one.run.info.tuned_on]:
            notes.append(
                f"`podium auto` chose {len(tuned)} of these runs by their first folds, so their "
                "own scores may be a little high. A blend's score allows for that."
            )
        if self.references:
            figures = ", ".join(f"{name} {score}" for name, score in self.references.items())
            notes.append(f"Published figures, measured on other rows: {figures}.")
        if any(row.public is not None for row in self.rows):
            notes.append("Public scores are the host's, measured on other rows.")
        return notes + leak_notes([row.name for row in self.rows], [row.run for row in self.rows])


def leak_notes(names: list[str], runs: Sequence[RunRef]) -> list[str]:
    """The runs' leak warnings, which are repeated wherever their scores are shown."""
    pairs = zip(names, runs, strict=True)
    return [f"{name}: {doubt}" for name, run in pairs for doubt in run.doubts]


def rank(group: RunGroup) -> Leaderboard:
    top, count = TopRuns(group), len(group.runs)
    best, (low, high), rows = group.runs[top.order[0]], group.metric.bounds, []
    blends = [run for run in group.trusted if run.info.kind == "blend"]
    # The best is not named beforehand, so any pair could have been the one that is tested.
    pairs = count * (count - 1) // 2
    for place, at in enumerate(top.order):
        run, paired = group.runs[at], place < top.paired
        error, gap = run.info.scores["se"], None
        if place:
            unpaired = hypot(error, best.info.scores["se"])
            gap_error = top.bootstrap.paired_error(place, 0) if paired else unpaired
            gap = top.bootstrap.estimate(run.score - best.score, gap_error, pairs)
        score = top.bootstrap.estimate(run.score, error)
        score = Estimate(score.value, max(score.low, low), min(score.high, high))
        is_best = any(run is one for one in (best, *group.trusted[:1]))
        superseded = not is_best and _is_superseded(run, blends, group.metric.sign)
        rows.append(LeaderboardRow(run, group.names[at], score, gap, paired, superseded))
    close = [row.run.info.id for row in rows if row.significance == "not significant"]
    finals = suggest_finals(group, close)
    return Leaderboard(setting(group.info), rows, top.adjusted_score(), group.references, finals)


def _is_superseded(blend: RunRef, blends: Sequence[RunRef], sign: int) -> bool:
    """Whether a later blend is as good, or had its members to choose from by the same method."""
    info = blend.info
    if info.kind != "blend" or blend.annotation != Annotation():
        return False
    used = info.members_with_weight
    learnt = {"method": info.parameters["method"], "weights": None}
    return any(
        sign * other.score >= sign * blend.score
        or (learnt.items() <= other.info.parameters.items() and used <= set(other.info.members))
        for other in blends
        if other.info.created > info.created
    )
