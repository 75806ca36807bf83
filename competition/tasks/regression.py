"""Contests that ask for a number, or for several."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.metrics import Metric, errors
from competition.core.metrics.formulas import of_values
from competition.core.submission_format import Cells, SubmissionFormat
from competition.readers.cells import refuse
from competition.readers.columns import Kind
from competition.tasks import diagnostics, estimators
from competition.tasks.base import FEATURE_KEYS, Defaults, Target, Task
from competition.tasks.custom_metrics import value_metric
from competition.tasks.detection import Detection, Suitability, TargetClues
from competition.tasks.diagnostics import Diagnostics
from competition.tasks.estimators import Estimator, Estimators, Labels, Rows
from competition.tasks.leaks import LeakScore, single_column_correlation
from competition.tasks.submissions import (
    Submissions,
    match_columns,
    sample_format,
    sample_or_default,
)
from features.context import Context
from features.roles import Roles
from models.errors import InputError
from models.predictions import Values

log = logging.getLogger("podium")
ERRORS = ("rmse", "rmsle", "mae", "medae", "mape", "smape", "rmspe")


class RegressionSubmissions(Submissions[Values]):
    def format(
        self, contest: Contest, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> SubmissionFormat:
        targets, sample = contest.roles.targets, sample_or_default(contest, sample)
        named = match_columns(sample.columns, targets) if len(targets) > 1 else []
        if len(targets) > 1 and not named:
            raise InputError(
                f"{contest.sample} has the columns {', '.join(sample.columns[:30])}, which do not "
                f"name each target: {', '.join(targets)}. Give them the same names."
            )
        format = sample_format(contest, sample, "values", named)
        minimum = 0 if contest.find_metric().loss == "squared-log" else None
        return replace(format, names=targets, minimum=minimum)

    def imported_format(
        self, table: pl.DataFrame, column: str, format: SubmissionFormat
    ) -> SubmissionFormat:
        named = match_columns(table.columns, format.names) or format.names
        return replace(format, columns=tuple(named) if len(named) > 1 else (column,), minimum=None)

    def baseline(self, y: pl.Series, rows: int, context: Context) -> Values:
        medians = np.median(y.to_numpy().reshape(len(y), -1), axis=0)
        return Values(np.tile(medians, (rows, 1)), context.roles.targets)

    def write(self, predictions: Values, format: SubmissionFormat) -> list[pl.Series]:
        values = np.clip(predictions.values, format.minimum, np.inf)
        return [pl.Series(column, dtype=pl.Float64).cast(pl.String) for column in values.T]

    def read(self, columns: Sequence[Cells], format: SubmissionFormat, y: pl.Series) -> Values:
        values = [cells.numbers("Write it with a decimal point, as in 12.5.") for cells in columns]
        if format.minimum is not None:
            for cells, parsed in zip(columns, values, strict=True):
                cells.refuse(parsed < format.minimum, "{} is negative, which the metric rules out.")
        return Values(np.column_stack(values), format.names)


class RegressionTarget(Target):
    kind = "number"
    several = True
    custom_metric_forms = ("value",)

    def parse(self, columns: pl.DataFrame, contest: Contest, classes: tuple[str, ...]) -> pl.Series:
        if contest.find_metric().loss == "squared-log":
            cause = f"is negative, which {contest.metric} rules out. Correct it, or the metric."
            for column in columns:
                refuse(column, column < 0, cause)
        if columns.width == 1:
            return columns.to_series()
        return pl.Series(columns.columns[0], columns.to_numpy(order="c"))

    def settle(
        self,
        contest: Contest,
        y: pl.Series,
        classes: tuple[str, ...],
        sample: pl.DataFrame | None,
        has_test: bool = True,
    ) -> Contest:
        zeros = y.to_numpy() == 0
        if contest.find_metric().skips_zeros and zeros.any():
            cause = f"{contest.metric} divides by the target"
            if zeros.all(axis=0).any():
                raise InputError(f"{cause}, which is 0 in every row. Choose another --metric.")
            log.info("%s, so its %d zeros are not scored.", cause, zeros.sum())
        return super().settle(contest, y, classes, sample, has_test)

    def complete_metric(
        self, contest: Contest, y: pl.Series, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> Metric:
        return value_metric(contest.find_metric(), contest.roles.targets)


class RegressionEstimators(Estimators):
    def target(self, y: pl.Series, context: Context) -> Labels:
        if not context.roles.other_targets:
            return y.to_pandas()
        return Values(y.to_numpy(), context.roles.targets).to_pandas()

    def adapt(self, estimator: Estimator, context: Context) -> Estimator:
        from sklearn.compose import TransformedTargetRegressor
        from sklearn.multioutput import MultiOutputRegressor

        if context.roles.other_targets:
            estimator = MultiOutputRegressor(estimator)
        if context.loss != "squared-log":
            return estimator
        return TransformedTargetRegressor(estimator, func=np.log1p, inverse_func=np.expm1)

    def predict(self, estimator: Estimator, rows: Rows, y: pl.Series, context: Context) -> Values:
        targets, returned = context.roles.targets, estimators.call(estimator, "predict", rows)
        if set(targets) <= set(getattr(returned, "columns", ())):
            returned = returned[list(targets)]
        values = estimators.numbers(returned, "predict").reshape(len(returned), -1)
        if values.shape[1] != len(targets):
            raise InputError(f"predict must return a column for each of: {', '.join(targets)}.")
        return Values(values, targets)


class RegressionDetection(Detection):
    def suitability(self, target: TargetClues) -> Suitability:
        return Suitability.NONE if target.numbers is None else Suitability.LIKELY

    def leak_score(self, column: pl.Series, target: pl.Series, kind: Kind) -> LeakScore:
        return single_column_correlation(column, target.cast(pl.Float64, strict=False))


class RegressionDiagnostics(Diagnostics[Values]):
    def smooth_metric(self, metric: Metric) -> Metric:
        if metric.name != "smape":
            return metric
        return replace(metric, formula=of_values(errors.smooth_smape), tune=None)

    def figures(
        self, data: Dataset, y: pl.Series, oofs: Mapping[str, Values], decided: Values
    ) -> list[diagnostics.Figure]:
        metric = data.contest.find_metric()
        scale = metric.scale.label if metric.scale else "{}"
        true, predicted = diagnostics.on_scale(y, decided, metric)
        return [
            diagnostics.residuals(scale.format(name), true[:, i], predicted[:, i])
            for i, name in enumerate(decided.columns[:4])
        ]


class RegressionDefaults(Defaults):
    portfolio = "models.forecast.portfolio:portfolio"

    def model(self, roles: Roles, classes: int = 0) -> str:
        return super().model(roles, classes) if roles.series is None else "forecast"


REGRESSION = Task(
    metrics=(*ERRORS, "r2", "pearson", "spearman", "gini"),
    secondary_metrics=("rmse", "mae", "r2"),
    submissions=RegressionSubmissions(),
    target=RegressionTarget(),
    estimators=RegressionEstimators(),
    detection=RegressionDetection(),
    diagnostics=RegressionDiagnostics(leak_metric="r2"),
    defaults=RegressionDefaults(),
    optional_keys=(*FEATURE_KEYS, "series", "frequency", "horizon"),
)
