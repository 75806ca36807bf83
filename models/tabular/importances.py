"""Which of a contest's columns matter."""

from collections import defaultdict
from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from features.context import Context
from features.tabular.numbers import sample
from models.tabular.gbdt import LightGBM
from models.tabular.inputs import DenseFeatures

MAX_FITTED_ROWS = 20_000
MAX_EXPLAINED_ROWS = 500


def importances(rows: pl.DataFrame, y: pl.Series, context: Context) -> dict[str, float]:
    """Each column's share of the mean absolute SHAP values of a quick LightGBM, largest first.

    A feature made from two columns counts half for each. Unused columns are left out.
    """
    # On its own training rows, a column with many values would get credit for their labels.
    explained = sample(np.arange(len(rows)), min(len(rows) // 5, MAX_EXPLAINED_ROWS))
    fitted = sample(np.setdiff1d(np.arange(len(rows)), explained), MAX_FITTED_ROWS)
    model = LightGBM(n_estimators=200, learning_rate=0.1, colsample_bytree=0.8, formulas=0)
    if not (len(explained) and model.fit(rows[fitted], y[fitted], context).has_signal):
        return {}
    rows = rows[explained]
    features = cast(DenseFeatures, model.features)
    matrix = features.transform(rows).matrix
    shap = np.hstack([booster.predict(matrix, pred_contrib=True) for booster in model.boosters])
    sizes = np.abs(shap).reshape(-1, matrix.shape[1] + 1).mean(axis=0)
    totals: dict[str, float] = defaultdict(float)
    for names, size in zip(features.sources(), sizes, strict=False):
        for name in names:
            totals[name] += size / len(names)
    if features.has_text:
        text, sources = features.text.transform(rows), features.text.block_sources
        blocks = list(zip(sources, text.blocks, strict=True))
        for names in dict.fromkeys(sources):
            # The margins from which the trees start, if every other text column were empty.
            alone = [block if source == names else 0 * block for source, block in blocks]
            margins = features.scores.margins(replace(text, blocks=alone))
            for name in names:
                totals[name] += np.abs(margins - margins.mean(axis=0)).mean() / len(names)
    ranked = sorted(totals.items(), key=lambda item: -item[1])
    return {name: float(size / sum(totals.values())) for name, size in ranked if size > 0}
