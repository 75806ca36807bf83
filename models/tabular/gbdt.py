"""Gradient-boosted trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, softmax

from models.base import Context
from models.boosting import deterministic_params, lightgbm
from models.params import param
from models.predictions import Array
from models.tabular.base import TabularModel, Training
from models.tabular.dense import DenseFeatures, DenseMatrix
from models.tabular.size import MANY_CLASSES, Size
from models.tabular.target import Classes

PROBE_RATE = 0.1  # the learning rate of the fits that find the number of trees
PROBE_ROWS = 2_000  # held-out rows that are enough to find it
LARGE = 100_000  # from here on, a second fit costs more than the held-out rows would add


@dataclass
class LightGBM(TabularModel):
    n_estimators: int = param(2000, "The most trees, for each class or target", ge=1)
    early_stopping_rounds: int = param(
        30, "Stop after so many trees without gain on held-out rows; 0 fits all n_estimators", ge=0
    )
    learning_rate: float = param(
        0.0, "Shrinkage of each tree; 0 chooses by the number of rows", ge=0, le=1
    )
    num_leaves: int = param(
        0,
        "Leaves in a tree; 0 chooses by the number of rows",
        ge=0,
        le=131072,
        search=(4, 128),
        log=True,
    )
    max_depth: int = param(-1, "The depth of a tree; -1 sets no limit", ge=-1)
    min_child_samples: int = param(15, "The fewest rows in a leaf", ge=1, search=(3, 100), log=True)
    subsample: float = param(0.8, "The share of rows for each tree", gt=0, le=1, search=(0.5, 1.0))
    colsample_bytree: float = param(
        0.5, "The share of features for each tree", gt=0, le=1, search=(0.15, 1.0)
    )
    reg_alpha: float = param(0.0, "L1 regularisation of leaf values", ge=0, search=(0.0, 2.0))
    reg_lambda: float = param(
        2.0, "L2 regularisation of leaf values", ge=0, search=(0.1, 50.0), log=True
    )
    max_bin: int = param(255, "Bins for each feature", ge=2, le=65535)
    extra_trees: bool = param(
        False, "Try one random threshold for each feature", search=(False, True)
    )
    pairs: int = param(24, "The most pairs of columns to target-encode", ge=0, search=(0, 40))
    formulas: int = param(
        6, "The most sums, differences, products and ratios", ge=0, search=(0, 12)
    )
    encode_numbers: bool = param(
        False, "Also target-encode numbers whose values recur", search=(False, True)
    )

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        size = Size.of(rows, context)
        steps = 60 if size.outputs > MANY_CLASSES else 14  # rounds times the rate, probes included
        trees = min(self.n_estimators, steps / self._rate(size.rows, size.outputs))
        trees = trees if self.early_stopping_rounds else self.n_estimators
        tree = 4e-4 + 8e-9 * size.rows * (size.features + 10) * (0.5 + self.colsample_bytree)
        tree *= 1 + self.num_leaves / 100 + 0.5 * self.encode_numbers
        return size.feature_seconds + trees * tree * (0.4 + 0.6 * size.outputs)

    def _fit(self, training: Training) -> bool:
        self.features = DenseFeatures(self.pairs, self.formulas, self.encode_numbers)
        dense = self.features.fit_transform(training)
        matrix = dense.matrix
        if not matrix.shape[1]:
            return False
        self.threads = training.context.threads
        # Target encodings are noisy, so fewer bins lose nothing and save time.
        plain = dense.codes.shape[1] + training.table.numbers.shape[1] + len(self.features.formulas)
        bins = [self.max_bin] * plain + [min(self.max_bin, 63)] * (matrix.shape[1] - plain)
        params = self._params(training) | {"max_bin_by_feature": bins}
        labels = [self.target.y] if isinstance(self.target, Classes) else self.target.y.T
        datasets = [
            lightgbm().Dataset(matrix, y, init_score=start, params=params).construct()
            for y, start in zip(labels, self._starts(dense), strict=True)
        ]
        del dense, matrix  # LightGBM has its own, far smaller copy
        self.boosters = [self._boost(data, params, training) for data in datasets]
        return True

    def _rate(self, rows: int, outputs: int) -> float:
        """Small steps give a little more, so they are taken where trees are cheap."""
        if outputs > MANY_CLASSES:
            return self.learning_rate or 0.2
        return self.learning_rate or float(np.interp(rows, [10_000, LARGE], [0.03, PROBE_RATE]))

    def _params(self, training: Training) -> dict[str, Any]:
        rows = len(training.rows)
        leaves = int(np.clip(np.sqrt(rows * min(1, 8 / self.target.width)) / 4, 6, 63))
        ours = ("n_estimators", "early_stopping_rounds", "pairs", "formulas", "encode_numbers")
        params = {name: value for name, value in self.parameters().items() if name not in ours} | {
            "learning_rate": self._rate(rows, self.target.width),
            "num_leaves": max(2, self.num_leaves or leaves),
            "min_child_samples": min(self.min_child_samples, max(1, rows // 8)),
            "subsample_freq": int(rows >= 20),
            "feature_pre_filter": False,
        }
        params |= deterministic_params(training.context)
        if not isinstance(self.target, Classes):
            if self.target.absolute:
                # A narrow Huber loss is nearly L1, and quicker, but its steps are short.
                rate = self.learning_rate or 2 * params["learning_rate"]
                return params | {
                    "objective": "huber",
                    "alpha": 0.1,
                    "metric": "l1",
                    "learning_rate": rate,
                }
            return params | {"objective": "l2"}
        if self.target.width == 2:
            return params | {"objective": "binary"}
        # A rare class has a tiny hessian, so an unbounded step would diverge.
        return params | {
            "objective": "multiclass",
            "num_class": self.target.width,
            "max_delta_step": 3,
        }

    def _starts(self, dense: DenseMatrix) -> list[Array]:
        """The margins from which each booster starts: the text's, or else a constant."""
        classes, margins = isinstance(self.target, Classes), dense.margins
        if margins is None:
            constant = np.log(self.target.constant) if classes else self.target.constant
            margins = np.tile(constant, (len(dense.values), 1))
        if not classes:
            return list(margins.T.copy())
        return [margins[:, 1] - margins[:, 0] if self.target.width == 2 else margins]

    def _boost(self, data: Any, params: dict[str, Any], training: Training) -> Any:
        """Find the number of trees with quick fits on inner folds, then fit all the rows."""
        holdouts = training.holdouts(PROBE_ROWS)
        if not self.early_stopping_rounds or not holdouts:
            trees = min(self.n_estimators, 100) if self.early_stopping_rounds else self.n_estimators
            return lightgbm().train(params, data, trees)
        # With many classes the loss creeps down for thousands of costly rounds.
        gain = 0.02 if self.target.width > MANY_CLASSES else 0.0
        stop = lightgbm().early_stopping(self.early_stopping_rounds, verbose=False, min_delta=gain)
        if len(training.rows) >= LARGE and not training.context.splitter.forward:
            train, valid = (data.subset(rows) for rows in training.small_holdout())
            return lightgbm().train(params, train, self.n_estimators, [valid], callbacks=[stop])
        speed = max(1.0, PROBE_RATE / self._rate(len(training.rows), self.target.width))
        probe = params | {"learning_rate": params["learning_rate"] * speed}
        rounds = int(np.ceil(self.n_estimators / speed))
        found = lightgbm().cv(
            probe, data, rounds, holdouts, callbacks=[stop], return_cvbooster=True
        )
        best = found["cvbooster"].best_iteration
        return lightgbm().train(params, data, min(self.n_estimators, round(1.2 * speed * best)))

    def _estimate(self, rows: pl.DataFrame) -> Array:
        dense = self.features.transform(rows)
        matrix = dense.matrix
        margins = np.column_stack(
            [
                start + booster.predict(matrix, raw_score=True, num_threads=self.threads)
                for booster, start in zip(self.boosters, self._starts(dense), strict=True)
            ]
        )
        if not isinstance(self.target, Classes):
            return margins
        proba: Array = (
            softmax(margins, axis=1) if self.target.width > 2 else expit(margins * [-1, 1])
        )
        return proba
