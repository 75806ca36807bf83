"""The stack's base models. Each gives log-odds, out of fold and for new rows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from features.arrays import Array, Splits
from features.context import Context
from models.ads.stack.inputs import Matrices
from models.boosting import deterministic_params, fit_booster, lightgbm

MAX_TREES, PATIENCE = 1500, 40


@dataclass
class LinearMember:
    """Logistic regression on the seller, the date, the features' splines and perhaps the text."""

    C: float
    numeric_scale: float  # the larger, the less the splines are regularised
    text: bool

    def fit(self, inputs: Matrices, y: Array, splits: Splits) -> list[Array]:
        """Returns the log-odds of each split's validation rows."""
        x = self._matrix(inputs)
        self.model = self._fit(x, y)
        return [
            self._fit(x[train], y[train]).decision_function(x[valid]) for train, valid in splits
        ]

    def log_odds(self, inputs: Matrices) -> Array:
        return np.asarray(self.model.decision_function(self._matrix(inputs)))

    def _matrix(self, inputs: Matrices) -> sparse.csr_array:
        splines = self.numeric_scale * inputs.splines
        blocks = [inputs.effects, splines]
        if self.text:
            # A feature may mean one thing in a first ad, and another in a dealer's.
            masks = (inputs.encoded.returning, ~inputs.encoded.returning)
            selectors = (sparse.diags_array(mask.astype(np.float32)) for mask in masks)
            blocks += [inputs.text, *(selector @ splines for selector in selectors)]
        return sparse.hstack(blocks, "csr", dtype=np.float32)

    def _fit(self, x: sparse.csr_array, y: Array) -> LogisticRegression:
        # Weighting every row by C equals the parameter C, which scikit-learn 1.10 deprecates.
        weights = np.full(len(y), self.C)
        return LogisticRegression(solver="newton-cg", tol=3e-4).fit(x, y, weights)


@dataclass
class TreeMember:
    """LightGBM on the features, with early stopping on the inner folds."""

    context: Context
    shape: dict[str, float]

    def fit(self, inputs: Matrices, y: Array, splits: Splits) -> list[Array]:
        """Returns the log-odds of each split's validation rows."""
        params = deterministic_params(self.context) | {
            "objective": "binary",
            "learning_rate": 0.05,
            "min_data_in_leaf": int(np.clip(len(y) // 100, 5, 30)),
            "min_data_per_group": 10,
            "max_bin": 63,
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "feature_pre_filter": False,
            **self.shape,
        }
        table = self._matrix(inputs)
        codes = list(range(inputs.table.numbers.shape[1], table.shape[1]))
        data = lightgbm().Dataset(table, y, categorical_feature=codes)
        self.booster, of_folds = fit_booster(params, data, MAX_TREES, splits, patience=PATIENCE)
        return [
            np.asarray(booster.predict(table[valid], raw_score=True, num_threads=1))
            for booster, (_, valid) in zip(of_folds, splits, strict=True)
        ]

    def log_odds(self, inputs: Matrices) -> Array:
        table, threads = self._matrix(inputs), self.context.threads
        return np.asarray(self.booster.predict(table, raw_score=True, num_threads=threads))

    def _matrix(self, inputs: Matrices) -> Array:
        return np.hstack([inputs.table.numbers, inputs.table.codes], dtype=np.float32)
