"""What `auto` submits when the time is too short to cross-validate the default model."""

import logging
from dataclasses import replace

import numpy as np

from competition.ensemble.auto.members import Members
from competition.runs.cross_validation import CrossValidation
from competition.runs.leak_warnings import find_leak_warnings
from competition.runs.model_spec import make_spec
from competition.runs.run import Run
from competition.tasks import TASKS
from models.errors import InputError

log = logging.getLogger("podium")


def fallback(
    members: Members, default: CrossValidation, unfinished: list[CrossValidation]
) -> Run | None:
    """A partial run, or else the baseline. None if the complete members are the better choice."""
    baseline = TASKS[default.info.task].defaults.baseline_model
    best = next((run for run in members.ranked() if run.info.model != baseline), None)
    for job in [default] if best else [default, *unfinished]:
        run = job.partial_run(members.results.of(job))
        if run and not (best and _is_better(best, run, members)):
            done = len(run.info.scores.get("folds", []))
            log.warning(
                "The time was too short to cross-validate %s. The file is from that model alone, "
                "and %s. Give more --time, or call auto again to go on from here.",
                job.info.label,
                f"its score from {done} of {job.folds.count} folds" if done else "has no score",
            )
            return run.with_scores(partial={"folds": done, "of": job.folds.count})
    if best:
        return None
    if not unfinished:
        raise InputError("Every model failed, so there is nothing to submit. See the causes above.")
    log.warning(
        "The time was too short for any model, so this is only the baseline. Give more --time."
    )
    return replace(default, spec=make_spec(default.data.contest, baseline)).run_here()


def _is_better(complete: Run, partial: Run, members: Members) -> bool:
    """Whether, on the rows that both have scored, a complete run wins or shows up a leak."""
    if partial.rows is None or complete.rows is None or complete.oof is None:
        return False
    oof = complete.oof.take(np.flatnonzero(np.isin(complete.rows["row"], partial.rows["row"])))
    if find_leak_warnings(
        partial, [replace(complete, rows=partial.rows, oof=oof)], members.contest
    ):
        return True
    score = members.metric.cv_score(partial.validation, oof)
    return members.metric.sign * (score - partial.score) > 0
