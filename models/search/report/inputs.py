"""The features that a classifier can be given, by name."""

import polars as pl
from scipy import sparse
from sklearn.base import TransformerMixin

from features.counts import BinaryWords, CharacterCounts, CharacterPairs
from features.dates import DateBins
from features.periods import period_of
from features.search.partitions import clean
from models.errors import unknown

# Each name's transformer, and the column that it reads.
FEATURES: dict[str, tuple[type[TransformerMixin], str]] = {
    "letters": (CharacterCounts, "query"),
    "bigrams": (CharacterPairs, "query"),
    "words": (BinaryWords, "query"),
    "date": (DateBins, "time"),
}
# Times are rounded to this many steps of the training period, a day or so in the Xbox log.
# Without that, hardly two rows would be the same.
STEPS = 84


def feature_names(features: str) -> list[str]:
    """The parts of, say, "letters+date"."""
    names = [name.strip() for name in features.split("+")]
    for name in names:
        if name not in FEATURES:
            raise unknown("feature", name, FEATURES)
    return [name for name in FEATURES if name in names]


class ClassifierInputs:
    """Fitted features. `rows` keeps only what they read, so that equal rows can be merged."""

    def __init__(self, features: str, clicks: pl.DataFrame) -> None:
        parts = [FEATURES[name] for name in feature_names(features)]
        self.columns = list(dict.fromkeys(column for _, column in parts))
        days = clicks["query_day"].to_numpy()
        self.first, last = period_of(days)
        self.step = (last - self.first) / STEPS or 1.0
        rows = self.rows(clicks).unique()
        self.fitted = [(make().fit(rows[column]), column) for make, column in parts]

    def rows(self, clicks: pl.DataFrame) -> pl.DataFrame:
        steps = ((clicks["query_day"] - self.first) / self.step).clip(0, STEPS).round()
        return pl.DataFrame({"query": clean(clicks["query"]), "time": steps}).select(self.columns)

    def matrix(self, rows: pl.DataFrame) -> sparse.csr_array:
        parts = [transformer.transform(rows[column]) for transformer, column in self.fitted]
        return sparse.hstack(parts, format="csr")
