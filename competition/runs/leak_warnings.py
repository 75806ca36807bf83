"""Predictions made elsewhere that are too good to be out of fold."""

from collections.abc import Sequence

from competition.core.contest import Contest
from competition.runs.run import Run
from competition.tasks import TASKS

NEAR_PERFECT = 0.98
MAX_GAIN = 1 / 4  # of the way from the best known score to a perfect one
BASELINES = ("popular", "random", "baseline")  # which any real model leaves far behind


def find_leak_warnings(run: Run, others: Sequence[Run], contest: Contest) -> list[str]:
    """Reasons to doubt a run, from its own score, the kit's runs and the published figures."""
    info, metric = run.info, TASKS[contest.task].leak_metric(contest.find_metric())
    if metric is None:
        return []
    known = {
        other.info.label: metric.cv_score(other.validation, other.oof)
        for other in others
        if (other.info.kind, other.info.data, other.info.folds) == ("model", info.data, info.folds)
        and other.info.model not in BASELINES
        and other.oof is not None
    } | info.references
    assert run.oof is not None
    score = metric.cv_score(run.validation, run.oof)
    best = max(known, key=lambda label: known[label], default=None)
    if best is None:
        sign = "is nearly perfect" if score >= NEAR_PERFECT else ""
    else:
        # Where the kit's own models are nearly perfect too, the contest is just easy.
        limit = known[best] + max(MAX_GAIN * (1 - known[best]), 0.01)
        sign = f"is far above {best} ({known[best]:.4f})" * (score > limit)
    if not sign:
        return []
    return [
        f"{metric.name} {score:.4f} {sign}, which may be too good to be out of fold. Check for a "
        "leak: no row's label may reach the model, or the features, that predicted it."
    ]
