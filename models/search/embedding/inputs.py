"""A row as two sparse bags: its query's parts, and its category, time and user's session."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.batch import Batch
from features.codes import distinct, one_hot
from features.search.sessions import DEFAULT_DELAY, other_rows, session_features
from features.search.tokens import TokenIndex
from features.sparse import scale_rows, tally
from features.splines import linear_splines

MAX_GRAMS, MAX_WORDS = 3_000, 1_200  # the commonest get a vector
TIME_BINS = (6, 24, 82)  # over the training period: coarse for trends, and fine for single days
DELAYS = (1.5, 5.8, 6)  # the range in log seconds, and its bins
GAPS = {"since": (1, 8, 4), "until": (1, 8, 4), "unlabelled_delay": (1, 6, 4)}  # likewise
COUNTS = ("user_rows", "same_before", "same_after", "search_before")
TEXT_WEIGHT, OTHER_QUERY_WEIGHT, SESSION_WEIGHT = 1.5, 0.25, 0.5


@dataclass(frozen=True)
class Bags(Batch):
    text: sparse.csr_array
    context: sparse.csr_array
    clicked: sparse.csr_array  # rows by items: what the user clicked in other rows


class EmbeddingInputs:
    def __init__(self, log: pl.DataFrame, names: pl.DataFrame, items: int, forward: bool) -> None:
        """`log` holds the labelled and the unlabelled rows. `forward` is for later test rows."""
        self.time_bins = TIME_BINS[:1] if forward else TIME_BINS  # a day's trend will not last
        self.log, self.items, self.days = log, items, float(log["when"].to_numpy().max())
        self.partitions = int(log["partition"].to_numpy().max()) + 1
        # Without partitions, so that categories share what is learnt about a word.
        texts, _ = distinct(pl.concat([log.select("text"), names.select("text")]))
        self.vocabularies = []
        for sizes, limit in (((2, 3), MAX_GRAMS), ((), MAX_WORDS)):
            index = TokenIndex(texts, sizes)
            self.vocabularies.append((index, np.argsort(-index.frequency, kind="stable")[:limit]))

    def of_rows(self, rows: pl.DataFrame) -> Bags:
        count, others = len(rows), other_rows(rows, self.log)
        clicks, searches = others.drop_nulls("code"), others.filter(~pl.col("same"))
        clicked = tally(clicks["at"].to_numpy(), clicks["code"].to_numpy(), (count, self.items))
        owners = one_hot(searches["at"].to_numpy(), count).T.tocsr()
        owners = scale_rows(owners, OTHER_QUERY_WEIGHT / np.sqrt(owners.sum(axis=1) + 1))
        when, delay = rows["when"].to_numpy(), rows["delay"].to_numpy()
        session = session_features(others, count)
        numbers = [np.log1p(np.maximum(session[name], 0)) for name in COUNTS]
        gaps = {name: np.where(session[name] < 0, np.nan, session[name]) for name in GAPS}
        parts = [
            self._partition(rows),
            *(_bins(when, 0, self.days, bins) for bins in self.time_bins),
            _bins(delay, *DELAYS),
            sparse.csr_array(np.column_stack([*numbers, (delay - DEFAULT_DELAY) / 2])),
            *(SESSION_WEIGHT * _bins(gaps[name], *bins) for name, bins in GAPS.items()),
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
        unique, inverse = distinct(texts.to_frame("text"))
        parts = [index.transform(unique)[:, columns] for index, columns in self.vocabularies]
        return TEXT_WEIGHT * sparse.hstack(parts, format="csr")[inverse]

    def _partition(self, rows: pl.DataFrame) -> sparse.csr_array:
        return one_hot(rows["partition"].to_numpy(), self.partitions)


def _bins(values: Array, low: float, high: float, bins: int) -> sparse.csr_array:
    return linear_splines(values, np.linspace(low, high, bins + 1))
