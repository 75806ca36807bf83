"""A feed-forward network in NumPy, trained by AdamW, with a moving average of its weights."""

from itertools import pairwise

import numpy as np

from features.arrays import Array
from models.optim import Adam

BETAS = (0.9, 0.98)
SCALE_SPEED = 6  # the input scales must move far to switch an input off


class Network:
    """ReLU layers after a learnt scale for each input, which lets it ignore useless ones.

    All weights are views of one vector, so that a step of the optimiser is a few operations.
    """

    def __init__(
        self,
        widths: list[int],
        dropout: float,
        weight_decay: float,
        l1: float,
        ema_decay: float,
        random: np.random.Generator,
    ) -> None:
        self.dropout, self.l1, self.ema_decay, self.random = dropout, l1, ema_decay, random
        self.shapes = [(1, widths[0])]
        for inputs, outputs in pairwise(widths):
            self.shapes += [(inputs, outputs), (1, outputs)]
        size = sum(rows * columns for rows, columns in self.shapes)
        self.weights, self.average, self.gradient = np.zeros((3, size), np.float32)
        self.layers, self.gradients = self._views(self.weights), self._views(self.gradient)
        self.layers[0][:] = 1
        for matrix in self.layers[1:-2:2]:
            matrix[:] = random.normal(0, np.sqrt(1 / len(matrix)), matrix.shape)
        self.average[:] = self.weights
        scales, others = np.split(self.weights, widths[:1])
        self.scale_adam = Adam([scales], BETAS, weight_decay / SCALE_SPEED, eps=1.4e-8)
        self.adam = Adam([others], BETAS, weight_decay, eps=1.4e-8)

    def _views(self, vector: Array) -> list[Array]:
        ends = np.cumsum([rows * columns for rows, columns in self.shapes])
        parts = np.split(vector, ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def outputs(self, inputs: Array) -> Array:
        layers, hidden = _scaled(self._views(self.average)), inputs
        for matrix, bias in zip(layers[:-2:2], layers[1:-2:2], strict=True):
            hidden = np.maximum(hidden @ matrix + bias, 0)
        outputs: Array = hidden @ layers[-2] + layers[-1]
        return outputs

    def forward(self, inputs: Array) -> Array:
        """The outputs with dropout, keeping what `step` needs."""
        layers, self.hidden, self.gates = _scaled(self.layers), [inputs], []
        for matrix, bias in zip(layers[:-2:2], layers[1:-2:2], strict=True):
            hidden = self.hidden[-1] @ matrix
            hidden += bias
            active = hidden > 0
            if self.dropout:
                noise = self.random.bit_generator.random_raw(hidden.size // 8 + 1).view(np.uint8)
                active &= noise[: hidden.size].reshape(hidden.shape) >= int(256 * self.dropout)
            gate = active * np.float32(1 / (1 - self.dropout))
            hidden *= gate
            self.hidden.append(hidden)
            self.gates.append(gate)
        outputs: Array = self.hidden[-1] @ layers[-2] + layers[-1]
        return outputs

    def step(self, grad_output: Array, learning_rate: float) -> None:
        """Learn from the loss's gradient at the outputs of the last `forward`."""
        gradient = grad_output
        for i in reversed(range(len(self.hidden))):
            np.matmul(self.hidden[i].T, gradient, out=self.gradients[2 * i + 1])
            self.gradients[2 * i + 2][:] = gradient.sum(axis=0)
            if i:
                gradient = gradient @ self.layers[2 * i + 1].T
                gradient *= self.gates[i - 1]
        # So far the first layer's gradient is that of its product with the scales.
        by_scale = np.einsum("ij,ij->i", self.gradients[1], self.layers[1])
        self.gradients[1] *= self.layers[0].T
        self.scale_adam.step([by_scale], SCALE_SPEED * learning_rate)
        self.adam.step([self.gradient[len(by_scale) :]], learning_rate)

        shrinkage, steps = learning_rate * self.l1, self.adam.steps
        self.layers[1] -= self.layers[1].clip(-shrinkage, shrinkage)
        if steps % 4 == 0:  # four steps of the moving average at once
            kept = min(self.ema_decay, steps / (steps + 4)) ** 4
            self.average += (1 - kept) * (self.weights - self.average)


def _scaled(layers: list[Array]) -> list[Array]:
    """The layers with the input scales inside the first, which spares a product in each step."""
    scale, first, *others = layers
    return [scale.T * first, *others]
