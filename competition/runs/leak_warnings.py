"""Predictions made elsewhere that are too good to be out of fold."""

from collections.abc import Sequence

from competition.core.contest import Contest
from competition.runs.run import RunInfo

NEAR_PERFECT = 0.98
LEAP = 1 / 4  # of the way from the best known score to a perfect one
BASELINES = ("popular", "random")  # which any real model leaves far behind


def too_good(info: RunInfo, others: Sequence[RunInfo], contest: Contest) -> list[str]:
    """Reasons to doubt a run, from its own score, the kit's runs and the published figures."""
    # AUC has one scale in every binary contest, which log loss and accuracy have not.
    name = "auc" if info.task == "binary" else info.metric

    def score(of: RunInfo) -> float:
        return float(of.scores["metrics"].get(name, of.scores["score"]))

    known = {
        other.label: score(other)
        for other in others
        if (other.kind, other.data, other.folds) == ("model", info.data, info.folds)
        and other.model not in BASELINES
    } | ({} if info.demo else contest.references)
    best = max(known, key=lambda label: known[label], default=None)
    if best is None:
        sign = "is nearly perfect" if score(info) >= NEAR_PERFECT else ""
    else:
        # Where the kit's own models are nearly perfect too, the contest is just easy.
        leap = max(LEAP * (1 - known[best]), 0.01)
        sign = f"is far above {best} ({known[best]:.4f})" * (score(info) > known[best] + leap)
    if not sign:
        return []
    return [
        f"{name} {score(info):.4f} {sign}, which may be too good to be out of fold. Check for a "
        "leak: no row's label may reach the model, or the features, that predicted it."
    ]
