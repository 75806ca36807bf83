"""All that a table model reads from text: terms, the pairs that matter, and embeddings."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from features.arrays import Array
from features.context import Context, Frame, as_rows
from features.steps import Step
from features.tabular.terms import TermEncoder
from features.tabular.text_columns import Pair, find_pairs
from features.tabular.text_pairs import PairEncoder, TextFeatures
from models.tabular.embeddings import Embeddings
from models.tabular.targets import make_target


def useful_pairs(rows: pl.DataFrame, y: Array, context: Context) -> tuple[Pair, ...]:
    """The pairs of columns whose similarity says something about these training rows' labels."""

    def find() -> tuple[Pair, ...]:
        if not find_pairs(rows, context.roles):
            return ()
        target = make_target(y, context, None)
        return find_pairs(rows, context.roles, target.encoding_targets()) if target.varies else ()

    inputs = context.cache.digest(rows), context.cache.digest(y), context.roles, context.loss
    # In a fixed order, so that folds which choose the same pairs share their features.
    return tuple(sorted(context.cache.get((__name__, *inputs), find)))


@dataclass
class TextInputs(Step[TextFeatures]):
    """The steps that read text, side by side.

    Args:
        pairs: The columns to compare.
        embeddings: A pretrained model, if one is wanted.

    Example:
        >>> rows = pl.DataFrame({"note": ["ring the bell twice", "ring the old door"]})
        >>> TextInputs().fit(rows).block_sources
        [('note',), ('note',)]
    """

    pairs: tuple[Pair, ...] = ()
    embeddings: str = ""

    def fit(self, rows: Frame, context: Context | None = None) -> Self:
        rows = as_rows(rows)
        context = self._start(rows, context)
        self.terms = TermEncoder().fit(rows, context=context)
        steps: list[PairEncoder | Embeddings] = [PairEncoder(self.pairs)] if self.pairs else []
        steps += [Embeddings(self.embeddings, self.pairs)] if self.embeddings else []
        self.steps = [step.fit(rows, context=context) for step in steps]
        # The frame's columns behind each of the numbers, and behind each block.
        self.number_sources = [names for step in self.steps for names in step.sources]
        self.block_sources: list[tuple[str, ...]] = [(name,) for name in self.terms.sources]
        self.block_sources += [names for step in self.steps for names in step.block_sources]
        self.has_vectors = any(step.whole.vectors.shape[1] for step in self.steps)
        return self

    def transform(self, rows: Frame) -> TextFeatures:
        parts, empty = [step.transform(rows) for step in self.steps], np.zeros((len(rows), 0))
        return TextFeatures(
            np.hstack([empty, *(part.numbers for part in parts)], dtype=np.float32),
            [*self.terms.transform(rows), *(block for part in parts for block in part.blocks)],
            np.hstack([empty, *(part.vectors for part in parts)], dtype=np.float32),
        )

    def numbers(self, rows: pl.DataFrame) -> list[Array]:
        """The columns of `transform(rows).numbers`, without the work of taking the terms."""
        return [column for step in self.steps for column in step.transform(rows).numbers.T]
