"""A row as two sparse bags: its query's parts, and its category, time and user's session."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from features.codes import distinct
from features.search.periods import interpolate
from features.sparse import scale_rows, tally
from models.predictions import Array
from models.search.sessions import DEFAULT_DELAY, other_rows, session_features
from models.search.similarity import TextVectors

MAX_GRAMS, MAX_WORDS = 3_000, 1_200  # the commonest get a vector
TIME_BINS = (6, 24, 82)  # over the training period: coarse for trends, and fine for single days
DELAYS = (1.5, 5.8, 6)  # the range in log seconds, and its bins
GAPS = {"since": (1, 8, 4), "until": (1, 8, 4), "unlabelled_delay": (1, 6, 4)}  # likewise
COUNTS = ("user_rows", "same_before", "same_after", "search_before")
TEXT_WEIGHT, OTHER_QUERY_WEIGHT, SESSION_WEIGHT = 1.5, 0.25, 0.5


@dataclass(frozen=True)
class Bags:
    text: sparse.csr_array
    context: sparse.csr_array
    clicked: sparse.csr_array  # rows by items: what the user clicked in other rows

    def take(self, rows: Array | slice) -> "Bags":
        return Bags(self.text[rows], self.context[rows], self.clicked[rows])

    @staticmethod
    def concat(parts: list["Bags"]) -> "Bags":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Bags(*(sparse.vstack(column, format="csr") for column in columns))


class EmbeddingInputs:
    def __init__(self, log: pl.DataFrame, names: pl.DataFrame, items: int) -> None:
        """`log` holds the labelled and the unlabelled rows."""
        self.log, self.items, self.days = log, items, float(log["when"].to_numpy().max())
        self.partitions = int(log["partition"].to_numpy().max()) + 1
        texts, _ = _distinct_texts(pl.concat([log["text"], names["text"]]))
        self.vocabularies = []
        for sizes, limit in (((2, 3), MAX_GRAMS), ((), MAX_WORDS)):
            vectors = TextVectors(texts, sizes)
            uses = np.bincount(vectors.known.indices, minlength=vectors.known.shape[1])
            self.vocabularies.append((vectors, np.argsort(-uses, kind="stable")[:limit]))

    def of_rows(self, rows: pl.DataFrame) -> Bags:
        count, others = len(rows), other_rows(rows, self.log)
        clicks, searches = others.drop_nulls("code"), others.filter(~pl.col("same"))
        clicked = tally(clicks["at"].to_numpy(), clicks["code"].to_numpy(), (count, self.items))
        owners = tally(searches["at"].to_numpy(), np.arange(len(searches)), (count, len(searches)))
        owners = scale_rows(owners, OTHER_QUERY_WEIGHT / np.sqrt(owners.sum(axis=1) + 1))
        when, delay = rows["when"].to_numpy(), rows["delay"].to_numpy()
        session = session_features(others, count)
        numbers = [np.log1p(np.maximum(session[name], 0)) for name in COUNTS]
        parts = [
            self._partition(rows),
            *(_bins(when, 0, self.days, bins) for bins in TIME_BINS),
            _bins(delay, *DELAYS),
            sparse.csr_array(np.column_stack([*numbers, (delay - DEFAULT_DELAY) / 2])),
            *(
                scale_rows(_bins(session[name], *bins), SESSION_WEIGHT * (session[name] >= 0))
                for name, bins in GAPS.items()
            ),
            SESSION_WEIGHT * clicked,
        ]
        context = sparse.hstack(parts, format="csr", dtype=np.float32)
        context.eliminate_zeros()
        text = self._text(rows["text"]) + owners @ self._text(searches["text"])
        return Bags(text, context, clicked)

    def of_names(self, names: pl.DataFrame, width: int) -> Bags:
        """Catalog names as if they were queries, with no time and no user."""
        context = self._partition(names)
        context.resize((len(names), width))
        clicked = sparse.csr_array((len(names), self.items), dtype=np.float32)
        return Bags(self._text(names["text"]), context, clicked)

    def _text(self, texts: pl.Series) -> sparse.csr_array:
        unique, at = _distinct_texts(texts)
        parts = [vectors.transform(unique)[:, columns] for vectors, columns in self.vocabularies]
        return TEXT_WEIGHT * sparse.hstack(parts, format="csr")[at]

    def _partition(self, rows: pl.DataFrame) -> sparse.csr_array:
        shape = (len(rows), self.partitions)
        return tally(np.arange(len(rows)), rows["partition"].to_numpy(), shape)


def _distinct_texts(texts: pl.Series) -> tuple[pl.DataFrame, Array]:
    """All in one partition, so that categories share what is learnt about a word."""
    return distinct(texts.to_frame("text").with_columns(partition=0))


def _bins(values: Array, low: float, high: float, bins: int) -> sparse.csr_array:
    lower, share = interpolate(values, low, high, bins)
    rows, shape = np.tile(np.arange(len(values)), 2), (len(values), bins + 1)
    return tally(rows, np.append(lower, lower + 1), shape, np.append(1 - share, share))
