"""Contests that ask for the probability of a yes."""

import polars as pl

from competition.core.dataset import Dataset
from competition.tasks.base import Cells, Task
from models.predictions import Probabilities


class Binary(Task):
    target_kind = "label"
    secondary_metrics = ("auc", "accuracy", "precision", "recall", "f", "logloss")

    def write_cells(self, predictions: Probabilities, k: int) -> pl.Series:
        # Every digit is kept: rounding would tie the extreme values, which changes AUC.
        return pl.Series(predictions.values, dtype=pl.Float64).cast(pl.String)

    def read_cells(self, cells: Cells, k: int, known: pl.Series) -> Probabilities:
        values = cells.text.str.strip_chars().cast(pl.Float64, strict=False)
        cells.refuse(
            ~values.is_finite().fill_null(False),
            "{} is not a number. Give a probability with a decimal point, such as 0.25.",
        )
        cells.refuse(~values.is_between(0, 1), "{} is not a probability. Give a value from 0 to 1.")
        return Probabilities(values.to_numpy())

    def review(self, cells: Cells, predictions: Probabilities, data: Dataset) -> list[str]:
        distinct = set(predictions.values)
        if len(distinct) == 1 and len(predictions) > 1:
            return ["Every row has the same probability."]
        if (labels := data.layout.labels) and distinct - {0, 1}:
            return [f"There are probabilities, where a host expects {labels[0]} or {labels[1]}."]
        if distinct == {0, 1} and data.contest.metric != "accuracy":
            return [f"Every value is 0 or 1. Probabilities score better on {data.contest.metric}."]
        return []
