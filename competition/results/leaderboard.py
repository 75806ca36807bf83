"""One group's runs, best first."""

from dataclasses import dataclass

import numpy as np

from competition.core.bootstrap import Estimate, PairedBootstrap
from competition.core.contest import Contest
from competition.core.figures import figure
from competition.results.groups import RunGroup, setting
from competition.runs.provenance import traces
from competition.runs.run import Run
from competition.runs.store import Store


@dataclass(frozen=True)
class LeaderboardRow:
    run: Run
    name: str
    score: Estimate
    gap: Estimate | None  # to the best run, which has none
    public: float | None  # the host's score of a submission made from the run

    @property
    def significance(self) -> str:
        if self.gap is None:
            return "best"
        return "significant" if self.gap.significant else "not significant"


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


def leak_notes(names: list[str], runs: list[Run]) -> list[str]:
    """The runs' leak warnings, which are repeated wherever their scores are shown."""
    pairs = zip(names, runs, strict=True)
    return [f"{name}: {doubt}" for name, run in pairs for doubt in run.doubts]


def rank(group: RunGroup, contest: Contest, store: Store) -> Leaderboard:
    bootstrap, count = PairedBootstrap(group.metric, group.validation, group.oofs), len(group.runs)
    # An undefined score sorts last.
    order = np.argsort(-group.metric.sign * bootstrap.scores, kind="stable").tolist()
    fits = {info.id: info.fit for info in store.infos(contest.name)}
    public = {fits.get(t.get("run", "")): t["public"] for t in traces(store) if "public" in t}
    # The best is not named beforehand, so any pair could have been the one that is tested.
    pairs = count * (count - 1) // 2
    rows = [
        LeaderboardRow(
            group.runs[i],
            group.names[i],
            bootstrap.interval(i),
            None if i == order[0] else bootstrap.difference(i, order[0], pairs),
            public.get(group.runs[i].info.fit),
        )
        for i in order
    ]
    adjusted = bootstrap.selection_adjusted_score(order)
    return Leaderboard(setting(group.info), rows, adjusted, group.references)
