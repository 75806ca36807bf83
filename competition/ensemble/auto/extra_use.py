"""Whether extra rows help as rows, as features or not at all, as the default model's runs show."""

import logging
from collections.abc import Sequence

from competition.core.dataset import Dataset, ExtraUse
from competition.ensemble.auto.members import Members
from competition.runs.cross_validation import CrossValidation
from competition.tasks import TASKS
from features.splitters import Folds

log = logging.getLogger("podium")
USES: dict[ExtraUse | None, str] = {
    None: "do without them",
    "rows": "train on them",
    "features": "get target means from them",
}


def uses_to_try(data: Dataset, folds: Folds) -> list[ExtraUse | None]:
    """Empty if no fold can judge the extra rows. They are then used as rows, as the user asked."""
    if data.extra and data.extra.added.in_any_fold(folds).any():
        return list(USES)
    return [None, "rows"] if data.extra and data.extra.pseudo_share else []


def best_use(members: Members, trials: Sequence[CrossValidation]) -> ExtraUse | None:
    """That of the best trial, or "rows" unless that trial and another have finished."""
    metric = TASKS[members.contest.task].diagnostics.smooth_metric(members.metric)
    scores = {
        job.extra_use: metric.sign * metric.cv_score(run.validation, run.oof)
        for job in trials
        if (run := members.find(job)) and run.oof is not None
    }
    if len(scores) < 2 or "rows" not in scores:
        return "rows"
    best = max(scores, key=scores.__getitem__)
    log.info(
        "The extra rows were tried, and the other models %s. Their scores are not corrected for "
        "that choice.",
        USES[best],
    )
    return best
