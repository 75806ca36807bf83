"""Gradient-boosted trees."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from features.arrays import Array
from features.context import Context
from features.tabular.numbers import MAX_SAMPLE
from models.boosting import deterministic_params, fit_booster, lightgbm, raw_scores
from models.params import param
from models.tabular.base import (
    TabularModel,
    digits_param,
    embeddings_param,
    encode_numbers_param,
    formulas_param,
    pairs_param,
    shares_param,
    subsets_param,
)
from models.tabular.inputs import OF_FEATURES, DenseFeatures, DenseMatrix
from models.tabular.size import MANY_CLASSES, Size
from models.tabular.training import Training

if TYPE_CHECKING:
    from lightgbm import Booster, Dataset

PROBE_RATE = 0.2  # the learning rate of the fits that find the number of trees
RATES = {10_000: 0.03, 100_000: 0.1, 500_000: 0.2}  # by the number of rows
PROBE_ROWS = 2_000  # held-out rows that are enough to find it
MAX_WORK = 2e9  # trees times cells, beyond which small steps cost more than they give
LARGE = 100_000  # from here on, a second fit costs more than the held-out rows would add
WIDE, MIN_BINS = 100, 31  # beyond so many features, trying every bin takes most of the time
OURS = "n_estimators", "early_stopping_rounds", *OF_FEATURES  # not passed on to LightGBM


@dataclass
class LightGBM(TabularModel[DenseMatrix]):
    """Gradient-boosted trees, which stop early on inner folds.

    Its parameters are declared below, and `podium models` lists them.

    Example:
        >>> rows = pl.DataFrame({"size": np.arange(200) % 20, "plan": ["a", "b"] * 100})
        >>> model = LightGBM(num_leaves=4).fit(rows, y=rows["size"] > 9)
        >>> model.predict(rows[[0, 19]]).most_likely().tolist()
        [0, 1]
    """

    n_estimators: int = param(2000, "The most trees, for each class or target", ge=1)
    early_stopping_rounds: int = param(
        20, "Stop after so many trees without gain on held-out rows; 0 fits all n_estimators", ge=0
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
        0.5, "The share of features for each tree", gt=0, le=1, search=(0.1, 1.0), log=True
    )
    reg_alpha: float = param(0.0, "L1 regularisation of leaf values", ge=0, search=(0.0, 2.0))
    reg_lambda: float = param(
        2.0, "L2 regularisation of leaf values", ge=0, search=(0.1, 50.0), log=True
    )
    max_bin: int = param(
        255, "Bins for each feature; fewer if wide", ge=2, le=65535, search=(63, 1023), log=True
    )
    extra_trees: bool = param(
        False, "Try one random threshold for each feature", search=(False, True)
    )
    pairs: int = pairs_param()
    formulas: int = formulas_param()
    encode_numbers: bool = encode_numbers_param()
    subsets: int = subsets_param()
    digits: bool = digits_param()
    shares: bool = shares_param()
    embeddings: str = embeddings_param()

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        size = Size.of(rows, context).widened(self.subsets, self.digits, self.shares)
        steps = 60 if size.outputs > MANY_CLASSES else 11  # rounds times the rate, probes included
        trees = min(self.n_estimators, steps / self._rate(size.rows, size.outputs))
        trees = trees if self.early_stopping_rounds else self.n_estimators
        tree = 4e-4 + 8e-9 * size.rows * (size.features + 10) * (0.5 + self.colsample_bytree)
        tree *= (1.5 if self.encode_numbers else 1) + self.num_leaves / 100
        features = size.feature_seconds + self._embedding_seconds(rows, y, context)
        return features + trees * tree * (0.4 + 0.6 * size.outputs)

    def _features(self) -> DenseFeatures:
        return DenseFeatures.of(self)

    def _fit(self, dense: DenseMatrix, training: Training) -> bool:
        if not (width := dense.matrix.shape[1]):
            return False
        self.threads = training.context.threads
        most = min(self.max_bin, max(self.max_bin * WIDE // width, MIN_BINS))
        # Target encodings are noisy, so fewer bins lose nothing and save time.
        bins = [most] * (width - dense.n_encodings) + [min(most, 63)] * dense.n_encodings
        params = self._params(training) | {"max_bin_by_feature": bins}
        shared = {"weight": self.target.weights, "params": params}
        datasets = [
            lightgbm().Dataset(dense.matrix, y, init_score=margins, **shared).construct()
            for y, margins in self.target.per_booster(dense.margins)
        ]
        del dense  # LightGBM has its own, far smaller copy
        self.n_boosters = len(datasets)
        self.boosters = [self._boost(data, params, training) for data in datasets]
        return True

    def _rate(self, rows: int, outputs: int) -> float:
        """Small steps give a little more, so they are taken where trees are cheap."""
        if outputs > MANY_CLASSES:
            return self.learning_rate or 0.2
        rate = np.interp(rows * np.sqrt(outputs), list(RATES), list(RATES.values()))
        return self.learning_rate or float(rate)

    def _params(self, training: Training) -> dict[str, object]:
        rows, target = len(training.rows), self.target
        leaves = int(np.clip(np.sqrt(rows * min(1, 8 / target.n_outputs)) / 4, 6, 63))
        rate = self.learning_rate or target.step_size * self._rate(rows, target.n_outputs)
        return {
            **{name: value for name, value in self.parameters().items() if name not in OURS},
            "learning_rate": rate,
            "num_leaves": max(2, self.num_leaves or leaves),
            "min_child_samples": min(self.min_child_samples, max(1, rows // 8)),
            "subsample_freq": int(rows >= 20),
            "feature_pre_filter": False,
            "bin_construct_sample_cnt": MAX_SAMPLE,
            **deterministic_params(training.context),
            **target.objective,
        }

    def _boost(self, data: "Dataset", params: dict[str, object], training: Training) -> "Booster":
        """Find the number of trees with quick fits on inner folds, then fit all the rows."""
        trees, patience = self.n_estimators, self.early_stopping_rounds
        outputs = self.target.n_outputs
        if not patience or not training.splits:
            return fit_booster(params, data, min(trees, 100) if patience else trees)[0]
        # With many classes the loss creeps down for thousands of costly rounds.
        gain = 0.02 / self.n_boosters if outputs > MANY_CLASSES else 0.0
        if len(training.rows) >= LARGE and training.can_spare_rows:
            train, valid = (data.subset(rows.tolist()) for rows in training.small_holdout())
            stop = lightgbm().early_stopping(patience, verbose=False, min_delta=gain)
            booster: Booster = lightgbm().train(params, train, trees, [valid], callbacks=[stop])
            return booster
        speedup = max(1.0, PROBE_RATE / self._rate(len(training.rows), outputs))
        splits = training.holdouts(PROBE_ROWS)
        options = {"min_delta": gain, "speedup": speedup}
        if not self.learning_rate:
            options["affordable"] = MAX_WORK / (data.num_data() * data.num_feature())
        return fit_booster(params, data, trees, splits, patience=patience, **options)[0]

    def _estimate(self, dense: DenseMatrix) -> Array:
        boosted = [raw_scores(booster, dense.matrix, self.threads) for booster in self.boosters]
        return self.target.inverse_link(dense.margins + np.column_stack(boosted))
