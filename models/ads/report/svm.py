"""Support vector machines on tf-idf (the report's sections 2.4 and 2.5)."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC, LinearSVR

from features.ads.texts import PARTS, texts
from features.arrays import Array, Splits
from models.ads.base import AdModel, validation_splits
from models.ads.report.terms import TermVectors, document_frequency, idf, ranked_terms, weigh
from models.errors import InputError
from models.params import param
from models.stacking import fit_logistic_blend

SIZES = (15, 45, 150, 500, 1500)  # the numbers of terms that pruning tries, besides all
# A kernel's time grows with the square of the rows, and the search for terms fits many times.
MAX_KERNEL_ROWS, MAX_SEARCH_ROWS = 12_000, 3_000


@dataclass(frozen=True)
class FittedEstimator:
    """A fitted estimator with its idf and its terms. A positive margin means a positive row."""

    estimator: BaseEstimator | None  # None if there is no term
    idf: Array
    columns: Array

    def margins(self, counts: sparse.csr_array) -> Array:
        if self.estimator is None:
            return np.zeros(counts.shape[0])
        apply = getattr(self.estimator, "decision_function", self.estimator.predict)
        return np.asarray(apply(weigh(counts, self.idf)[:, self.columns]))


@dataclass
class MarginModel(AdModel):
    text: str = param("title", "The text to read", choices=PARTS)
    C: float = param(100.0, "The cost of a unit of slack", gt=0)
    prune: bool = param(False, "Choose how many terms to keep, by information gain")
    terms: int = param(0, "Keep this many terms; 0 leaves the number to `prune`", ge=0)
    passes: int = param(1000, "The most passes of the linear solver over the rows", ge=1)

    @abstractmethod
    def estimator(self, seed: int) -> BaseEstimator:
        """Unfitted. It will get labels of -1 and 1."""

    def fit_terms(
        self, counts: sparse.csr_array, y: Array, ranked: Array | None, seed: int
    ) -> FittedEstimator:
        """Fit on the terms in the columns `ranked`, or on all that these rows hold."""
        columns = np.flatnonzero(document_frequency(counts)) if ranked is None else np.sort(ranked)
        weights = idf(counts)
        if not len(columns):
            return FittedEstimator(None, weights, columns)
        with warnings.catch_warnings():
            # At C=100 the solver creeps on long after the margins have settled: see `passes`.
            warnings.simplefilter("ignore", ConvergenceWarning)
            fitted = self.estimator(seed).fit(weigh(counts, weights)[:, columns], 2 * y - 1)
        return FittedEstimator(fitted, weights, columns)

    def tune(
        self, counts: sparse.csr_array, y: Array, splits: Splits, seed: int
    ) -> tuple[int, float, float]:
        """The number of terms, and the slope and shift of the margins, with the least log loss.

        Each split learns its own vocabulary, idf and ranking of the terms.
        """
        every = int(np.count_nonzero(document_frequency(counts)))
        sizes = [self.terms or every]
        if self.prune and not self.terms:
            sizes = [*(size for size in SIZES if size < every), every]
        if not splits:
            return sizes[-1], 1.0, 0.0
        margins: dict[int, list[Array]] = {size: [] for size in sizes}
        for train_idx, valid_idx in splits:
            ranked = ranked_terms(counts[train_idx], y[train_idx])
            for size in sizes:
                fitted = self.fit_terms(counts[train_idx], y[train_idx], ranked[:size], seed)
                margins[size].append(fitted.margins(counts[valid_idx]))
        y_valid = y[np.concatenate([valid_idx for _, valid_idx in splits])]
        # The slope stays above zero, so that calibration keeps the margins' order.
        fits = {
            size: fit_logistic_blend(
                np.concatenate(parts)[:, None], y_valid, l2=1.0, intercept_l2=1.0, min_weight=1e-3
            )
            for size, parts in margins.items()
        }
        best = min(sizes, key=lambda size: fits[size].loss)
        return best, float(fits[best].weights[0]), fits[best].intercept

    def _fit(self, rows: pl.DataFrame, y: Array) -> None:
        self.vectors, seed = TermVectors(weighted=False), self.context.seed
        counts = self.vectors.fit_transform(texts(rows, self.context.roles, self.text))
        splits = validation_splits(rows, y, self.context, 3)
        self.n_terms, self.slope, self.shift = self.tune(counts, y, splits, seed)
        self.fitted = self.fit_terms(counts, y, ranked_terms(counts, y)[: self.n_terms], seed)

    def _predict(self, rows: pl.DataFrame) -> Array:
        counts = self.vectors.transform(texts(rows, self.context.roles, self.text))
        return np.asarray(expit(self.slope * self.fitted.margins(counts) + self.shift))


@dataclass
class AdSVM(MarginModel):
    kernel: str = param(
        "linear", "gaussian and rbf are one kernel", choices=("linear", "gaussian", "rbf", "poly")
    )
    degree: int = param(2, "Of the polynomial kernel", ge=2, le=3)
    gamma: float = param(1.0, "The scale of the rbf and polynomial kernels", gt=0)
    penalty: str = param(
        "l2", "On the linear kernel's weights; l1 squares the slack", choices=("l2", "l1")
    )

    def __post_init__(self) -> None:
        if self.penalty == "l1" and self.kernel != "linear":
            raise InputError(f"penalty=l1 needs kernel=linear, not kernel={self.kernel}.")

    def check_size(self, rows: pl.DataFrame, y: pl.Series) -> None:
        searching = self.prune and not self.terms
        limit = MAX_SEARCH_ROWS if searching else MAX_KERNEL_ROWS
        if self.kernel != "linear" and len(rows) > limit:
            search = ", with a search for terms," if searching else ""
            raise InputError(
                f"The {self.kernel} kernel{search} takes up to "
                f"{limit:,} rows, not {len(rows):,}. Use kernel=linear, or the model stack."
            )

    def estimator(self, seed: int) -> SVC | LinearSVC:
        if self.kernel != "linear":
            kernel = "rbf" if self.kernel == "gaussian" else self.kernel
            return SVC(C=self.C, kernel=kernel, degree=self.degree, gamma=self.gamma, coef0=1)
        loss = "hinge" if self.penalty == "l2" else "squared_hinge"
        return LinearSVC(
            self.penalty, loss, C=self.C, tol=0.01, max_iter=self.passes, random_state=seed
        )


@dataclass
class AdSVR(MarginModel):
    """Regression on labels of -1 and 1, as a classifier."""

    epsilon: float = param(0.1, "The error that costs nothing", ge=0, le=0.99)

    def estimator(self, seed: int) -> LinearSVR:
        return LinearSVR(
            epsilon=self.epsilon, C=self.C, tol=0.01, max_iter=self.passes, random_state=seed
        )
