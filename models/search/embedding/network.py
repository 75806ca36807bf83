"""A gated sum of a row's vectors, against each item's vector in a softmax.

The gate lets the time and the session turn each unit up or down. So a query can mean one edition
before a release and another after it, which a sum alone learns poorly.
"""

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.context import Context
from models.optim import Adam
from models.search.embedding.inputs import Bags, EmbeddingInputs

BATCH = 512
MIN_BATCHES = 12  # in an epoch; a small log gets smaller ones
RATE = 0.1  # divided by the epochs
DECAY = 0.2
TEXT_DROPOUT = 0.35
GATE_SCALE = 3.0  # makes the gate learn so much faster than the vectors
REPEAT_PENALTY = 3.5  # in log odds: users rarely click an item twice
NAME_CLICKS = 4  # a catalog name counts as a query with so many clicks on its product
CELLS_AT_ONCE = 250_000
MIN_PROBA = 3e-4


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


def fit_seconds(rows: int, items: int, size: int) -> float:
    """A rough estimate for one network."""
    return rows * epochs_for(size) * size * (items + 700) / 1.3e10


class EmbeddingScorer:
    """Fitted networks, which are a model of their own and a part of `rerank`."""

    def __init__(
        self,
        labelled: pl.DataFrame,
        unlabelled: pl.DataFrame,
        names: pl.DataFrame,
        size: int,
        count: int,
        context: Context,
    ) -> None:
        """Rows are in LogFormat. Only clicked items get a vector: a catalog may list far more."""
        codes = labelled["code"].to_numpy()
        self.items = int(codes.max()) + 1
        names = names.filter(pl.col("code") < self.items)
        log = pl.concat([labelled, unlabelled], how="diagonal")
        self.inputs = EmbeddingInputs(log, names, self.items, context.splitter.forward)
        rows = self.inputs.of_rows(labelled)
        named = self.inputs.of_names(names, rows.context.shape[1])
        bags = Bags.concat([rows, *[named] * NAME_CLICKS])
        y = np.append(codes, np.tile(names["code"].to_numpy(), NAME_CLICKS))

        def train(number: int) -> EmbeddingNetwork:
            random = np.random.default_rng([context.seed, number])
            return EmbeddingNetwork(bags, y, size, random)

        self.networks = context.map(train, range(count), "embedding")

    def proba(self, rows: pl.DataFrame) -> sparse.csr_array:
        """Rows by clicked items, without the very small probabilities."""
        bags = self.inputs.of_rows(rows)
        step, parts = CELLS_AT_ONCE // self.items + 1, []
        for start in range(0, len(rows), step):
            part = bags.take(slice(start, start + step))
            proba = np.mean([network.proba(part) for network in self.networks], axis=0)
            parts.append(sparse.csr_array(np.where(proba >= MIN_PROBA, proba, 0)))
        return sparse.vstack(parts, format="csr")
