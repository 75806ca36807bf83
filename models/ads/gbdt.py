"""The table model `lightgbm`, given stack's features."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from models.ads.encoder import EncodedAds
from models.ads.stack.model import Stack
from models.base import Context
from models.predictions import Predictions
from models.tabular.gbdt import LightGBM


@dataclass
class AdLightGBM(LightGBM):
    def fit(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> Self:  # type: ignore[override]
        self.encoder = Stack(columns=False).encoder(context)
        rows = self._extended(rows, self.encoder.fit_transform(rows, y.to_numpy()))
        numbers = dict.fromkeys([*context.roles.numbers, *self.encoder.names])
        roles = replace(context.roles, numbers=tuple(numbers))
        # Without unlabelled rows, no later ad can reach a count or a vocabulary. The shared
        # cache is of no use, since it holds these rows' encoding without the added features.
        context = replace(context, roles=roles, unlabelled=rows.clear())
        return super().fit(rows, y, context)

    def predict(self, rows: pl.DataFrame) -> Predictions:
        if len(rows):
            rows = self._extended(rows, self.encoder.transform(rows))
        return super().predict(rows)

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        return len(rows) / 3_000 + super().cost(rows, y, context)

    def _extended(self, rows: pl.DataFrame, encoded: EncodedAds) -> pl.DataFrame:
        return rows.with_columns(encoded.features[n].fill_nan(None) for n in self.encoder.names)
