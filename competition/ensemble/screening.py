"""Which members know anything. Among many that do not, some would help by luck and get weight."""

from statistics import NormalDist

import numpy as np
import polars as pl

from competition.ensemble.oof_matrix import OofMatrix
from models.predictions import Array

LUCKY = 0.1  # how many members of pure noise may be expected to pass, however many there are


def evidence(table: OofMatrix) -> Array:
    """By how many standard errors each member favours the right answer more than a guess would."""
    if table.rows == 0:
        return np.zeros(table.members)
    if table.items is None:
        said = pl.DataFrame(table.scores.toarray(), orient="row").select(pl.all().rank()).to_numpy()
        favour = (said - said.mean(axis=0)) * (table.right - table.right.mean())[:, None]
    else:
        favour = table.by_row(table.right - 1 / table.items).astype(float)
    errors: Array = favour.sum(axis=0) / (np.sqrt(np.sum(favour**2, axis=0)) + 1e-9)
    return errors


def beats_chance(errors: Array) -> Array:
    return errors > NormalDist().inv_cdf(1 - LUCKY / len(errors))


def hedge(errors: Array) -> Array:
    """Weights for when no member has proved itself: each as likely as it is to know something."""
    odds: Array = np.exp(np.maximum(errors, 0) ** 2 / 2)
    return odds / float(odds.sum())
