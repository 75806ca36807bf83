"""A feed-forward network in NumPy, trained by AdamW, with a moving average of its weights."""

from itertools import pairwise

import numpy as np

from models.predictions import Array


class Network:
    """ReLU layers after a learnt scale for each input, which lets it ignore useless ones.

    All weights are views of one vector, so that a step of the optimiser is a few operations.
    """

    def __init__(self, widths: list[int], dropout: float, random: np.random.Generator) -> None:
        self.dropout, self.random, self.steps = dropout, random, 0
        self.shapes = [(1, widths[0])]
        for inputs, outputs in pairwise(widths):
            self.shapes += [(inputs, outputs), (1, outputs)]
        size = sum(rows * columns for rows, columns in self.shapes)
        vectors = np.zeros((5, size), np.float32)
        self.weights, self.average, self.gradient, self.momentum, self.variance = vectors
        self.layers, self.gradients = self._views(self.weights), self._views(self.gradient)
        self.layers[0][:] = 1
        for matrix in self.layers[1:-2:2]:
            matrix[:] = random.normal(0, np.sqrt(1 / len(matrix)), matrix.shape)
        self.average[:] = self.weights

    def _views(self, vector: Array) -> list[Array]:
        ends = np.cumsum([rows * columns for rows, columns in self.shapes])
        parts = np.split(vector, ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def outputs(self, inputs: Array) -> Array:
        scale, *layers = self._views(self.average)
        hidden: Array = inputs * scale
        for matrix, bias in zip(layers[:-2:2], layers[1:-2:2], strict=True):
            hidden = np.maximum(hidden @ matrix + bias, 0)
        outputs: Array = hidden @ layers[-2] + layers[-1]
        return outputs

    def forward(self, inputs: Array) -> Array:
        """The outputs with dropout, keeping what `step` needs."""
        scale, *layers = self.layers
        self.inputs, self.hidden, self.gates = inputs, [inputs * scale], []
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

    def step(self, slope: Array, rate: float, decay: float, l1: float, memory: float) -> None:
        """Learn from the loss's gradient at the last outputs. `memory` is the average's."""
        for at in reversed(range(len(self.hidden))):
            np.matmul(self.hidden[at].T, slope, out=self.gradients[2 * at + 1])
            self.gradients[2 * at + 2][:] = slope.sum(axis=0)
            slope = slope @ self.layers[2 * at + 1].T
            slope *= self.gates[at - 1] if at else self.inputs
        self.gradients[0][:] = slope.sum(axis=0)
        self.steps += 1
        gradient = self.gradient
        gradient += 1e-12  # keeps the moments of unused weights from becoming slow denormals
        self.momentum *= 0.9
        self.momentum += gradient
        gradient *= gradient
        self.variance *= 0.98
        self.variance += gradient
        change = np.sqrt(self.variance, out=gradient)
        change += 1e-7
        np.divide(self.momentum, change, out=change)
        change *= rate * 0.1 / (1 - 0.9**self.steps) * ((1 - 0.98**self.steps) / 0.02) ** 0.5
        self.gradients[0] *= 6  # the scales must move far to switch an input off
        self.weights *= 1 - rate * decay
        self.weights -= change
        self.layers[1] -= self.layers[1].clip(-rate * l1, rate * l1)
        if self.steps % 4 == 0:
            self.average += (1 - min(memory, self.steps / (self.steps + 4)) ** 4) * (
                self.weights - self.average
            )
