"""The stack's base models. Each gives log-odds, for new rows and out of fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from models.ads.stack.inputs import Matrices
from models.base import Context
from models.boosting import deterministic_params, lightgbm
from models.folds import Splits
from models.predictions import Array

MAX_TREES, PATIENCE = 1500, 40


@dataclass
class LinearMember:
    """Logistic regression on the seller, the date, the features' splines and perhaps the text."""

    C: float
    numeric_scale: float  # the larger, the less the splines are regularised
    text: bool

    def cross_val_predict(self, inputs: Matrices, y: Array, splits: Splits) -> Array:
        rows = self._rows(inputs)
        return np.concatenate(
            [
                self._fitted(rows[train_idx], y[train_idx]).decision_function(rows[valid_idx])
                for train_idx, valid_idx in splits
            ]
        )

    def fit(self, inputs: Matrices, y: Array) -> None:
        self.model = self._fitted(self._rows(inputs), y)

    def log_odds(self, inputs: Matrices) -> Array:
        return np.asarray(self.model.decision_function(self._rows(inputs)))

    def _rows(self, inputs: Matrices) -> sparse.csr_array:
        splines = self.numeric_scale * inputs.splines
        blocks = [inputs.effects, splines]
        if self.text:
            # A feature may mean one thing in a first ad, and another in a dealer's.
            masks = (inputs.returning, ~inputs.returning)
            blocks += [inputs.text, *(sparse.diags_array(1.0 * mask) @ splines for mask in masks)]
        return sparse.hstack(blocks, "csr")

    def _fitted(self, rows: sparse.csr_array, y: Array) -> LogisticRegression:
        # Weighting every row by C equals the parameter C, which scikit-learn 1.10 deprecates.
        weights = np.full(len(y), self.C)
        return LogisticRegression(solver="newton-cg", tol=3e-4).fit(rows, y, weights)


@dataclass
class TreeMember:
    """LightGBM on the features, with early stopping on the inner folds."""

    context: Context
    shape: dict[str, Any]

    def cross_val_predict(self, inputs: Matrices, y: Array, splits: Splits) -> Array:
        oof = lightgbm().cv(
            self._params(y),
            self._dataset(inputs, y),
            MAX_TREES,
            folds=splits,
            callbacks=[lightgbm().early_stopping(PATIENCE, verbose=False)],
            return_cvbooster=True,
        )
        self.count = len(oof["valid binary_logloss-mean"])
        return np.concatenate(
            [
                self._apply(booster, inputs.table[valid_idx])
                for booster, (_, valid_idx) in zip(oof["cvbooster"].boosters, splits, strict=True)
            ]
        )

    def fit(self, inputs: Matrices, y: Array) -> None:
        # The refit has more rows than any inner fold, so it can take a few more trees.
        self.count = round(1.2 * self.count)
        self.booster = lightgbm().train(self._params(y), self._dataset(inputs, y), self.count)

    def log_odds(self, inputs: Matrices) -> Array:
        return self._apply(self.booster, inputs.table)

    def _apply(self, booster: Any, table: Array) -> Array:
        threads = self.context.threads
        return np.asarray(
            booster.predict(table, num_iteration=self.count, raw_score=True, num_threads=threads)
        )

    def _dataset(self, inputs: Matrices, y: Array) -> Any:
        width = inputs.table.shape[1]
        codes = list(range(width - inputs.categories, width))
        return lightgbm().Dataset(inputs.table, y, categorical_feature=codes)

    def _params(self, y: Array) -> dict[str, Any]:
        return {
            **deterministic_params(self.context),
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
