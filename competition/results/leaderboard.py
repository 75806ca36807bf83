"""One group's runs, best first."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot

from competition.core.bootstrap import Estimate
from competition.core.figures import figure
from competition.data.infer.features import listed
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
    removed: str | None  # a column that it used, and that has been removed since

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
    rivals: int  # how many runs it was picked from
    references: dict[str, float]
    finals: Finals | None

    def top(self, count: int = MAX_SHOWN) -> dict[int, LeaderboardRow]:
        """The first rows by their places, without superseded blends."""
        current = [(place, row) for place, row in enumerate(self.rows, 1) if not row.superseded]
        return dict(current[:count])

    @property
    def correction(self) -> list[str]:
        """A sentence on the adjusted score, if there was a choice of runs."""
        best = f"Best score, corrected for picking the best of {self.rivals} runs"
        return [f"{best}: {figure(self.adjusted_score)}."] if self.rivals > 1 else []

    @property
    def notes(self) -> list[str]:
        """On how to read the table."""
        notes = []
        if removed := sorted({row.removed for row in self.rows[self.rivals :] if row.removed}):
            notes.append(
                f"From place {self.rivals + 1} on, the runs used a column that has been removed "
                f"({listed(removed)}). It may have been a leak, so they are listed last."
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
        return notes

    @property
    def doubts(self) -> list[str]:
        return leak_notes([row.name for row in self.rows], [row.run for row in self.rows])


def leak_notes(names: list[str], runs: Sequence[RunRef]) -> list[str]:
    """The runs' leak warnings, which are repeated wherever their scores are shown."""
    pairs = zip(names, runs, strict=True)
    return [f"{name}: {doubt}" for name, run in pairs for doubt in run.doubts]


def rank(group: RunGroup) -> Leaderboard:
    top, count = TopRuns(group), len(group.runs)
    runs, (low, high), rows = [group.runs[at] for at in top.order], group.metric.bounds, []
    blends = [run for run in group.trusted if run.info.kind == "blend"]
    # The best is not named beforehand, so any pair could have been the one that is tested.
    pairs = count * (count - 1) // 2

    def gap_between(*places: int) -> Estimate:
        a, b = (runs[place] for place in places)
        unpaired = hypot(a.info.scores["se"], b.info.scores["se"])
        error = top.bootstrap.paired_error(*places) if max(places) < top.paired else unpaired
        return top.bootstrap.estimate(a.score - b.score, error, pairs)

    for place, (at, run) in enumerate(zip(top.order, runs, strict=True)):
        gap, paired = gap_between(place, 0) if place else None, place < top.paired
        score = top.bootstrap.estimate(run.score, run.info.scores["se"])
        score = Estimate(score.value, max(score.low, low), min(score.high, high))
        is_best = any(run is one for one in (runs[0], *group.trusted[:1]))
        superseded = not is_best and _is_superseded(run, blends, group.metric.sign)
        removed = group.removed.get(run.info.id)
        rows.append(LeaderboardRow(run, group.names[at], score, gap, paired, superseded, removed))
    places = {run.info.id: place for place, run in enumerate(runs)}
    finals = suggest_finals(
        group, lambda *ids: not gap_between(*map(places.__getitem__, ids)).significant
    )
    adjusted = top.adjusted_score()
    return Leaderboard(setting(group.info), rows, adjusted, top.rivals, group.references, finals)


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
