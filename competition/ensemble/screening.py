"""Which members beat chance. Among many that do not, some would help by luck and get weight."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import polars as pl

from features.arrays import Array
from models.predictions import Predictions

FALSE_PASSES = 0.1  # how many members of pure noise may be expected to pass, however many there are
MAX_SCORES = 50_000  # of a member; enough to detect any skill that deserves a weight


def z_scores(parts: Sequence[Predictions], y: pl.Series) -> Array:
    """By how many standard errors each member favours the true answers more than a guess would."""
    rows = np.arange(0, len(y), len(y) * min(parts[0].width, 10) // MAX_SCORES + 1)
    agreement = np.array([part.take(rows).agreement(y[rows]) for part in parts], dtype=float)
    return np.asarray(agreement.sum(axis=1) / (np.sqrt(np.sum(agreement**2, axis=1)) + 1e-9))


def beats_chance(z: Array) -> Array:
    return z > NormalDist().inv_cdf(1 - FALSE_PASSES / len(z))


def fallback_weights(z: Array) -> Array:
    """For when no member is significant: weights proportional to exp(z²/2)."""
    odds: Array = np.exp(np.maximum(z, 0) ** 2 / 2)
    return odds / float(odds.sum())
