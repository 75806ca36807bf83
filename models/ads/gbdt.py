"""The table model `lightgbm`, with the ads' features as further columns."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl
from numpy.typing import ArrayLike

from features.ads.encoder import AdEncoder
from features.context import Context, Frame, as_rows
from models.ads.base import binary_labels
from models.predictions import Predictions
from models.tabular.gbdt import LightGBM


@dataclass
class AdLightGBM(LightGBM):
    def fit(self, rows: Frame, y: ArrayLike, context: Context | None = None) -> Self:
        self.encoder, y = AdEncoder(), binary_labels(y, len(rows))
        numbers = self.encoder.fit_transform(rows, y, context).numbers()
        rows = as_rows(rows).with_columns(numbers)
        if context:  # without unlabelled rows, no later ad can reach a count or a vocabulary
            names = (*context.roles.numbers, *(column.name for column in numbers))
            roles = replace(context.roles, numbers=names)
            context = replace(context, roles=roles, unlabelled=rows.clear(), every_row=None)
        return super().fit(rows, y, context)

    def predict(self, rows: Frame) -> Predictions:
        numbers = self.encoder.transform(rows).numbers() if len(rows) else []
        return super().predict(as_rows(rows).with_columns(numbers))

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        return len(rows) / 3_000 + super().cost(rows, y, context)
