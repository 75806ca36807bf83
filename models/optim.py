"""The optimiser of the models that are trained by gradient descent."""

from collections.abc import Sequence

import numpy as np

from features.arrays import Array


class Adam:
    """Adam with decoupled weight decay (AdamW). It works in place, and allocates nothing.

    Args:
        weights: The arrays to optimise. One flat vector is quicker than many small arrays.
        betas: The decay of the running means of the gradient and of its square.
        weight_decay: Each step shrinks the weights by this times the learning rate.
        eps: Added to the root of the mean squared gradient.

    Example:
        >>> weights = np.zeros(1)
        >>> adam = Adam([weights])
        >>> for _ in range(300):
        ...     adam.step([weights - 3], learning_rate=0.1)
        >>> weights.round(2).tolist()
        [3.0]
    """

    def __init__(
        self,
        weights: Sequence[Array],
        betas: tuple[float, float] = (0.9, 0.99),
        weight_decay: float = 0.0,
        eps: float = 1e-8,
    ) -> None:
        self.weights, self.betas, self.weight_decay, self.eps = weights, betas, weight_decay, eps
        # Decayed sums take fewer operations than means. `step` corrects for the difference.
        self.sums = [np.zeros_like(weight) for weight in weights]
        self.squares = [np.zeros_like(weight) for weight in weights]
        self.steps = 0

    def step(self, gradients: Sequence[Array], learning_rate: float) -> None:
        """Move the weights against their gradients, which are overwritten as scratch space."""
        self.steps += 1
        beta1, beta2 = self.betas
        sum_weight, square_weight = ((1 - beta**self.steps) / (1 - beta) for beta in self.betas)
        for weight, total, squares, work in zip(
            self.weights, self.sums, self.squares, gradients, strict=True
        ):
            work += 1e-12  # keeps the sums of unused weights from becoming slow denormal numbers
            total *= beta1
            total += work
            work *= work
            squares *= beta2
            squares += work
            np.sqrt(squares, out=work)
            work += self.eps / (1 - beta2) ** 0.5
            np.divide(total, work, out=work)
            work *= learning_rate * square_weight**0.5 / sum_weight
            weight *= 1 - learning_rate * self.weight_decay
            weight -= work
