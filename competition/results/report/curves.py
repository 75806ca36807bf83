"""ROC and calibration, as points in the unit square."""

from dataclasses import dataclass

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from competition.runs.run import Run
from models.predictions import Probabilities

POINTS = 200


@dataclass(frozen=True)
class Curves:
    name: str
    roc: list[tuple[float, float]]
    calibration: list[tuple[float, float]]


def curves(name: str, run: Run) -> Curves:
    assert run.rows is not None and isinstance(run.oof, Probabilities)
    labels, said = run.rows["label"].to_numpy(), run.oof.values
    false, true, _ = roc_curve(labels, said, drop_intermediate=False)
    # Evenly along the curve, so that the long straight step of a tie keeps both its ends.
    at = np.searchsorted(false + true, np.linspace(0, 2, POINTS))
    at = np.unique(np.clip([at - 1, at], 0, len(false) - 1))
    found, predicted = calibration_curve(labels, said, n_bins=10, strategy="quantile")
    return Curves(
        name, list(zip(false[at], true[at], strict=True)), list(zip(predicted, found, strict=True))
    )
