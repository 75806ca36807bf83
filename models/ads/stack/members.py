"""The stack's members. Each gives log-odds, and can say how it does on rows that it has not met."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from models.ads.held_out import Splits
from models.ads.stack.inputs import Matrices
from models.base import Context
from models.boosting import deterministic_params, lightgbm
from models.predictions import Array

MOST_TREES, PATIENCE = 1500, 40


@dataclass
class Linear:
    """Logistic regression on the words, the seller and the facts' ramps."""

    C: float
    freedom: float  # the ramps' scale; the larger, the less they are regularised

    def try_out(self, inputs: Matrices, truth: Array, splits: Splits) -> Array:
        rows = self._rows(inputs)
        return np.concatenate(
            [
                self._fitted(rows[learnt], truth[learnt]).decision_function(rows[held])
                for learnt, held in splits
            ]
        )

    def fit(self, inputs: Matrices, truth: Array) -> None:
        self.model = self._fitted(self._rows(inputs), truth)

    def log_odds(self, inputs: Matrices) -> Array:
        return np.asarray(self.model.decision_function(self._rows(inputs)))

    def _rows(self, inputs: Matrices) -> sparse.csr_array:
        return sparse.hstack([inputs.words, self.freedom * inputs.ramps], "csr")

    def _fitted(self, rows: sparse.csr_array, truth: Array) -> LogisticRegression:
        return LogisticRegression(C=self.C, solver="newton-cg").fit(rows, truth)


@dataclass
class Trees:
    """LightGBM on the facts, with as many trees as do best on the rows held out."""

    context: Context
    shape: dict[str, Any]

    def try_out(self, inputs: Matrices, truth: Array, splits: Splits) -> Array:
        tried = lightgbm().cv(
            self._settings(truth),
            self._dataset(inputs, truth),
            MOST_TREES,
            folds=splits,
            callbacks=[lightgbm().early_stopping(PATIENCE, verbose=False)],
            return_cvbooster=True,
        )
        self.count = len(tried["valid binary_logloss-mean"])
        return np.concatenate(
            [
                self._apply(booster, inputs.table[held])
                for booster, (_, held) in zip(tried["cvbooster"].boosters, splits, strict=True)
            ]
        )

    def fit(self, inputs: Matrices, truth: Array) -> None:
        # All the rows bear a few more trees than a part of them.
        self.count = round(1.2 * self.count)
        self.booster = lightgbm().train(
            self._settings(truth), self._dataset(inputs, truth), self.count
        )

    def log_odds(self, inputs: Matrices) -> Array:
        return self._apply(self.booster, inputs.table)

    def _apply(self, booster: Any, table: Array) -> Array:
        threads = self.context.threads
        return np.asarray(
            booster.predict(table, num_iteration=self.count, raw_score=True, num_threads=threads)
        )

    def _dataset(self, inputs: Matrices, truth: Array) -> Any:
        width = inputs.table.shape[1]
        codes = list(range(width - inputs.categories, width))
        return lightgbm().Dataset(inputs.table, truth, categorical_feature=codes)

    def _settings(self, truth: Array) -> dict[str, Any]:
        return {
            **deterministic_params(self.context),
            "objective": "binary",
            "learning_rate": 0.05,
            "min_data_in_leaf": int(np.clip(len(truth) // 100, 5, 30)),
            "min_data_per_group": 10,
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "feature_pre_filter": False,
            **self.shape,
        }
