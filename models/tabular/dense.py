"""The steps that make the dense features of trees, networks and kernels."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from features.arrays import Array
from features.tabular.arithmetic import Arithmetic
from features.tabular.table import FEW_LEVELS, TableEncoder, stack
from features.tabular.target_encoding import TargetEncoder
from features.tabular.terms import TermEncoder
from models.tabular.base import Training
from models.tabular.targets.base import MAX_ENCODED
from models.tabular.text_scores import TextScores


@dataclass(frozen=True)
class DenseMatrix:
    matrix: Array  # float32, with NaN where missing: codes, then numbers, then encodings
    n_codes: int  # of the categories with few levels
    n_encodings: int
    margins: Array  # what the text alone says, or else the prior

    @property
    def codes(self) -> Array:
        return self.matrix[:, : self.n_codes]

    @property
    def values(self) -> Array:
        return self.matrix[:, self.n_codes :]


class DenseFeatures:
    """Numbers, counts, formulas, target encodings and text scores, side by side."""

    def __init__(self, pairs: int = 0, formulas: int = 0, encode_numbers: bool = False) -> None:
        self.table, self.text = TableEncoder(), TextScores()
        self.formulas, self.encodings = Arithmetic(formulas), TargetEncoder(pairs, encode_numbers)

    def fit_transform(self, training: Training) -> DenseMatrix:
        rows, context, self.target = training.rows, training.context, training.target
        y, strata = self.target.encoding_targets(), self.target.strata
        sizes = self.table.fit(rows, context=context).sizes
        self.few = [i for i, size in enumerate(sizes) if size <= FEW_LEVELS + 1]
        self.has_text = bool(context.roles.text and TermEncoder().fit(rows, None, context).sources)
        labels = training.labels
        margins = self.text.fit_transform(rows, labels, context, strata) if self.has_text else None
        formulas = self.formulas.fit_transform(rows, y, context)
        encodings = self.encodings.fit_transform(rows, y, context, strata)
        return self._assemble(rows, formulas, encodings, margins)

    def transform(self, rows: pl.DataFrame) -> DenseMatrix:
        margins = self.text.transform(rows) if self.has_text else None
        formulas, encodings = self.formulas.transform(rows), self.encodings.transform(rows)
        return self._assemble(rows, formulas, encodings, margins)

    def sources(self) -> list[tuple[str, ...]]:
        """The frame's columns behind each of the matrix's, up to the text scores at its end."""
        plain = [*(self.table.code_sources[i] for i in self.few), *self.table.number_sources]
        return [*((name,) for name in plain), *self.formulas.sources(), *self.encodings.sources()]

    def _assemble(
        self, rows: pl.DataFrame, formulas: Array, encodings: Array, margins: Array | None
    ) -> DenseMatrix:
        table, encoded = self.table.transform(rows), list(encodings.T)
        if margins is None:
            prior = self.target.link(self.target.prior)
            margins = np.broadcast_to(prior, (len(rows), len(prior)))
        elif self.target.n_outputs <= MAX_ENCODED:
            encoded += list(self.target.margin_features(margins).T)
        codes = [table.codes[:, i] for i in self.few]
        columns = [*codes, *table.numbers.T, *formulas.T, *encoded]
        return DenseMatrix(stack(columns, len(rows)), len(self.few), len(encoded), margins)
