"""Runs whose out-of-fold score is too good to be true.

A high score alone may come from a good feature. But a leak exists only for the labelled rows. So
we regress a run's predictions on those of a reference, podium's best own run, in each fold and on
the test rows. If the leak is noise on the test rows, the slope and the correlation fall there. If
it is absent, so is what the run adds to the reference, and the residual variance falls. A good
feature does neither.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from competition.core.contest import Contest
from competition.core.metrics import Metric, find_metric
from competition.runs.run import AnyRun, Run, RunInfo, RunRef
from competition.tasks import TASKS
from features.arrays import Array
from models.predictions import Predictions
from models.registry import models_for

BASELINES = ("popular", "random", "baseline")  # which any real model leaves far behind
NEAR_PERFECT = 0.98
# A gain is a share of the way from the reference's score to a perfect one. These are the largest
# that pass: if the test predictions differ from the folds', for an import, and with no test rows.
MAX_GAIN_SHIFTED, MAX_GAIN_IMPORTED, MAX_GAIN_UNTESTED = 1 / 10, 1 / 4, 3 / 4
# What is left of a statistic on the test rows, as a share of the folds', if it has fallen.
MIN_SLOPE, MIN_CORRELATION = 0.9, 0.9
# Some of the residual is noise, which a mean of fits removes. It is most of it if the gain is
# small, so the gain is added to the first share, up to the second.
MIN_RESIDUAL = 0.3, 0.8
# Two folds train on half of the rows each, so a fit on all rows may differ far more from theirs.
MIN_SHARES_WITH_TWO_FOLDS = [0.7, 0.7, 0.25]
STANDARD_ERRORS = 3
OTHER_FOLDS = "other_folds"  # among the parameters of an import that was not made on its folds


def by_user(info: RunInfo) -> bool:
    """Whether the user's code, or another tool, had a part in the run."""
    return bool(info.kind == "added" or info.features or info.user_code or ".py:" in info.model)


def is_reference(info: RunInfo) -> bool:
    return info.kind == "model" and info.model not in BASELINES and not by_user(info)


def marked(runs: Sequence[AnyRun], contest: Contest) -> list[AnyRun]:
    """The same runs, which share data and folds, with their leak warnings up to date."""
    metric = contest.find_metric(TASKS[contest.task].diagnostics.leak_metric)
    suspects = [run for run in runs if by_user(run.info) and run.info.task == contest.task]
    if metric.bounds[1] != 1 or not suspects:
        return list(runs)
    best = next(_references(runs, metric), None)
    # With no reference here, a warning from when the run was made stands.
    doubts = {
        run.info.id: _warnings(run, best, metric) or ([] if best else run.doubts)
        for run in suspects
    }
    # If podium's model is marked, the leak is in the features. If the user's is, it may not be.
    kit, doubted = models_for(contest.task), [run.info for run in suspects if doubts[run.info.id]]
    leaky = {info.trained_on.get("features") for info in doubted if info.model in kit}
    for info in (run.info for run in suspects if not doubts[run.info.id]):
        if info.features and info.trained_on.get("features") in leaky:
            doubts[info.id] = ["its features make another run too good to be out of fold."]
    runs = [r.with_scores(doubts=doubts[r.info.id]) if r.info.id in doubts else r for r in runs]
    return [with_members_doubts(run, runs) if run.info.kind == "blend" else run for run in runs]


def with_members_doubts(blend: AnyRun, runs: Sequence[RunRef]) -> AnyRun:
    """A blend is marked if a member that has weight is."""
    doubts = {run.info.id: run.doubts for run in runs}
    used = [member for member in blend.info.scores["members"] if member["weight"]]
    inherited = [f"{one['name']}: {line}" for one in used for line in doubts.get(one["run"], [])]
    return blend.with_scores(doubts=inherited or blend.doubts)


def find_leak_warnings(run: Run, others: Sequence[RunRef], contest: Contest) -> list[str]:
    """Reasons to doubt one run, given other runs on its data and folds."""
    features, kit = run.info.trained_on.get("features"), models_for(contest.task)
    alike = [one for one in others if features and one.info.trained_on.get("features") == features]
    alike = [one for one in alike if one.info.model in kit and one.is_intact()]
    references = [one for one in others if is_reference(one.info)]
    return marked([*references, *alike, run], contest)[-1].doubts


class _Reference:
    """The run that the others are held against. Its predictions are read once, if at all."""

    def __init__(self, run: RunRef, score: float) -> None:
        self.name, self.score, self._run = run.info.label, score, run

    @cached_property
    def run(self) -> Run:
        return self._run.read()


