"""What a model predicts for some rows, in the order of those rows."""

from features.arrays import Array
from features.codes import positions
from models.predictions.base import Predictions, concat, mean
from models.predictions.candidates import Candidates, merge_repeats
from models.predictions.dense import ClassProbabilities, Dense, Probabilities, Values

__all__ = [
    "Array",
    "Candidates",
    "ClassProbabilities",
    "Dense",
    "Predictions",
    "Probabilities",
    "Values",
    "concat",
    "mean",
    "merge_repeats",
    "positions",
]
