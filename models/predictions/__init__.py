"""What a model predicts for some rows, in the order of those rows."""

from models.predictions.base import Predictions, concat, mean
from models.predictions.candidates import Candidates, merge_repeats
from models.predictions.dense import ClassProbabilities, Dense, Probabilities, Values
from models.predictions.labels import LabelProbabilities

__all__ = [
    "Candidates",
    "ClassProbabilities",
    "Dense",
    "LabelProbabilities",
    "Predictions",
    "Probabilities",
    "Values",
    "concat",
    "mean",
    "merge_repeats",
]
