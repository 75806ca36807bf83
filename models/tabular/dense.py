"""The dense features of trees, networks and kernels, with those that are learnt from labels."""

from dataclasses import dataclass

import polars as pl
from scipy.special import log_softmax

from features.tabular.arithmetic import useful_formulas
from features.tabular.crosses import (
    Cross,
    Factor,
    category_factors,
    interacting_pairs,
    repeated_numbers,
)
from features.tabular.table import FEW_LEVELS, Table, stack
from features.tabular.target_encoding import level_effects, out_of_fold_effects
from models.predictions import Array
from models.tabular.base import Training
from models.tabular.target import MAX_SUMMARY, Classes
from models.tabular.text_scores import text_scores

MAX_EXTRA_CELLS = 4_000_000  # rows times columns, for each kind of optional feature
SMOOTHING = 5.0


@dataclass(frozen=True)
class DenseMatrix:
    matrix: Array  # float32, with NaN for a gap: first the codes, and then the values
    codes: Array  # the categories with few levels
    margins: Array | None  # what the text alone says

    @property
    def values(self) -> Array:
        return self.matrix[:, self.codes.shape[1] :]


class DenseFeatures:
    """Numbers, counts, target encodings and text scores.

    Training rows get out-of-fold values, and other rows those learnt from all training rows.
    """

    def __init__(self, pairs: int = 0, formulas: int = 0, encode_numbers: bool = False) -> None:
        self.pairs, self.formula_count, self.encode_numbers = pairs, formulas, encode_numbers

    def fit_transform(self, training: Training) -> DenseMatrix:
        self.inputs, self.classes = training.inputs, isinstance(training.target, Classes)
        table, y, sizes = training.table, training.target.summary(), self.inputs.encoder.sizes
        self.few = [at for at, size in enumerate(sizes) if size <= FEW_LEVELS + 1]
        room = MAX_EXTRA_CELLS // len(table)
        crossed: list[tuple[Factor, ...]] = []
        if self.encode_numbers and room >= table.numbers.shape[1] * y.shape[1]:
            crossed += [(factor,) for factor in repeated_numbers(self.inputs.whole)]
        # A pair gives a column for each class, so more classes leave room for fewer pairs.
        count = min(self.pairs, room // 2) // y.shape[1]
        # Pairs of columns with few levels add only noise, since the models find them unaided.
        crossed += interacting_pairs(table, sizes, y, count, min_size=2 * FEW_LEVELS)
        self.crosses = [Cross(factors, self.inputs.whole) for factors in crossed]
        self.formulas = useful_formulas(table.numbers, y, min(self.formula_count, room // 4))
        self.factors = [f for f in category_factors(sizes) if f.column not in self.few]
        self.categories: list[Factor | Cross] = [*self.factors, *self.crosses]
        self.effects, encoded = [], []
        for category in self.categories:
            codes = category.codes(table)
            self.effects.append(level_effects(codes, category.size, y, SMOOTHING))
            encoded.append(
                out_of_fold_effects(codes, category.size, y, SMOOTHING, training.encoding_splits)
            )
        self.text = text_scores(training)
        return self._assemble(table, encoded, self.text.out_of_fold if self.text else None)

    def transform(self, rows: pl.DataFrame) -> DenseMatrix:
        table = self.inputs.table(rows)
        categories = zip(self.categories, self.effects, strict=True)
        encoded = [effects[category.codes(table)] for category, effects in categories]
        return self._assemble(table, encoded, self.text.margins(rows) if self.text else None)

    def sources(self) -> list[tuple[str, ...]]:
        """The frame's columns behind each of the matrix's, up to the text scores at its end."""
        encoder = self.inputs.encoder

        def behind(factor: Factor) -> str:
            names = encoder.code_sources if factor.knots is None else encoder.number_sources
            return names[factor.column]

        crossed = [tuple(map(behind, cross.factors)) for cross in self.crosses]
        encoded = [(behind(factor),) for factor in self.factors] + crossed
        return [
            *((encoder.code_sources[at],) for at in self.few),
            *((name,) for name in encoder.number_sources),
            *(tuple(encoder.number_sources[at] for at in f.columns) for f in self.formulas),
            *(names for names, e in zip(encoded, self.effects, strict=True) for _ in e.T),
            *crossed,
        ]

    def _assemble(self, table: Table, encoded: list[Array], margins: Array | None) -> DenseMatrix:
        columns = [*table.numbers.T, *(formula.values(table.numbers) for formula in self.formulas)]
        columns += [column for block in encoded for column in block.T]
        columns += [cross.counts[cross.codes(table)] for cross in self.crosses]
        if margins is not None and margins.shape[1] <= MAX_SUMMARY:
            scores = log_softmax(margins, axis=1) if self.classes else margins
            binary = self.classes and scores.shape[1] == 2
            columns += [scores[:, 1] - scores[:, 0]] if binary else list(scores.T)
        codes = table.codes[:, self.few]
        return DenseMatrix(stack([*codes.T, *columns], len(table)), codes, margins)
