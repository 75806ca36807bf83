"""The default model: linear models and trees, blended by their out-of-fold predictions."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from features.ads.encoder import AdEncoder
from features.arrays import Array, Splits
from features.context import Context
from models.ads.base import AdModel, validation_splits
from models.ads.inputs import AdFeatures, Matrices
from models.boosting import deterministic_params, fit_booster, lightgbm
from models.params import param
from models.stacking import fit_logistic_blend

MAX_TREES, PATIENCE = 1500, 40
SHAPES: tuple[dict[str, float], ...] = (
    {"num_leaves": 6, "feature_fraction": 0.5, "lambda_l2": 10},
    {"num_leaves": 20, "feature_fraction": 0.9, "lambda_l2": 1},
    {
        "num_leaves": 12,
        "feature_fraction": 0.9,
        "lambda_l2": 1,
        "extra_trees": True,
        "learning_rate": 0.08,
    },
)
L2 = 10.0  # toward equal weights, in units of the summed log loss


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


@dataclass
class Stack(AdModel):
    """Two logistic regressions and three LightGBM models, blended and calibrated.

    Its parameters are declared below, and `podium models bikes` lists them.

    Example:
        >>> rows = pl.DataFrame({"title": ["a shiny new road bike", "a rusty old road bike"] * 20})
        >>> model = Stack().fit(rows, y=[1, 0] * 20)
        >>> model.predict(rows[:2]).values.round().tolist()
        [1.0, 0.0]
    """

    C: float = param(
        0.25, "The linear members' inverse regularisation", gt=0, search=(0.1, 0.6), log=True
    )
    delay: float = param(28.0, "Days after posting at which an ad's outcome is known", ge=0)
    horizon: float = param(
        0.33, "How far the test rows reach past the training period, as a share of it", ge=0
    )
    trees: bool = param(True, "Blend in LightGBM")
    words: bool = param(True, "The title's and the body's words, for the linear members")
    characters: bool = param(True, "The texts' character n-grams, for the linear members")
    topics: bool = param(True, "The words' main SVD components, for the trees")
    columns: bool = param(True, "The contest's numbers and categories")
    style: bool = param(True, "Lengths, and shares of capitals, digits and punctuation")
    seller: bool = param(True, "Who the seller is, for the linear members")
    activity: bool = param(True, "How many ads the seller posted before, and when")
    reposts: bool = param(True, "Whether the seller posted the same thing before")
    outcomes: bool = param(True, "How the seller's earlier ads ended")
    market: bool = param(True, "The first number, such as a price, against similar earlier ads")
    depreciation: bool = param(True, "The price that the words suggest, and a quoted price or year")
    trend: bool = param(True, "Follow the base rate over time, and predict at its latest level")

    def features(self) -> AdFeatures:
        """For the groups of features that are switched on."""
        groups = {name for name, value in self.parameters().items() if value is True}
        return AdFeatures(AdEncoder(self.delay, self.horizon), groups)

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        return 0.5 + len(rows) / 800

    def _fit(self, rows: pl.DataFrame, y: Array) -> None:
        self.inputs = self.features()
        inputs = self.inputs.fit_transform(rows, y, self.context)
        splits = validation_splits(rows, y, self.context, 5)
        self.members: list[LinearMember | TreeMember] = [
            LinearMember(self.C, 0.2, True),
            LinearMember(self.C, 2, False),
        ]
        if splits and self.trees and inputs.table.numbers.size + inputs.table.codes.size:
            self.members += [TreeMember(self.context, shape) for shape in SHAPES]
        oof = [
            member.fit(inputs, y, splits) for member in self.context.steps(self.members, "stack")
        ]
        self.weights, self.intercept = np.full(2, 0.5), 0.0
        if splits:
            y_valid = np.concatenate([y[valid] for _, valid in splits])
            logits = np.column_stack([np.concatenate(parts) for parts in oof])
            blend = fit_logistic_blend(logits, y_valid, l2=L2, intercept_l2=L2)
            self.weights, self.intercept = blend.weights, blend.intercept

    def _predict(self, rows: pl.DataFrame) -> Array:
        inputs, total = self.inputs.transform(rows), np.full(len(rows), self.intercept)
        for member, weight in zip(self.members, self.weights, strict=True):
            total += weight * member.log_odds(inputs)
        return np.asarray(expit(total))
