"""One group's runs, best first."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot

from competition.core.bootstrap import Estimate
from competition.core.contest import Contest
from competition.core.figures import figure
from competition.results.groups import RunGroup, setting
from competition.results.top_runs import MAX_PAIRED, TopRuns
from competition.runs.provenance import traces
from competition.runs.run import RunRef
from competition.runs.store import Store


@dataclass(frozen=True)
class LeaderboardRow:
    run: RunRef
    name: str
    score: Estimate
    gap: Estimate | None  # to the best run, which has none
    public: float | None  # the host's score of a submission made from the run
    paired: bool  # whether the gap has a paired test, as the top runs' have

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


def rank(group: RunGroup, contest: Contest, store: Store) -> Leaderboard:
    top, count, public = TopRuns(group), len(group.runs), _public_scores(store, contest)
    best, (low, high), rows = group.runs[top.order[0]], group.metric.bounds, []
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
        hosts = public.get(run.info.fit) if public else None
        rows.append(LeaderboardRow(run, group.names[at], score, gap, hosts, paired))
    return Leaderboard(setting(group.info), rows, top.adjusted_score(), group.references)


def _public_scores(store: Store, contest: Contest) -> dict[str, float]:
    """By `fit`, which a run shares with any other that has its test predictions."""
    by_id = {one.get("run"): one["public"] for one in traces(store) if "public" in one}
    infos = store.infos(contest.name) if by_id else []
    return {info.fit: by_id[info.id] for info in infos if info.id in by_id}
