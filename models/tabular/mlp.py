"""A multilayer perceptron on piecewise-linear encodings of the numbers."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil

import numpy as np
import polars as pl

from features.arrays import Array
from features.context import Context
from features.tabular.numbers import AsinhScaler, quantile_knots, sample
from models.params import param
from models.tabular.base import (
    TabularModel,
    digits_param,
    embeddings_param,
    encode_numbers_param,
    formulas_param,
    pairs_param,
    shares_param,
    subsets_param,
)
from models.tabular.inputs import DenseFeatures, DenseMatrix
from models.tabular.network import Network
from models.tabular.size import Size
from models.tabular.training import Training

MAX_BINS = 600  # over all columns
MAX_ROWS_SEEN = 3_000_000  # over all epochs
PATIENCE_ROWS = 150_000  # so many rows without gain end the training, however few epochs they are
LARGE = 40_000  # from here on, a twentieth of the rows is enough to stop by
BAGGED_ROWS = 3_000
BLOCK_ROWS = 4096


class PiecewiseLinearEncoder:
    """Adds ramps between each number's quantiles, and one-hot codes, a batch at a time."""

    def __init__(self, dense: DenseMatrix, bins: int) -> None:
        self.scaler = AsinhScaler(dense.values)
        compact = self.compact(replace(dense, matrix=sample(dense.matrix)))
        numbers = dense.values.shape[1]
        first_code = compact.shape[1] - dense.n_codes
        bins = min(bins, MAX_BINS // max(numbers, 1))
        # Each input is clip((column - centre) / half width), so one operation makes them all.
        ramps = [(i, 0.0, 1.0, 6.0) for i in range(first_code)]
        for i in range(numbers if bins > 1 else 0):
            knots = quantile_knots(compact[:, i], bins).tolist()
            if len(knots) > 2:
                ramps += [(i, (a + b) / 2, 1 / max(b - a, 1e-6), 0.5) for a, b in pairwise(knots)]
        self.first_level = len(ramps)
        for i, codes in enumerate(dense.codes.T, first_code):
            ramps += [(i, level, 1.0, 1.0) for level in np.unique(codes)]
        columns, self.centres, self.slopes, self.limits = (
            np.array(ramps, np.float32).reshape(-1, 4).T.copy()
        )
        self.columns = columns.astype(int)

    def compact(self, dense: DenseMatrix) -> Array:
        """Row after row. It is scaled in pieces, since that takes several copies."""
        width = dense.matrix.shape[1] + len(self.scaler.incomplete)
        compact = np.empty((len(dense.matrix), width), np.float32)
        for at in range(0, len(compact), BLOCK_ROWS):
            piece = replace(dense, matrix=dense.matrix[at : at + BLOCK_ROWS])
            compact[at : at + BLOCK_ROWS] = piece.scaled(self.scaler)
        return compact

    def expand(self, compact: Array) -> Array:
        inputs: Array = np.take(compact, self.columns, axis=1)
        inputs -= self.centres
        inputs *= self.slopes
        np.minimum(inputs, self.limits, out=inputs)
        np.maximum(inputs, -self.limits, out=inputs)
        inputs[:, self.first_level :] = inputs[:, self.first_level :] == 0
        return inputs


@dataclass
class MLP(TabularModel[DenseMatrix]):
    """A neural network that stops early. On a small table it is the mean of several.

    Its parameters are declared below, and `podium models` lists them.

    Example:
        >>> rows = pl.DataFrame({"size": np.arange(200) % 20, "plan": ["a", "b"] * 100})
        >>> model = MLP(hidden_size=16).fit(rows, y=rows["size"] > 9)
        >>> model.predict(rows[[0, 19]]).most_likely().tolist()
        [0, 1]
    """

    hidden_size: int = param(
        128, "Units in each hidden layer", ge=1, le=4096, search=(32, 256), log=True
    )
    layers: int = param(2, "Hidden layers", ge=1, le=16, search=(1, 3))
    learning_rate: float = param(
        0.003, "Adam's step size", gt=0, le=1, search=(0.0005, 0.01), log=True
    )
    weight_decay: float = param(
        0.05, "Decay of the weights, as in AdamW", ge=0, le=1, search=(0.003, 0.5), log=True
    )
    dropout: float = param(0.15, "The share of units dropped", ge=0, le=0.9, search=(0.0, 0.5))
    epochs: int = param(60, "The most passes over the rows", ge=1)
    patience: int = param(6, "Stop after so many epochs without gain on held-out rows", ge=1)
    batch_size: int = param(0, "Rows in a step; 0 chooses by the number of rows", ge=0)
    bins: int = param(24, "Piecewise-linear bins for each number", ge=0, search=(0, 32))
    pairs: int = pairs_param()
    formulas: int = formulas_param()
    l1: float = param(
        0.1,
        "Shrinkage of the first layer's weights, which drops weak inputs",
        ge=0,
        le=1,
        search=(0.0, 0.2),
    )
    encode_numbers: bool = encode_numbers_param()
    subsets: int = subsets_param()
    digits: bool = digits_param()
    shares: bool = shares_param()
    embeddings: str = embeddings_param()

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        size = Size.of(rows, context).widened(self.subsets, self.digits, self.shares)
        bagged = max(size.rows, min(5 * size.rows, 5 * BAGGED_ROWS))
        seen = min(bagged * min(self.epochs, 20), 400_000 + 2 * size.rows, MAX_ROWS_SEEN)
        inputs = size.features + min(size.features * self.bins / 2, MAX_BINS) + 100
        weights = self.hidden_size * (inputs + self.hidden_size * (self.layers - 1) + size.outputs)
        features = size.feature_seconds + self._embedding_seconds(rows, y, context)
        return features + seen * (1.5e-6 + 8e-11 * weights)

    def _features(self) -> DenseFeatures:
        return DenseFeatures.of(self)

    def _fit(self, dense: DenseMatrix, training: Training) -> bool:
        self.encoder = PiecewiseLinearEncoder(dense, self.bins)
        if not len(self.encoder.columns):
            return False
        compact, start = self.encoder.compact(dense), dense.margins.astype(np.float32)
        del dense
        every = np.arange(len(compact))
        random = np.random.default_rng(training.context.seed)
        splits = training.holdouts(BAGGED_ROWS) or [(every, every)]
        is_large = len(every) >= LARGE and training.can_spare_rows
        self.networks = [
            self._train(compact, start, split, random, go_on=not is_large)
            for split in ([training.small_holdout()] if is_large else splits)
        ]
        return True

    def _train(
        self,
        compact: Array,
        start: Array,
        split: tuple[Array, Array],
        random: np.random.Generator,
        go_on: bool,
    ) -> Network:
        """Stop early on the held-out rows, then perhaps go on briefly with all rows."""
        train, valid = split
        hidden = [self.hidden_size] * self.layers
        widths = [len(self.encoder.columns), *hidden, self.target.n_outputs]
        largest = 256 if len(compact) < LARGE else 512 if len(compact) < 100_000 else 1024
        batch = self.batch_size or int(np.clip(len(compact) // 24, 32, largest))
        ema_decay = 1 - 1 / max(2 * len(compact) / batch, 2)  # averages over two epochs
        network = Network(widths, self.dropout, self.weight_decay, self.l1, ema_decay, random)

        def epoch(rows: Array, learning_rate: float) -> None:
            for part in np.array_split(random.permutation(rows), ceil(len(rows) / batch)):
                margins = network.forward(self.encoder.expand(compact[part])) + start[part]
                gradient = self.target.weighted(self.target.gradient(margins, part), part)
                network.step(gradient / len(part), learning_rate)

        patience = min(self.patience, ceil(PATIENCE_ROWS / len(train)))
        lowest, best_epoch, best = np.inf, 0, network.average.copy()
        for done in range(min(self.epochs, max(MAX_ROWS_SEEN // len(compact), 2)) + 1):
            if done:
                epoch(train, self.learning_rate)
            loss = self.target.loss(self._apply(network, compact[valid], start[valid]), valid)
            if loss < lowest * (1 - 1e-4):
                lowest, best_epoch, best = loss, done, network.average.copy()
            elif done - best_epoch >= patience:
                break
        network.weights[:] = network.average[:] = best
        for _ in range(ceil(best_epoch / 4) if go_on else 0):
            epoch(np.arange(len(compact)), self.learning_rate / 2)
        return network

    def _apply(self, network: Network, compact: Array, start: Array) -> Array:
        parts = np.array_split(compact, len(compact) // BLOCK_ROWS + 1)
        outputs = [network.outputs(self.encoder.expand(part)) for part in parts]
        return self.target.inverse_link(start + np.vstack(outputs))

    def _estimate(self, dense: DenseMatrix) -> Array:
        compact, start = self.encoder.compact(dense), dense.margins.astype(np.float32)
        estimates = [self._apply(network, compact, start) for network in self.networks]
        mean: Array = np.mean(estimates, axis=0, dtype=float)
        return mean
