import numpy as np
import pytest

from models.optim import Adam


def test_steps_equal_the_textbook_adamw():
    random = np.random.default_rng(0)
    weights = random.normal(size=5).astype(np.float32)
    expected, mean, square = weights.astype(float), 0, 0
    adam = Adam([weights], betas=(0.8, 0.95), weight_decay=0.3)
    for step, rate in enumerate([0.1, 0.05, 0.2, 0.01], 1):
        gradient = random.normal(size=5)
        mean, square = 0.8 * mean + 0.2 * gradient, 0.95 * square + 0.05 * gradient**2
        update = mean / (1 - 0.8**step) / np.sqrt(square / (1 - 0.95**step))
        expected = expected * (1 - rate * 0.3) - rate * update
        adam.step([gradient.astype(np.float32)], rate)
    assert weights == pytest.approx(expected, abs=1e-5)
