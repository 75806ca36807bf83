"""Support vector machines on tf-idf (the report's sections 2.4 and 2.5)."""

from dataclasses import dataclass

import polars as pl
from sklearn.svm import SVC, LinearSVC, LinearSVR

from models.ads.report.margins import MarginModel
from models.errors import InputError
from models.params import param

# A kernel's time grows with the square of the rows, and the search for terms fits many times.
MAX_KERNEL_ROWS, MAX_SEARCH_ROWS = 12_000, 3_000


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
