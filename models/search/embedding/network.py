"""The sum of a bag's vectors, through a ReLU, against each item's vector in a softmax."""

import numpy as np
from scipy import sparse

from models.predictions import Array
from models.search.adam import Adam
from models.search.embedding.inputs import Bags

BATCH = 512
MIN_BATCHES = 12  # in an epoch; a small log gets smaller ones
RATE = 0.1  # divided by the epochs
DECAY = 0.2
TEXT_DROPOUT = 0.3
REPEAT_PENALTY = 3.5  # in log odds: users rarely click an item twice


def epochs_for(size: int) -> int:
    """A larger network has more dropout, and so needs longer."""
    return min(2 + size // 32, 16)


class EmbeddingNetwork:
    def __init__(
        self, bags: Bags, y: Array, size: int, text_width: int, random: np.random.Generator
    ) -> None:
        inputs, items = bags.values.shape[1], bags.clicked.shape[1]
        starts = [((inputs, size), 0.1), ((size,), 0), ((size, items), 0.05), ((items,), 0)]
        self.weights = [random.normal(0, std, shape).astype(np.float32) for shape, std in starts]
        count = max(-(-len(y) // BATCH), min(MIN_BATCHES, len(y)))
        epochs, dropout = epochs_for(size), size / (size + 300)
        optimiser = Adam(self.weights, epochs * count, RATE / epochs, DECAY)
        for _ in range(epochs):
            for rows in np.array_split(random.permutation(len(y)), count):
                values = bags.values[rows]
                kept = _mask(random, (values.nnz,), TEXT_DROPOUT)
                values.data *= np.where(values.indices < text_width, kept, 1)
                mask = _mask(random, (len(rows), size), dropout)
                hidden = self._hidden(values) * mask
                error = self._softmax(hidden, bags.clicked[rows])
                error[np.arange(len(rows)), y[rows]] -= 1
                error /= len(rows)
                back = (error @ self.weights[2].T) * mask * (hidden > 0)
                optimiser.step([values.T @ back, back.sum(0), hidden.T @ error, error.sum(0)])

    def proba(self, bags: Bags) -> Array:
        return self._softmax(self._hidden(bags.values), bags.clicked)

    def _hidden(self, values: sparse.csr_array) -> Array:
        return np.asarray(np.maximum(values @ self.weights[0] + self.weights[1], 0))

    def _softmax(self, hidden: Array, clicked: sparse.csr_array) -> Array:
        scores: Array = hidden @ self.weights[2] + self.weights[3]
        scores[clicked.nonzero()] -= REPEAT_PENALTY
        scores -= scores.max(axis=1, keepdims=True)
        # Without the floor, tiny numbers would slow the matrix products severalfold.
        np.exp(np.maximum(scores, -25, out=scores), out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        return scores


def _mask(random: np.random.Generator, shape: tuple[int, ...], dropout: float) -> Array:
    return (random.random(shape, np.float32) >= dropout) / np.float32(1 - dropout)
