"""A binary classifier for each of several labels."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from features.arrays import Array


class PerLabel:
    """As scikit-learn's OneVsRestClassifier, but it passes row weights on, and can warm start.

    Args:
        estimator: A scikit-learn classifier. A copy learns each label that is not constant.

    Example:
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> model = PerLabel(DecisionTreeClassifier()).fit([[0], [1]], [[0, 1], [1, 1]])
        >>> model.predict_proba([[0]]).tolist()
        [[0.0, 1.0]]
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.copies: dict[int, Any] = {}

    def set_params(self, **params: object) -> Self:
        for estimator in (self.estimator, *self.copies.values()):
            estimator.set_params(**params)
        return self

    def fit(self, x: object, y: ArrayLike, **fit_params: Array | None) -> Self:
        from sklearn.base import clone

        labels, earlier = np.asarray(y), self.copies
        self.shares, self.copies = labels.mean(axis=0), {}
        for i in np.flatnonzero(np.ptp(labels, axis=0)).tolist():
            self.copies[i] = earlier[i] if i in earlier else clone(self.estimator)
            self.copies[i].fit(x, labels[:, i], **fit_params)
        return self

    def predict_proba(self, x: Any) -> Array:
        """Rows by labels. Margins are squashed, but not calibrated."""
        values = np.tile(self.shares, (np.shape(x)[0], 1))
        for i, copy in self.copies.items():
            if hasattr(copy, "predict_proba"):
                values[:, i] = copy.predict_proba(x)[:, 1]
            elif hasattr(copy, "decision_function"):
                values[:, i] = expit(copy.decision_function(x))
            else:
                values[:, i] = copy.predict(x)
        return values
