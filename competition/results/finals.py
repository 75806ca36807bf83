"""Two final submissions. The host keeps the better, so the second should err on other rows."""

from collections.abc import Callable
from dataclasses import dataclass

from competition.results.groups import RunGroup
from competition.results.top_runs import MAX_PAIRED
from competition.runs.leak_warnings import BASELINES

MAX_CANDIDATES = 10
SAME = 0.9999  # runs that are more similar are one submission


@dataclass(frozen=True)
class Finals:
    names: tuple[str, str]
    ids: tuple[str, str]
    similarity: float

    def __str__(self) -> str:
        return (
            f"Suggested final submissions: {self.names[0]}, the best locally, and {self.names[1]}, "
            f"the least like it of the next best (similarity {self.similarity:.3f})."
        )


def suggest_finals(group: RunGroup, are_close: Callable[[str, str], bool]) -> Finals | None:
    """`are_close` takes two runs' ids, and says whether their gap is not significant."""
    usable = [run for run in group.trusted if run.has_test]
    public = {run.info.id: run.public for run in usable if run.public is not None}
    if not public or len(usable) < 2:
        return None
    top_public = max(public, key=lambda id: group.metric.sign * public[id])
    runs = [r for i, r in enumerate(usable) if i < MAX_PAIRED or r.info.id == top_public]
    oofs = [run.read_oof() for run in runs]
    similarity = type(oofs[0]).similarity(oofs)[0]
    others = (i for i in range(1, len(runs)) if runs[i].info.model not in BASELINES)
    unlike = [i for i in others if similarity[i] < SAME]
    if not unlike:
        return None
    ids = [run.info.id for run in runs]
    strong = [i for i in unlike[:MAX_CANDIDATES] if are_close(ids[i], ids[0])] or unlike[:1]
    strong += [i for i in unlike if ids[i] == top_public]
    second = min(strong, key=lambda i: similarity[i])
    names = dict(zip((run.info.id for run in group.runs), group.names, strict=True))
    a, b = ids[0], ids[second]
    return Finals((names[a], names[b]), (a, b), float(similarity[second]))
