"""The features that need no labels, made once for all folds and models."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from features.tabular.table import Table, TableEncoder
from features.tabular.text import TfIdf
from models.base import Context
from models.predictions import Array
from models.roles import ROW


class SharedInputs:
    """Encoders learnt from `rows`, which are in the order of ROW, and their output for them."""

    def __init__(self, rows: pl.DataFrame, context: Context) -> None:
        self.row_numbers = rows[ROW].to_numpy()
        self.encoder = TableEncoder(context.roles)
        self.whole = self.encoder.fit_transform(rows)
        self.texts = [rows[name] for name in context.roles.text]
        self.shared: dict[bytes, Any] = {}  # what models of the same fold need not repeat

    def table(self, rows: pl.DataFrame) -> Table:
        places = self._places(rows)
        return self.encoder.transform(rows) if places is None else self.whole.take(places)

    def terms(self, rows: pl.DataFrame) -> list[sparse.csr_array]:
        """The tf-idf blocks of all text columns."""
        places, found = self._places(rows), []
        for name, (tfidf, blocks) in self._tfidf.items():
            found += tfidf.transform(rows[name]) if places is None else [b[places] for b in blocks]
        return found

    def term_sources(self) -> list[str]:
        return [name for name, (_, blocks) in self._tfidf.items() for _ in blocks]

    @cached_property
    def _tfidf(self) -> dict[str, tuple[TfIdf, list[sparse.csr_array]]]:
        return {texts.name: (tfidf := TfIdf(), tfidf.fit_transform(texts)) for texts in self.texts}

    def _places(self, rows: pl.DataFrame) -> Array | None:
        """Where the rows stand among those already encoded, unless some are new."""
        asked = rows[ROW].to_numpy()
        places = np.searchsorted(self.row_numbers, asked).clip(max=len(self.row_numbers) - 1)
        return places if np.array_equal(self.row_numbers[places], asked) else None


def shared_inputs(rows: pl.DataFrame, context: Context) -> SharedInputs:
    """Inputs learnt from the training and unlabelled rows, which are the same in every fold.

    Under the time split only training rows count, so that no later row changes a prediction.
    """
    if not context.splitter.forward and len(context.unlabelled):
        rows = pl.concat([rows, context.unlabelled.select(rows.columns)], rechunk=False)
    kept: SharedInputs | None = context.cache.get(__name__)
    if kept is None or not np.array_equal(kept.row_numbers, np.sort(rows[ROW].to_numpy())):
        every = context.every_row  # already in order, which saves a copy of a large table
        if every is None or (every.columns, len(every)) != (rows.columns, len(rows)):
            every = rows if rows[ROW].is_sorted() else rows.sort(ROW)
        kept = context.cache[__name__] = SharedInputs(every, context)
    return kept