def _references(runs: Sequence[RunRef], metric: Metric) -> Iterator[_Reference]:
    """Best first."""
    own = [run for run in runs if is_reference(run.info)]
    readable = [run for run in own if _recorded(run, metric) is not None or run.is_intact()]
    scored = sorted(((run, _score(run, metric)) for run in readable), key=lambda pair: -pair[1])
    return (_Reference(run, score) for run, score in scored if run.is_intact())


def _score(run: RunRef, metric: Metric) -> float:
    if (score := _recorded(run, metric)) is not None:
        return score
    whole = run.read()
    return metric.cv_score(whole.validation, whole.read_oof())


def _recorded(run: RunRef, metric: Metric) -> float | None:
    """The score in a stored run's record, which spares reading its predictions."""
    info = run.info
    if isinstance(run, Run):
        return None
    if info.is_scored_by(metric):
        return run.score
    if metric.needs == "label" and (info.metric_source or find_metric(info.metric).tune):
        return None  # it is of labels that were chosen for another metric
    score: float | None = info.scores["metrics"].get(metric.name)
    return score


def _warnings(run: RunRef, reference: _Reference | None, metric: Metric) -> list[str]:
    score, reason = _score(run, metric), ""
    known = {reference.name: reference.score} if reference else {}
    if run.info.kind == "added" or not run.has_test:
        # The test predictions, if any, need not come from the same model. So the score decides.
        known |= run.info.references
        name = max(known, key=known.__getitem__, default=None)
        max_gain = MAX_GAIN_IMPORTED if run.info.kind == "added" else MAX_GAIN_UNTESTED
        if name is None and score >= NEAR_PERFECT:
            reason = "is nearly perfect"
        elif name is not None and _gain(score, known[name]) > max_gain:
            reason = f"is far above {name} ({known[name]:.4f})"
    if reference and not reason:
        name = reference.name
        gain = _gain(score, known[name])
        if gain > MAX_GAIN_SHIFTED and _shifts(run.read(), reference.run, gain):
            reason = f"is far above {name} ({known[name]:.4f}), and its test predictions are "
            reason += "unlike its folds'"
    warning = (
        f"{metric.name} {score:.4f} {reason}, so it may be too good to be out of fold. Check "
        "for a leak: no row's label may reach the model, or the features, that predicted it."
    )
    warnings = [warning] if reason else []
    if run.info.kind == "added" and OTHER_FOLDS in run.info.parameters:
        warnings.append(
            "it has no fold column, and predicts the earliest rows, which no forward fold does. "
            "So it may have learnt from later rows. Use the folds of `podium folds`."
        )
    return warnings


def _gain(score: float, known: float) -> float:
    return (score - known) / (1 - known) if score > known + 0.01 else 0.0


def _shifts(run: Run, reference: Run, gain: float) -> bool:
    """Whether any statistic of the regression is significantly lower on the test rows."""
    if run.oof is None or run.test is None or reference.oof is None or reference.test is None:
        return False
    fold = run.validation.fold
    rows = [np.flatnonzero(fold == i) for i in np.unique(fold)]
    by_fold = [_regression(run.oof.take(part), reference.oof.take(part)) for part in rows]
    in_folds, sampling = np.array(by_fold).transpose(1, 0, 2)
    in_test, test_sampling = _regression(run.test, reference.test)
    # Folds differ by their rows and by their fits. The test rows have a fit of their own too.
    between_folds = in_folds.var(axis=0, ddof=1) if len(rows) > 1 else 0
    fitting = np.maximum(between_folds - sampling.mean(axis=0), 0)
    error = np.sqrt(test_sampling + fitting + (sampling.mean(axis=0) + fitting) / len(rows))
    usual = in_folds.mean(axis=0)
    shares = [MIN_SLOPE, MIN_CORRELATION, min(MIN_RESIDUAL[0] + gain, MIN_RESIDUAL[1])]
    if len(rows) <= 2:
        shares = MIN_SHARES_WITH_TWO_FOLDS
    limits = [usual - STANDARD_ERRORS * error, usual * shares, in_folds.min(axis=0)]
    return bool(np.any(in_test < np.min(limits, axis=0)))


def _regression(y: Predictions, x: Predictions) -> tuple[Array, Array]:
    """The slope, the correlation and the residual variance, and their sampling variances."""
    xx, xy, yy = (a.covariance(b).astype(float) for a, b in ((x, x), (x, y), (y, y)))
    x_variance, y_variance = xx.mean() or 1.0, yy.mean() or 1.0
    scale = np.sqrt(x_variance * y_variance)
    slope, correlation = xy.mean() / x_variance, xy.mean() / scale
    residuals = yy - 2 * slope * xy + slope**2 * xx
    influences = [  # of each row, by the delta method
        (xy - slope * xx) / x_variance,
        xy / scale - correlation * (xx / x_variance + yy / y_variance) / 2,
        residuals,
    ]
    return np.array([slope, correlation, residuals.mean()]), np.var(influences, axis=1) / len(x)
