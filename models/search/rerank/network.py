"""Networks of one hidden layer, with a softmax over each row's candidates."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from models.predictions import Array
from models.search.rerank.pairs import Pairs

HIDDEN = 64
EPOCHS = 10
BATCH = 128  # rows
RATE = 0.004
DECAY = 0.2
OWN_WEIGHTS = 60  # this many of the most clicked items have a bias of their own in each unit


class Networks:
    def __init__(self, pairs: Pairs, clicked: Array, count: int, seed: int) -> None:
        sample = pairs.values[:: max(1, len(pairs.row) // 30_000)]
        # Counts and shares are long-tailed, so they enter as logarithms.
        self.logged = sample.min(axis=0) >= 0
        self.floor = np.where(sample.max(axis=0) <= 1.5, 0.003, 1).astype(np.float32)
        sample = self._compress(sample)
        self.mean, self.spread = sample.mean(axis=0), sample.std(axis=0) + 1e-3
        edges = [*pairs.starts[::BATCH], len(pairs.row)]
        batches = [
            _Batch(pairs[a:b], self._scale(pairs.values[a:b]), clicked[a:b])
            for a, b in pairwise(edges)
        ]
        self.weights = [_train(batches, np.random.default_rng([seed, n])) for n in range(count)]

    def adjust(self, pairs: Pairs) -> Array:
        """What to add to the first stage's log probabilities."""
        inputs, item = self._scale(pairs.values), np.minimum(pairs.item, OWN_WEIGHTS)
        return np.asarray(np.mean([_forward(w, inputs, item)[1] for w in self.weights], axis=0))

    def _compress(self, values: Array) -> Array:
        return np.where(self.logged, np.log(np.maximum(values, 0) + self.floor), values)

    def _scale(self, values: Array) -> Array:
        return np.asarray(np.clip((self._compress(values) - self.mean) / self.spread, -5, 5))


class _Batch:
    def __init__(self, pairs: Pairs, inputs: Array, clicked: Array) -> None:
        self.pairs, self.inputs, self.clicked = pairs, inputs, clicked
        self.item = np.minimum(pairs.item, OWN_WEIGHTS)
        indicators = (np.ones(len(inputs), dtype=np.float32), self.item, np.arange(len(inputs) + 1))
        self.by_item = sparse.csc_array(indicators, (OWN_WEIGHTS + 1, len(inputs)))


def _forward(weights: list[Array], inputs: Array, item: Array) -> tuple[Array, Array]:
    inner, bias, item_bias, outer, direct = weights
    hidden = inputs @ inner
    hidden += (bias + item_bias).take(item, axis=0)
    np.maximum(hidden, np.zeros_like(bias), out=hidden)
    return hidden, hidden @ outer + inputs @ direct


def _gradients(weights: list[Array], batch: _Batch) -> list[Array]:
    hidden, adjustment = _forward(weights, batch.inputs, batch.item)
    error = (batch.pairs.softmax(batch.pairs.first + adjustment) - batch.clicked) / BATCH
    active, outer = (hidden > 0) * error[:, None], weights[3]
    by_item = batch.by_item @ active * outer
    inner = batch.inputs.T @ active * outer
    return [inner, by_item.sum(axis=0), by_item, error @ hidden, error @ batch.inputs]


def _train(batches: list[_Batch], random: np.random.Generator) -> list[Array]:
    """Adam with weight decay, and a rate that falls to zero."""
    width = batches[0].inputs.shape[1]
    shapes = [(width, HIDDEN), (HIDDEN,), (OWN_WEIGHTS + 1, HIDDEN), (HIDDEN,), (width,)]
    weights, means, squares = ([np.zeros(s, dtype=np.float32) for s in shapes] for _ in range(3))
    weights[0] += random.normal(0, width**-0.5, (width, HIDDEN))
    order = np.concatenate([random.permutation(len(batches)) for _ in range(EPOCHS)])
    for step, batch in enumerate(order, 1):
        rate = RATE * (1 - step / len(order))
        gradients = _gradients(weights, batches[batch])
        for weight, mean, square, gradient in zip(weights, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            change = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            weight -= rate * (change + DECAY * weight)
    return weights
