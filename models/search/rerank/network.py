"""Networks of one hidden layer, with a softmax over each row's candidates."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from features.arrays import Array
from features.codes import one_hot
from features.context import Context
from features.search.candidates.pairs import Pairs
from models.optim import Adam
from models.search.rerank.scaling import Scaler

BATCH = 128  # rows
MIN_STEPS = 100  # a small log gets more epochs
RATE = 0.006
DECAY = 0.3
NOISE = 0.05  # times the root of the epochs: longer training needs more noise on its inputs
EMBEDDED = 200  # this many of the most clicked items have a bias of their own in each unit
PAIRS_AT_ONCE = 4_096  # few enough to stay in the processor's cache
STEP = 1 / 16  # training inputs are held as bytes, in steps smaller than their noise
SAMPLE = 10_000  # pairs that set the features' scales


class Networks:
    def __init__(
        self, parts: list[Pairs], count: int, hidden: int, epochs: int, context: Context
    ) -> None:
        """Empties `parts` as it scales them, so that memory need not hold both forms."""
        stride = max(1, sum(len(part.row) for part in parts) // SAMPLE)
        self.scaler = Scaler(np.concatenate([part.values[::stride] for part in parts]))
        batches: list[_Batch] = []
        while parts:
            batches += self._cut(parts.pop())

        def train(number: int) -> list[Array]:
            return _train(batches, hidden, epochs, np.random.default_rng([context.seed, number]))

        self.weights = replace(context, progress=False).map(train, range(count), "networks")

    def adjust(self, pairs: Pairs) -> Array:
        """What to add to the first stage's log probabilities."""
        parts = []
        for start in range(0, len(pairs.row), PAIRS_AT_ONCE):
            part = pairs[start : start + PAIRS_AT_ONCE]
            inputs, item = self.scaler.transform(part.values), np.minimum(part.item, EMBEDDED)
            parts.append(np.mean([_forward(w, inputs, item)[1] for w in self.weights], axis=0))
        return np.concatenate(parts)

    def _cut(self, pairs: Pairs) -> list["_Batch"]:
        batches = []
        for start, stop in pairwise([*pairs.starts[::BATCH], len(pairs.row)]):
            part = pairs[start:stop]
            steps = np.rint(self.scaler.transform(part.values) / STEP).clip(-127, 127)
            batches.append(_Batch(replace(part, values=steps.astype(np.int8))))
        return batches


class _Batch:
    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        self.inputs, self.item = pairs.values, np.minimum(pairs.item, EMBEDDED)
        self.by_item = one_hot(self.item, EMBEDDED + 1).T


def _forward(weights: list[Array], inputs: Array, item: Array) -> tuple[Array, Array]:
    inner, bias, item_bias, outer, direct = weights
    hidden = inputs @ inner
    hidden += (bias + item_bias).take(item, axis=0)
    np.maximum(hidden, np.zeros_like(bias), out=hidden)
    return hidden, hidden @ outer + inputs @ direct


def _gradients(weights: list[Array], batch: _Batch, inputs: Array) -> list[Array]:
    hidden, adjustment = _forward(weights, inputs, batch.item)
    error = (batch.pairs.softmax(batch.pairs.first + adjustment) - batch.pairs.y) / BATCH
    grad_outer = error @ hidden
    active = np.multiply(hidden > 0, error[:, None], out=hidden)
    grad_item, grad_inner = batch.by_item @ active * weights[3], inputs.T @ active * weights[3]
    return [grad_inner, grad_item.sum(axis=0), grad_item, grad_outer, error @ inputs]


def _train(
    batches: list[_Batch], hidden: int, epochs: int, random: np.random.Generator
) -> list[Array]:
    width = batches[0].inputs.shape[1]
    shapes = [(width, hidden), (hidden,), (EMBEDDED + 1, hidden), (hidden,), (width,)]
    weights = [np.zeros(shape, dtype=np.float32) for shape in shapes]
    weights[0] += random.normal(0, width**-0.5, (width, hidden))
    passes = max(epochs, MIN_STEPS // len(batches))
    order = np.concatenate([random.permutation(len(batches)) for _ in range(passes)])
    # Fresh noise would cost more than the step itself, so each step takes a window of this.
    longest = max(len(batch.inputs) for batch in batches)
    noise = random.standard_normal((2 * longest, width), np.float32) * (NOISE * passes**0.5)
    optimiser = Adam(weights, weight_decay=DECAY)
    rates = np.linspace(RATE, 0, len(order) + 1)[1:].tolist()
    starts = random.integers(longest, size=len(order))
    for i, start, rate in zip(order, starts, rates, strict=True):
        batch = batches[i]
        inputs = batch.inputs * np.float32(STEP)
        inputs += noise[start : start + len(inputs)]
        optimiser.step(_gradients(weights, batch, inputs), rate)
    return weights
