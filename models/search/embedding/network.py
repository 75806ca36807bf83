"""A gated sum of a row's vectors, against each item's vector in a softmax.

The gate lets the time and the session turn each unit up or down. So a query can mean one edition
before a release and another after it, which a sum alone learns poorly.
"""

import numpy as np
from scipy import sparse

from features.arrays import Array
from models.optim import Adam
from models.search.embedding.inputs import Bags

BATCH = 512
MIN_BATCHES = 12  # in an epoch; a small log gets smaller ones
RATE = 0.1  # divided by the epochs
DECAY = 0.2
TEXT_DROPOUT = 0.35
GATE_SCALE = 3.0  # makes the gate learn so much faster than the vectors
REPEAT_PENALTY = 3.5  # in log odds: users rarely click an item twice


def epochs_for(size: int) -> int:
    """A larger network has more dropout, and so needs longer."""
    return min(2 + size // 32, 16)


class EmbeddingNetwork:
    def __init__(self, bags: Bags, y: Array, size: int, random: np.random.Generator) -> None:
        def normal(std: float, *shape: int) -> Array:
            return random.normal(0, std, shape).astype(np.float32)

        words, contexts, items = (part.shape[1] for part in vars(bags).values())
        self.text, self.context = normal(0.1, words, size), normal(0.1, contexts, size)
        self.gate, self.bias = normal(0, contexts, size), normal(0, size)
        self.items, self.item_bias = normal(0.05, size, items), normal(0, items)
        weights = [self.text, self.context, self.gate, self.bias, self.items, self.item_bias]
        count = max(-(-len(y) // BATCH), min(MIN_BATCHES, len(y)))
        epochs, dropout = epochs_for(size), size / (size + 300)
        optimiser = Adam(weights, weight_decay=DECAY)
        rates = iter(np.linspace(RATE / epochs, 0, epochs * count + 1)[1:].tolist())
        for _ in range(epochs):
            for rows in np.array_split(random.permutation(len(y)), count):
                batch = bags.take(rows)
                batch.text.data *= _mask(random, (batch.text.nnz,), TEXT_DROPOUT)
                batch.text.eliminate_zeros()
                mask = _mask(random, (len(rows), size), dropout)
                optimiser.step(self._gradients(batch, y[rows], mask), next(rates))

    def proba(self, bags: Bags) -> Array:
        summed, gate = self._units(bags)
        return self._softmax(summed * gate, bags.clicked)

    def _units(self, bags: Bags) -> tuple[Array, Array]:
        """The sum after a ReLU, and its gate, which runs from 0 to 2."""
        summed = bags.text @ self.text + bags.context @ self.context + self.bias
        return np.maximum(summed, 0), 1 + np.tanh(GATE_SCALE * (bags.context @ self.gate))

    def _gradients(self, bags: Bags, y: Array, mask: Array) -> list[Array]:
        summed, gate = self._units(bags)
        factor = gate * mask
        hidden = summed * factor
        error = self._softmax(hidden, bags.clicked)
        error[np.arange(len(y)), y] -= 1
        error /= len(y)
        grad_hidden = error @ self.items.T
        grad_sum = grad_hidden * factor * (summed > 0)  # the ReLU's derivative
        grad_gate = grad_hidden * hidden * (2 - gate) * GATE_SCALE
        context = bags.context.T
        return [
            bags.text.T @ grad_sum,
            context @ grad_sum,
            context @ grad_gate,
            grad_sum.sum(axis=0),
            hidden.T @ error,
            error.sum(axis=0),
        ]

    def _softmax(self, hidden: Array, clicked: sparse.csr_array) -> Array:
        scores: Array = hidden @ self.items + self.item_bias
        scores[clicked.nonzero()] -= REPEAT_PENALTY
        scores -= scores.max(axis=1, keepdims=True)
        # Without the floor, tiny numbers would slow the matrix products severalfold.
        np.exp(np.maximum(scores, -25, out=scores), out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        return scores


def _mask(random: np.random.Generator, shape: tuple[int, ...], dropout: float) -> Array:
    return (random.random(shape, np.float32) >= dropout) / np.float32(1 - dropout)
