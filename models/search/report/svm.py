"""One-versus-rest support vector machines, with the squared hinge loss of LinearSVC."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from features.arrays import Array
from features.sparse import tally
from features.splitters import stratified_group_folds
from models.params import param
from models.search.report.linear import Regularised
from models.search.report.losses import LOGISTIC, SQUARED_HINGE
from models.search.report.newton import one_versus_rest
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


def stratified_folds(counts: sparse.csr_array, folds: int, seed: int) -> list[sparse.csr_array]:
    """Counts that add up to the given ones, with each class's clicks spread evenly."""
    pairs = counts.tocoo()
    rows, classes = (np.repeat(part, pairs.data.astype(int)) for part in (pairs.row, pairs.col))
    fold = stratified_group_folds(classes, np.arange(len(rows)), folds, seed)
    return [tally(rows[fold == i], classes[fold == i], counts.shape) for i in range(folds)]


def fit_sigmoids(margins: Array, counts: sparse.csc_array) -> tuple[Array, Array]:
    """Each class's slope and offset, in the probability sigmoid(slope × margin + offset)."""
    totals = counts.sum(axis=1, dtype=float)
    fitted = [
        _sigmoid(np.ascontiguousarray(margins[:, i]), counts[:, [i]].toarray()[:, 0], totals)
        for i in range(counts.shape[1])
    ]
    slopes, offsets = np.array(fitted).T
    return slopes, offsets


def _sigmoid(margins: Array, hits: Array, totals: Array) -> Array:
    positives, negatives = hits.sum(dtype=float), (totals - hits).sum()
    # Platt's targets stop short of 0 and 1, which keeps a rare class's sigmoid finite.
    targets = hits * (positives + 1) / (positives + 2) + (totals - hits) / (negatives + 2)

    def loss(point: Array) -> tuple[float, Array]:
        scores = point[0] * margins + point[1]
        terms = LOGISTIC.terms(scores[:, None], targets[:, None], totals[:, None])
        return terms.value[0], np.array([margins @ terms.gradient[:, 0], terms.gradient.sum()])

    start = [0, np.log((positives + 1) / (negatives + 1))]
    # A negative slope, which a few clicks can suggest, would reverse the ranking.
    result = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0, None), (None, None)])
    return np.asarray(result.x)
