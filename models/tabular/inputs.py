"""The steps that make a model's features: dense for trees, networks and kernels, or sparse."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.steps import Step
from features.tabular.arithmetic import Arithmetic
from features.tabular.basis import NUMBER_SCALE, BasisExpansion, OneHotPairs
from features.tabular.digits import Digits
from features.tabular.numbers import AsinhScaler
from features.tabular.shares import Shares
from features.tabular.subsets import SubsetEncoder
from features.tabular.table import FEW_LEVELS, TableEncoder, stack
from features.tabular.target_encoding import TargetEncoder
from models.tabular.targets.base import MAX_ENCODED
from models.tabular.text_inputs import TextInputs, useful_pairs
from models.tabular.text_scores import TextScores
from models.tabular.training import Training

OF_FEATURES = "pairs", "formulas", "encode_numbers", "subsets", "digits", "shares", "embeddings"
MAX_WEIGHTS = 2_000_000  # features times classes; the rarest features are dropped to fit
PAIR_SCALE = 0.6
TEXT_SCALE = 3.0  # tf-idf rows have length 1, so they need less regularisation than one-hot ones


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

    def scaled(self, scaler: AsinhScaler) -> Array:
        """The scaled values, and then the codes."""
        return np.hstack([scaler.transform(self.values), self.codes], dtype=np.float32)


class DenseFeatures:
    """Numbers, counts, formulas, similarities, target encodings and text scores, side by side."""

    def __init__(
        self,
        pairs: int = 0,
        formulas: int = 0,
        encode_numbers: bool = False,
        subsets: int = 0,
        digits: bool = False,
        shares: bool = False,
        embeddings: str = "",
    ) -> None:
        self.table, self.embeddings = TableEncoder(), embeddings
        self.formulas, self.encodings = Arithmetic(formulas), TargetEncoder(pairs, encode_numbers)
        self.subsets = subsets
        self.unlabelled = [step for step, wanted in ((Digits, digits), (Shares, shares)) if wanted]

    @classmethod
    def of(cls, model: object) -> "DenseFeatures":
        """For a model that declares all of these parameters."""
        return cls(**{name: getattr(model, name) for name in OF_FEATURES})

    def fit_transform(self, training: Training) -> DenseMatrix:
        rows, context, self.target = training.rows, training.context, training.target
        y, strata = self.target.encoding_targets(), self.target.strata
        sizes = self.table.fit(rows, context=context).sizes
        self.few = [i for i, size in enumerate(sizes) if size <= FEW_LEVELS + 1]
        labels, margins = training.labels, None
        self.text = TextInputs(useful_pairs(rows, labels, context), self.embeddings)
        self.scores = TextScores(self.text.pairs, self.embeddings)
        self.text.fit(rows, context)
        self.has_text = bool(self.text.block_sources) or self.text.has_vectors
        if self.has_text:
            margins = self.scores.fit_transform(rows, labels, context, strata)
        formulas = self.formulas.fit_transform(rows, y, context)
        encodings = [self.encodings.fit_transform(rows, y, context, strata)]
        self.optional: list[Step[Array]] = []
        if self.subsets:
            self.optional.append(subsets := SubsetEncoder(self.subsets, context.seed))
            encodings.append(subsets.fit_transform(rows, y, context, strata))
        for step in (kind() for kind in self.unlabelled):
            self.optional.append(step)
            encodings.append(step.fit_transform(rows, context=context))
        return self._assemble(rows, formulas, encodings, margins)

    def transform(self, rows: pl.DataFrame) -> DenseMatrix:
        margins = self.scores.transform(rows) if self.has_text else None
        encodings = [step.transform(rows) for step in (self.encodings, *self.optional)]
        return self._assemble(rows, self.formulas.transform(rows), encodings, margins)

    def sources(self) -> list[tuple[str, ...]]:
        """The frame's columns behind the matrix's, up to the optional steps and text scores."""
        plain = [*(self.table.code_sources[i] for i in self.few), *self.table.number_sources]
        made = *self.text.number_sources, *self.formulas.sources(), *self.encodings.sources()
        return [*((name,) for name in plain), *made]

    def _assemble(
        self, rows: pl.DataFrame, formulas: Array, encodings: list[Array], margins: Array | None
    ) -> DenseMatrix:
        table = self.table.transform(rows)
        encoded = [column for part in encodings for column in part.T]
        if margins is None:
            prior = self.target.link(self.target.prior)
            margins = np.broadcast_to(prior, (len(rows), len(prior)))
        elif self.target.n_outputs <= MAX_ENCODED:
            encoded += list(self.target.margin_features(margins).T)
        codes = [table.codes[:, i] for i in self.few]
        columns = [*codes, *table.numbers.T, *self.text.numbers(rows), *formulas.T, *encoded]
        return DenseMatrix(stack(columns, len(rows)), len(self.few), len(encoded), margins)


class SparseFeatures:
    """Scaled numbers and their linear splines, one-hot categories and pairs, and text."""

    def __init__(self, n_knots: int, pairs: int, embeddings: str) -> None:
        self.basis, self.pairs = BasisExpansion(n_knots), OneHotPairs(pairs)
        self.embeddings = embeddings

    def fit_transform(self, training: Training) -> sparse.csr_array:
        rows, context, target = training.rows, training.context, training.target
        compared = useful_pairs(rows, training.labels, context)
        self.text = TextInputs(compared, self.embeddings).fit(rows, context)
        self.scaler = AsinhScaler(stack(self.text.numbers(rows), len(rows)))
        # One-hot columns already say all that a target encoding does. Beside them it would leak:
        # a level's mean, less its mean in the other folds, gives a training row's own label away.
        numbers = tuple(n for n in context.roles.numbers if n not in context.target_encodings)
        context = replace(context, roles=replace(context.roles, numbers=numbers))
        self.basis.fit(rows, context=context)
        pairs = self.pairs.fit_transform(rows, target.encoding_targets(), context)
        matrix = self._assemble(rows, pairs)
        frequency = np.bincount(matrix.indices, minlength=matrix.shape[1])
        ranked = np.argsort(-frequency, kind="stable")[: MAX_WEIGHTS // max(target.n_outputs, 2)]
        self.kept = np.sort(ranked[frequency[ranked] > 0])
        return matrix[:, self.kept]

    def transform(self, rows: pl.DataFrame) -> sparse.csr_array:
        return self._assemble(rows, self.pairs.transform(rows))[:, self.kept]

    def _assemble(self, rows: pl.DataFrame, pairs: sparse.csr_array) -> sparse.csr_array:
        blocks = [self.basis.transform(rows), PAIR_SCALE * pairs]
        text = self.text.transform(rows)
        blocks += [TEXT_SCALE * block for block in text.blocks]
        dense = NUMBER_SCALE * self.scaler.transform(text.numbers), 2 * TEXT_SCALE * text.vectors
        blocks += map(sparse.csr_array, dense)
        return sparse.hstack(blocks, format="csr", dtype=np.float32)
