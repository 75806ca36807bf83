"""One group's runs, best first."""

from dataclasses import dataclass

from competition.core.bootstrap import Estimate, PairedBootstrap
from competition.core.contest import Contest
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
    def verdict(self) -> str:
        if self.gap is None:
            return "best"
        return "beyond noise" if self.gap.beyond_noise else "within noise"


@dataclass(frozen=True)
class Leaderboard:
    setting: str
    standings: list[LeaderboardRow]
    worth: float  # of picking the top run, on rows that did not pick it
    references: dict[str, float]

    @property
    def notes(self) -> list[str]:
        notes, top = [], self.standings[0]
        if len(self.standings) > 1:
            notes.append(
                f"Choosing the top of these {len(self.standings)} runs is worth {self.worth:.4f} "
                f"on rows that did not choose it; its own score is {top.score.value:.4f}."
            )
        if self.references:
            figures = ", ".join(f"{name} {score}" for name, score in self.references.items())
            notes.append(f"Published figures, measured on other rows: {figures}.")
        if any(standing.public is not None for standing in self.standings):
            notes.append("Public scores are the host's, measured on other rows.")
        return notes + [line for one in self.standings for line in doubts(one.name, one.run)]


def doubts(name: str, run: Run) -> list[str]:
    """What `podium add` held against a run, to be repeated wherever its score is shown."""
    return [f"{name}: {doubt}" for doubt in run.info.scores.get("doubts", [])]


def rank(board: RunGroup, contest: Contest, store: Store) -> Leaderboard:
    resamples, count = PairedBootstrap(board.metric, board.rows, board.oofs), len(board.runs)
    order = sorted(range(count), key=lambda at: -resamples.sign * resamples.scores[at])
    fits = {info.id: info.fit for info in store.infos(contest.name)}
    public = {fits.get(t.get("run", "")): t["public"] for t in traces(store) if "public" in t}
    # The best is not named beforehand, so any pair could have been the one that is tested.
    pairs = count * (count - 1) // 2
    standings = [
        LeaderboardRow(
            board.runs[at],
            board.names[at],
            resamples.interval(at),
            None if at == order[0] else resamples.difference(at, order[0], pairs),
            public.get(board.runs[at].info.fit),
        )
        for at in order
    ]
    references = {} if board.info.demo else contest.references
    return Leaderboard(setting(board.info), standings, resamples.worth_of_best(order), references)
