"""Runs whose out-of-fold score is too good to be true.

A high score alone may come from a good feature. But a leak exists only for the labelled rows, so
on the test rows a leaky run's predictions vary less than in its folds, or their covariance with
an honest run's changes. A good feature does neither.
"""

from collections.abc import Sequence

import numpy as np

from competition.core.contest import Contest
from competition.runs.run import Run, RunInfo
from competition.tasks import TASKS
from models.predictions import Array, Predictions

BASELINES = ("popular", "random", "baseline")  # which any real model leaves far behind
NEAR_PERFECT = 0.98
# A gain is a share of the way from the best known score to a perfect one. These are the largest
# that pass: if the test predictions differ from the folds', for an import, and with no test rows.
MAX_GAIN_SHIFTED, MAX_GAIN_IMPORTED, MAX_GAIN_UNTESTED = 1 / 10, 1 / 4, 3 / 4
# On the test rows, as multiples of the folds'. A fit on more rows is less noisy, so even an honest
# run's variance falls somewhat, and its covariance rises.
MIN_VARIANCE, MIN_COVARIANCE, MAX_COVARIANCE = 0.75, 0.85, 1.4


def marked(runs: Sequence[Run], contest: Contest) -> list[Run]:
    """The same runs, which share data and folds, with any warnings under `scores["doubts"]`."""
    doubts = _warnings([run for run in runs if run.info.kind != "blend"], contest)
    leaky = {run.info.trained_on.get("features") for run in runs if doubts.get(run.info.id)}
    for info in (run.info for run in runs if not doubts.get(run.info.id)):
        if info.features and info.trained_on.get("features") in leaky:
            doubts[info.id] = ["its features make another run too good to be out of fold."]
    for info in (run.info for run in runs if run.info.kind == "blend"):
        used = [member for member in info.scores["members"] if member["weight"]]
        inherited = [f"{m['name']}: {line}" for m in used for line in doubts.get(m["run"], [])]
        doubts[info.id] = inherited or info.scores.get("doubts", [])
    return [
        run.with_scores(doubts=doubts[run.info.id]) if run.info.id in doubts else run
        for run in runs
    ]


def find_leak_warnings(run: Run, others: Sequence[Run], contest: Contest) -> list[str]:
    """Reasons to doubt one run, given the contest's other runs."""
    setting = (run.info.data, run.info.folds)
    others = [other for other in others if other.info.id != run.info.id]
    comparable = [other for other in others if (other.info.data, other.info.folds) == setting]
    return list(marked([*comparable, run], contest)[-1].info.scores.get("doubts", []))


def by_user(info: RunInfo) -> bool:
    """Whether the user's code, or another tool, had a part in the run."""
    return bool(info.kind == "added" or info.features or info.user_code or ".py:" in info.model)


def _warnings(runs: Sequence[Run], contest: Contest) -> dict[str, list[str]]:
    """By id, for each of the user's runs."""
    metric = TASKS[contest.task].diagnostics.leak_metric(contest.find_metric())
    suspects = [run for run in runs if by_user(run.info) and run.info.task == contest.task]
    if metric is None or not suspects:
        return {}
    scores = {
        run.info.id: metric.cv_score(run.validation, run.oof) for run in runs if run.oof is not None
    }
    ranked = sorted(
        (run for run in runs if run.info.model not in BASELINES), key=lambda r: scores[r.info.id]
    )
    kit = [run for run in ranked if not by_user(run.info)]
    warnings = {}
    for run in suspects:
        score = scores[run.info.id]
        if run.info.kind == "added" or run.test is None:
            known = {other.info.label: scores[other.info.id] for other in kit}
            reason = _by_score(run, score, known | run.info.references)
        else:
            # Without a run of podium's own, the weakest is the least likely to leak.
            reference = kit[-1] if kit else next(iter(ranked), run)
            reason = _by_test_rows(run, score, reference, scores[reference.info.id])
        warning = (
            f"{metric.name} {score:.4f} {reason}, so it may be too good to be out of fold. Check "
            "for a leak: no row's label may reach the model, or the features, that predicted it."
        )
        warnings[run.info.id] = [warning] if reason else []
    return warnings


def _by_score(run: Run, score: float, known: dict[str, float]) -> str | None:
    """For a run whose test predictions are missing, or need not come from the same model."""
    if not known:
        return "is nearly perfect" if score >= NEAR_PERFECT else None
    best = max(known, key=known.__getitem__)
    limit = MAX_GAIN_IMPORTED if run.info.kind == "added" else MAX_GAIN_UNTESTED
    return f"is far above {best} ({known[best]:.4f})" if _gains(score, known[best], limit) else None


def _by_test_rows(run: Run, score: float, reference: Run, known: float) -> str | None:
    if reference is run or reference.test is None:
        in_folds, in_test = _moments(run, run)
        if score >= NEAR_PERFECT and in_test[0].mean() < in_folds[:, 0].min() / 2:
            return "is nearly perfect, and its test predictions vary far less than its folds'"
    elif _gains(score, known, MAX_GAIN_SHIFTED) and _shifts(run, reference):
        lead = f"is far above {reference.info.label} ({known:.4f})"
        return f"{lead}, and its test predictions are unlike its folds'"
    return None


def _gains(score: float, known: float, share: float) -> bool:
    return score > known + max(share * (1 - known), 0.01)


def _shifts(run: Run, reference: Run) -> bool:
    """Whether the test rows' variance or covariance is significantly outside the folds' range."""
    in_folds, in_test = _moments(run, reference)
    found, tiny = in_test.mean(axis=1), np.finfo(np.float32).tiny
    # Where the reference varies more or less on the test rows, an honest run may follow it.
    scaled = in_folds * found[2] / np.maximum(in_folds[:, 2:], tiny)
    expected = np.vstack([in_folds, scaled])
    residuals = in_test - np.outer(found, in_test[2] / max(found[2], tiny))
    margin = 3 * residuals.std(axis=1) / np.sqrt(in_test.shape[1])
    low, high = expected.min(axis=0), np.abs(expected).max(axis=0)
    return bool(
        found[0] < min(MIN_VARIANCE * low[0], low[0] - margin[0])
        or found[1] < min(MIN_COVARIANCE * low[1], low[1] - margin[1])
        or found[1] > max(MAX_COVARIANCE * high[1], high[1] + margin[1])
    )


def _moments(run: Run, reference: Run) -> tuple[Array, Array]:
    """The run's variance, the two runs' covariance, and the reference's variance.

    They come as folds by 3, and as 3 by test rows.
    """
    assert run.oof and run.test and reference.oof and reference.test

    def by_row(ours: Predictions, theirs: Predictions) -> Array:
        pairs = ((ours, ours), (ours, theirs), (theirs, theirs))
        return np.array([first.covariance(second) for first, second in pairs], dtype=float)

    fold = run.validation.fold
    folds = (np.flatnonzero(fold == at) for at in np.unique(fold))
    in_folds = [by_row(run.oof.take(at), reference.oof.take(at)).mean(axis=1) for at in folds]
    return np.array(in_folds), by_row(run.test, reference.test)
