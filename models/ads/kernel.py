"""Kernel logistic regression on numbers, text, seller and date."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit, logit
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd

from features.arrays import Array
from features.batch import Batch
from features.codes import frequent_levels, indicators
from features.context import Context
from models.ads.base import AdModel
from models.ads.inputs import Matrices
from models.ads.stack import Stack
from models.params import param

TEXT_COMPONENTS = 128
BATCH_ROWS = 256
NEWTON_STEPS = 5
MAX_LEVELS = 50  # of one category
TREND, TREND_DAYS = 0.05, 120  # the variance of the base rate's drift, and how long a drift lasts
MISSING_RANK = -0.3  # apart from the ranks, which run from 0 to 1


@dataclass(frozen=True)
class Points(Batch):
    ranks: Array  # of the numeric features, and one-hot categories
    text: Array  # at unit length
    sellers: Array  # -1 if unknown
    days: Array


@dataclass
class AdKernel(AdModel):
    """Kernel logistic regression. The weights of its parts are prior variances of the log odds.

    Its parameters are declared below, and `podium models bikes` lists them.

    Example:
        >>> rows = pl.DataFrame({"title": ["a shiny new road bike", "a rusty old road bike"] * 20})
        >>> model = AdKernel().fit(rows, y=[1, 0] * 20)
        >>> model.predict(rows[:2]).values.round().tolist()
        [1.0, 0.0]
    """

    numbers: float = param(0.6, "Weight of similar numbers", ge=0, search=(0.2, 1.5), log=True)
    text: float = param(0.4, "Weight of similar text", ge=0, search=(0.1, 1.5), log=True)
    seller: float = param(0.7, "Weight of the same seller", ge=0, search=(0.2, 2.5), log=True)
    gamma: float = param(0.15, "Scale of the RBF kernel", gt=0, search=(0.04, 0.4), log=True)
    days: float = param(90.0, "How long a seller's habits last", gt=0, search=(30, 300), log=True)
    max_rows: int = param(9000, "Train on so many of the latest rows", ge=2, le=30_000)

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        return len(rows) / 1_500 + (min(len(rows), self.max_rows) / 4_000) ** 2

    def _fit(self, rows: pl.DataFrame, y: Array) -> None:
        self.inputs = Stack(topics=False).features()
        inputs = self.inputs.fit_transform(rows, y, self.context)
        self.sorted = [np.sort(column[~np.isnan(column)]) for column in inputs.table.numbers.T]
        self.levels = [frequent_levels(codes, MAX_LEVELS) for codes in inputs.table.codes.T]
        self.components = randomized_svd(
            inputs.text.astype(np.float32),
            TEXT_COMPONENTS,
            n_iter=1,
            random_state=self.context.seed,
        )[2]
        latest = np.argsort(inputs.encoded.ads.days, kind="stable")[-self.max_rows :]
        self.points = self._points(inputs).take(latest)
        kernel = np.empty((len(latest), len(latest)), np.float32)
        for batch in gen_batches(len(latest), BATCH_ROWS):
            kernel[batch] = self._kernel(self.points.take(batch))
        self.dual = _solve(kernel, y[latest], logit(self.base_rate))

    def _predict(self, rows: pl.DataFrame) -> Array:
        points = self._points(self.inputs.transform(rows))
        batches = map(points.take, gen_batches(len(rows), BATCH_ROWS))
        margins = [self._kernel(batch) @ self.dual for batch in batches]
        return np.asarray(expit(logit(self.base_rate) + np.concatenate(margins)))

    def _points(self, inputs: Matrices) -> Points:
        ranks = map(_ranks, inputs.table.numbers.T, self.sorted)
        one_hot = indicators(inputs.table.codes, self.levels)
        return Points(
            np.column_stack([np.zeros(len(inputs.table)), *ranks, *one_hot]).astype(np.float32),
            normalize(inputs.text @ self.components.T).astype(np.float32),
            inputs.encoded.ads.sellers,
            np.nan_to_num(inputs.encoded.ads.days),
        )

    def _kernel(self, new: Points) -> Array:
        """Between these ads and the training ones."""
        known = self.points
        text = new.text @ known.text.T
        kernel: Array = rbf_kernel(new.ranks, known.ranks, self.gamma) * (1 + text / 2)
        kernel *= self.numbers
        kernel += self.text * text * (1 + text * text)
        # A later ad counts as posted on the last training day, so the latest base rate holds.
        days = np.minimum(new.days, known.days.max())
        apart = np.abs(days[:, None] - known.days).astype(np.float32)
        kernel += TREND * np.exp(-apart / TREND_DAYS)
        same_seller = np.nonzero((new.sellers[:, None] == known.sellers) & (known.sellers >= 0))
        recent = np.exp(-np.abs(new.days[same_seller[0]] - known.days[same_seller[1]]) / self.days)
        kernel[same_seller] += self.seller * (1 + recent * (1 + text[same_seller]))
        return kernel


def _solve(kernel: Array, y: Array, offset: float) -> Array:
    """The dual coefficients, by Newton's method with conjugate gradients."""

    def times(vector: Array) -> Array:
        return np.asarray(kernel @ vector.astype(np.float32), float)

    dual = np.zeros(len(y))
    for _ in range(NEWTON_STEPS):
        proba = expit(offset + times(dual)).clip(1e-6, 1 - 1e-6)
        # The step solves (I + W K) step = y - proba - dual. Scaling by sqrt(W) makes it symmetric.
        root = np.sqrt(proba * (1 - proba))
        system = LinearOperator(kernel.shape, lambda v, r=root: v + r * times(r * v), dtype=float)
        dual += root * cg(system, (y - proba - dual) / root, rtol=0.01, maxiter=100)[0]
    return dual


def _ranks(values: Array, known: Array) -> Array:
    places = np.searchsorted(known, values) + np.searchsorted(known, values, side="right")
    return np.where(np.isnan(values), MISSING_RANK, places / (2 * max(len(known), 1)))
