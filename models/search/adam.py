"""The optimiser of the small neural networks."""

from collections.abc import Sequence

import numpy as np

from models.predictions import Array

BETAS = (0.9, 0.99)


class Adam:
    """Adam with decoupled weight decay, and a learning rate that falls to zero over `steps`."""

    def __init__(self, weights: Sequence[Array], steps: int, rate: float, decay: float) -> None:
        self.weights, self.steps, self.rate, self.decay = weights, steps, rate, decay
        self.means = [np.zeros_like(weight) for weight in weights]
        self.squares = [np.zeros_like(weight) for weight in weights]
        self.done = 0

    def step(self, gradients: Sequence[Array]) -> None:
        """Change the weights in place. The gradients are overwritten, which saves copies."""
        self.done += 1
        rate = self.rate * (1 - self.done / self.steps)
        size = rate * (1 - BETAS[1] ** self.done) ** 0.5 / (1 - BETAS[0] ** self.done)
        for weight, mean, square, work in zip(
            self.weights, self.means, self.squares, gradients, strict=True
        ):
            mean *= BETAS[0]
            mean += (1 - BETAS[0]) * work
            work *= work
            work *= 1 - BETAS[1]
            square *= BETAS[1]
            square += work
            np.sqrt(square, out=work)
            work += 1e-8
            np.divide(mean, work, out=work)
            work *= size
            weight *= 1 - rate * self.decay
            weight -= work
