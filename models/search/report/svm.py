"""One-versus-rest support vector machines, with the squared hinge loss of LinearSVC."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from features.arrays import Array
from models.params import param
from models.search.report.linear import Regularised
from models.search.report.losses import SQUARED_HINGE
from models.search.report.newton import one_versus_rest
from models.search.report.platt import fit_sigmoids, stratified_folds
from models.search.report.scorers import LinearScorer, Mapped, Scorer, Sigmoid

# Margins become probabilities by a softmax, which keeps their order. At this sharpness an item at
# margin 1 takes nearly all from a few hundred at -1.
SHARPNESS = 5


@dataclass
class SVM(Regularised):
    def fit_scorer(self, features: sparse.csr_array, counts: sparse.csr_array) -> Scorer:
        return LinearScorer(SHARPNESS * self._weights(features, counts))

    def _weights(self, features: sparse.csr_array, counts: sparse.csr_array) -> Array:
        return one_versus_rest(features, counts, SQUARED_HINGE, self.C, self.context.threads)


@dataclass
class KernelSVM(SVM):
    """The Gaussian kernel, by Nyström's approximation."""

    gamma: float = param(0.05, "The kernel is exp(-gamma × squared distance)", gt=0)
    landmarks: int = param(150, "Rows that approximate the kernel", ge=1, le=2_000)

    def fit_scorer(self, features: sparse.csr_array, counts: sparse.csr_array) -> Scorer:
        from sklearn.kernel_approximation import Nystroem  # slow to import

        if not features.shape[1]:
            return super().fit_scorer(features, counts)
        # Frequent rows are likelier to be landmarks, as in a draw from the unmerged rows.
        clicks, size = counts.sum(axis=1, dtype=float), min(self.landmarks, counts.shape[0])
        random = np.random.default_rng(self.context.seed)
        chosen = random.choice(len(clicks), size, replace=False, p=clicks / clicks.sum())
        kernel = Nystroem(gamma=self.gamma, n_components=size, random_state=0).fit(features[chosen])
        mapped = kernel.transform(features)
        # A rotation leaves the problem as it is, and uncorrelated columns converge sooner.
        _, axes = np.linalg.eigh(mapped.T @ mapped)
        weights = self._weights(mapped @ axes, counts)
        weights[:-1] = axes @ weights[:-1]
        return Mapped(kernel, LinearScorer(SHARPNESS * weights))


@dataclass
class PlattSVM(SVM):
    """Each item's margin becomes a probability, by a sigmoid fitted to out-of-fold margins."""

    folds: int = param(3, "Inner folds that give the margins", ge=2, le=20)

    def fit_scorer(self, features: sparse.csr_array, counts: sparse.csr_array) -> Scorer:
        margins, hits = [], []
        for valid in stratified_folds(counts, self.folds, self.context.seed):
            rest = counts - valid
            training, scored = (np.flatnonzero(part.sum(axis=1)) for part in (rest, valid))
            if len(training):
                inner = LinearScorer(self._weights(features[training], rest[training]))
                margins.append(inner(features[scored]))
                hits.append(valid[scored])
        slopes, offsets = fit_sigmoids(np.vstack(margins), sparse.vstack(hits, format="csc"))
        weights = self._weights(features, counts) * slopes
        weights[-1] += offsets
        return Sigmoid(weights)
