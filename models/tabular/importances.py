"""Which of a contest's columns matter."""

from collections import defaultdict

import numpy as np
import polars as pl

from features.tabular.numbers import sample
from models.base import Context
from models.predictions import Array
from models.tabular.gbdt import LightGBM
from models.tabular.text_scores import TextScores

MAX_FITTED_ROWS = 20_000
MAX_EXPLAINED_ROWS = 500


def importances(rows: pl.DataFrame, y: pl.Series, context: Context) -> dict[str, float]:
    """Each column's share of the mean absolute SHAP values of a quick LightGBM, largest first.

    A feature made from two columns counts half for each. Unused columns are left out.
    """
    fitted = sample(np.arange(len(rows)), MAX_FITTED_ROWS)
    rows = rows[fitted]
    model = LightGBM(n_estimators=200, learning_rate=0.1, colsample_bytree=0.8, formulas=0)
    if not model.fit(rows, y[fitted], context).has_signal:
        return {}
    rows = rows[sample(np.arange(len(rows)), MAX_EXPLAINED_ROWS)]
    matrix = model.features.transform(rows).matrix
    shap = np.hstack([booster.predict(matrix, pred_contrib=True) for booster in model.boosters])
    sizes = np.abs(shap).reshape(-1, matrix.shape[1] + 1).mean(axis=0)
    totals: dict[str, float] = defaultdict(float)
    for names, size in zip(model.features.sources(), sizes, strict=False):
        for name in names:
            totals[name] += size / len(names)
    if text := model.features.text:
        for name in dict.fromkeys(text.inputs.term_sources()):
            margins = _margins_of(name, text, rows)
            # Two classes have one booster, which starts from the difference of their margins.
            margins = (
                np.diff(margins)
                if context.task != "regression" and margins.shape[1] == 2
                else margins
            )
            totals[name] += np.abs(margins - margins.mean(axis=0)).mean()
    ranked = sorted(totals.items(), key=lambda item: -item[1])
    return {name: float(size / sum(totals.values())) for name, size in ranked if size > 0}


def _margins_of(column: str, text: TextScores, rows: pl.DataFrame) -> Array:
    """The margins from which the trees start, if every other text column were empty."""
    blocks = zip(text.inputs.terms(rows), text.inputs.term_sources(), strict=True)
    scores = text.models.scores([block * (name == column) for block, name in blocks])
    return text.calibration.margins(scores)
