"""Out-of-fold scores of simple models, weighted into one margin."""

import numpy as np
from scipy.optimize import nnls

from features.tabular.numbers import sample
from models.predictions import Array
from models.stacking import fit_logistic_blend
from models.tabular.target import MAX_SUMMARY, Classes, Target

MAX_CELLS = 300_000  # rows times classes that are enough for a few weights


class Calibration:
    """Non-negative weights and a shift that turn scores into log probabilities, or into values.

    `scores` is members by rows by classes (or targets), and only `rows` of it are out of fold.
    """

    def __init__(self, scores: Array, target: Target, rows: Array) -> None:
        rows = sample(rows, MAX_CELLS // target.width)
        count, width = len(scores), target.width
        members = scores[:, rows].reshape(count, -1).T.astype(float)
        self.weights = np.zeros(count)
        self.shift = np.log(target.constant) if isinstance(target, Classes) else target.constant
        if not len(rows):
            return
        if not isinstance(target, Classes):
            self.weights = nnls(members, target.y[rows].ravel())[0]
            return
        scale = members.std(axis=0) + 1e-9
        # The shift is a multiple of the log prior, plus an intercept for each of a few classes.
        shifts = np.column_stack([self.shift, *(np.eye(width) if width <= MAX_SUMMARY else [])])
        weights = fit_logistic_blend(
            np.hstack([members / scale, np.tile(shifts, (len(rows), 1))]),
            (target.y[rows, None] == np.arange(width)).ravel(),
            l2=0.5,
            row=np.repeat(np.arange(len(rows)), width),
            unlisted=0.0,
        ).weights
        self.weights, self.shift = weights[:count] / scale, shifts @ weights[count:]

    def margins(self, scores: Array) -> Array:
        margins: Array = np.tensordot(self.weights, scores, 1) + self.shift
        return margins
