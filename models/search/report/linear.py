"""Naive Bayes, logistic regression and softmax regression (sections V to VII of the report)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from models.params import param
from models.search.report.base import Classifier
from models.search.report.losses import LOGISTIC
from models.search.report.newton import multinomial, one_versus_rest
from models.search.report.scorers import LinearScorer, Scorer, Sigmoid


@dataclass
class NaiveBayes(Classifier):
    alpha: float = param(0.1, "Added to every count", gt=0)

    def fit_scorer(self, features: sparse.csr_array, counts: sparse.csr_array) -> Scorer:
        seen = (features.T @ counts).toarray() + self.alpha
        return LinearScorer(
            np.log(np.vstack([seen / seen.sum(axis=0), counts.sum(axis=0, dtype=float)]))
        )


@dataclass
class Regularised(Classifier):
    C: float = param(1.0, "Inverse strength of the L2 penalty", ge=1e-6, le=1e4)


@dataclass
class Logistic(Regularised):
    def fit_scorer(self, features: sparse.csr_array, counts: sparse.csr_array) -> Scorer:
        return Sigmoid(one_versus_rest(features, counts, LOGISTIC, self.C, self.context.threads))


@dataclass
class Softmax(Regularised):
    def fit_scorer(self, features: sparse.csr_array, counts: sparse.csr_array) -> Scorer:
        return LinearScorer(multinomial(features, counts, self.C, self.context.threads))
