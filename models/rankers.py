"""The second stage. A ranker learns what to add to the first stage's log probabilities."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from features.arrays import Array
from features.codes import one_hot
from features.context import Context
from features.pairs import Pairs
from models.boosting import deterministic_params, fit_booster, lightgbm
from models.optim import Adam

CLIP = 5  # standard deviations
RIDGE = 0.1  # keeps whitening from blowing up the directions that hardly vary
BATCH = 128  # rows
MIN_STEPS = 100  # a small log gets more epochs
RATE = 0.006
DECAY = 0.3
NOISE = 0.05  # times the root of the epochs: longer training needs more noise on its inputs
EMBEDDED = 200  # this many of the most clicked items have a bias of their own in each unit
PAIRS_AT_ONCE = 4_096  # few enough to stay in the processor's cache
STEP = 1 / 16  # training inputs are held as bytes, in steps smaller than their noise
SAMPLE = 10_000  # pairs that set the features' scales
TREE_PARAMS = {
    "num_leaves": 31,
    "min_sum_hessian_in_leaf": 10,
    "lambda_l2": 30,
    "feature_fraction": 0.2,
    "extra_trees": True,
    "max_bin": 63,
    "bin_construct_sample_cnt": 50_000,
    "feature_pre_filter": False,
}
TOTAL_STEP = 24  # the learning rate times the number of trees


class Scaler:
    """Takes logarithms, standardises, and whitens, since many features say nearly the same."""

    def __init__(self, sample: Array, ridge: float = RIDGE) -> None:
        # Counts and shares are long-tailed, so they enter as logarithms.
        self.logged = sample.min(axis=0) >= 0
        self.floor = np.where(sample.max(axis=0) <= 1.5, 0.003, 1).astype(np.float32)[self.logged]
        logs = self._logs(sample)
        self.mean, self.std = logs.mean(axis=0), logs.std(axis=0) + 1e-3
        standard = self._standardise(sample)
        variances, axes = np.linalg.eigh((standard.T @ standard).astype(float) / len(sample))
        self.whitening = ((axes * (variances + ridge) ** -0.5) @ axes.T).astype(np.float32)

    def transform(self, values: Array) -> Array:
        return np.asarray(self._standardise(values) @ self.whitening)

    def _logs(self, values: Array) -> Array:
        logs = values.astype(np.float32, order="F")
        logs[:, self.logged] = np.log(np.maximum(logs[:, self.logged] + self.floor, self.floor))
        return logs

    def _standardise(self, values: Array) -> Array:
        scaled = self._logs(values)
        scaled -= self.mean
        scaled /= self.std
        return np.clip(scaled, -CLIP, CLIP, out=scaled)


class Networks:
    """Networks of one hidden layer, with a softmax over each row's candidates."""

    def __init__(
        self,
        parts: list[Pairs],
        count: int,
        hidden: int,
        epochs: int,
        context: Context,
        embedded: int = EMBEDDED,
        ridge: float = RIDGE,
    ) -> None:
        """Empties `parts` as it scales them, so that memory need not hold both forms.

        The first `embedded` item codes have a bias of their own.
        """
        self.embedded = embedded
        stride = max(1, sum(len(part.row) for part in parts) // SAMPLE)
        self.scaler = Scaler(np.concatenate([part.values[::stride] for part in parts]), ridge)
        batches: list[_Batch] = []
        while parts:
            batches += self._cut(parts.pop())

        def train(number: int) -> list[Array]:
            return _train(batches, hidden, epochs, np.random.default_rng([context.seed, number]))

        self.weights = replace(context, progress=False).map(train, range(count), "networks")

    def adjust(self, pairs: Pairs) -> Array:
        parts = []
        for start in range(0, len(pairs.row), PAIRS_AT_ONCE):
            part = pairs[start : start + PAIRS_AT_ONCE]
            inputs, item = self.scaler.transform(part.values), np.minimum(part.item, self.embedded)
            parts.append(np.mean([_forward(w, inputs, item)[1] for w in self.weights], axis=0))
        return np.concatenate(parts)

    def _cut(self, pairs: Pairs) -> list["_Batch"]:
        batches = []
        for start, stop in pairwise([*pairs.starts[::BATCH], len(pairs.row)]):
            part = pairs[start:stop]
            steps = np.rint(self.scaler.transform(part.values) / STEP).clip(-127, 127)
            item = np.minimum(part.item, self.embedded)
            batches.append(_Batch(replace(part, item=item, values=steps.astype(np.int8))))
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
    pairs = batch.pairs
    error = (pairs.softmax(pairs.first + adjustment) * pairs.row_weights - pairs.y) / BATCH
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


class Trees:
    """LightGBM, with a softmax over each row's candidates."""

    def __init__(self, parts: Sequence[Pairs], count: int, context: Context) -> None:
        y = np.concatenate([part.y for part in parts])
        first = np.concatenate([part.first for part in parts])
        weights = np.concatenate([part.row_weights for part in parts])
        ends = np.cumsum([len(part.row) for part in parts])[:-1]

        def objective(scores: Array, _: object) -> tuple[Array, Array]:
            by_part = zip(parts, np.split(scores.astype(np.float32), ends), strict=True)
            proba = np.concatenate([part.softmax(own) for part, own in by_part])
            return weights * proba - y, np.maximum(weights * proba * (1 - proba), 1e-6)

        rate = min(TOTAL_STEP / count, 0.3)
        params = deterministic_params(context) | TREE_PARAMS
        params |= {"objective": objective, "learning_rate": rate}
        values = np.concatenate([part.values for part in parts], dtype=np.float32)
        data = lightgbm().Dataset(values, y, init_score=first.astype(float))
        self.booster = fit_booster(params, data, count)[0]

    def adjust(self, pairs: Pairs) -> Array:
        # Other slices of rows take the other cores.
        return np.asarray(self.booster.predict(pairs.values, raw_score=True, num_threads=1))
