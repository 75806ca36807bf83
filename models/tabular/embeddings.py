"""The feature step that reads a contest's texts with a pretrained model."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import distinct, one_hot
from features.context import Context
from features.steps import DataStep
from features.tabular.numbers import sample
from features.tabular.similarities import Columns, relative
from features.tabular.table import stack
from features.tabular.text_columns import SHORTER, Pair, text_columns
from features.tabular.text_pairs import Peers, TextFeatures
from features.tabular.vector_store import Input
from models.errors import InputError
from models.tabular.sentence_models import ENGLISH, SentenceModel, prose_columns

PAIR_COMPONENTS = 96  # a pair has four blocks of vectors, so each is made narrower
TREE_COMPONENTS = 8  # of each column
SAMPLE_ROWS = 5_000  # enough to find the components
CHARACTERS_PER_TOKEN = 3.5


@dataclass
class Embeddings(DataStep[TextFeatures]):
    """The vectors of the prose columns and of the pairs, and each pair's similarity.

    Args:
        model: A sentence model or a cross-encoder: a name at Hugging Face, or a folder.
        pairs: The columns to compare.
    """

    pinned = True

    model: str = ENGLISH
    pairs: tuple[Pair, ...] = ()

    def seconds(self, rows: pl.DataFrame, context: Context) -> float:
        """The CPU time for those of the rows' texts that are not yet on disk, roughly."""
        self._choose(rows, context)
        model, tokens = SentenceModel(self.model), 0.0
        for texts in self._inputs(rows, model):
            inputs = texts.unique().sort(texts.columns)
            some = _listed(inputs[sample(np.arange(len(inputs)), 200)])
            stored = model.store.read(some)
            lengths = np.array([len("".join(one).encode()) for one in some if one not in stored])
            counts = np.minimum(2 + lengths / CHARACTERS_PER_TOKEN, model.settings.max_tokens)
            tokens += counts.sum() * len(inputs) / len(some)
        return tokens * model.settings.token_seconds

    def _identity(self) -> Hashable:
        return type(self), SentenceModel(self.model).digest, self.pairs

    def _choose(self, rows: pl.DataFrame, context: Context) -> None:
        if SentenceModel(self.model).settings.n_scores and not self.pairs:
            raise InputError(
                f"{self.model} scores pairs of texts, and no two columns make a pair whose "
                f"similarity matters. Name a sentence model, such as {ENGLISH}."
            )
        paired = {name for pair in self.pairs for name in pair}
        prose = prose_columns(rows, context.roles)
        prose = prose if prose or paired else text_columns(rows, context.roles)
        self.prose = [name for name in prose if name not in paired]
        lengths = {name: int(rows[name].str.len_chars().sum()) for name in paired}
        self.documents = {b for a, b in self.pairs if lengths[a] < SHORTER * lengths[b]}

    def _inputs(self, rows: pl.DataFrame, model: SentenceModel) -> list[pl.DataFrame]:
        """What the model reads: each pair for a cross-encoder, or else each column."""
        if not model.settings.n_scores:
            names = dict.fromkeys([*self.prose, *(name for pair in self.pairs for name in pair)])
            return [self._prefixed(rows[name], name, model) for name in names]
        return [rows.select(map(rows.get_column, pair)).fill_null("") for pair in self.pairs]

    def _prefixed(self, texts: pl.Series, name: str, model: SentenceModel) -> pl.DataFrame:
        settings = model.settings
        prefix = settings.document_prefix if name in self.documents else settings.query_prefix
        return (prefix + texts.cast(pl.String).fill_null("")).to_frame("text")

    def _fit_transform(self, rows: pl.DataFrame) -> TextFeatures:
        self._choose(rows, self.context)
        self.peers = {pair: Peers(rows, pair, self.context.splitter.forward) for pair in self.pairs}
        self.block_sources: list[Pair] = []
        self.axes: dict[Hashable, tuple[Array, Array]] = {}
        return self._transform(rows)

    def _transform(self, rows: pl.DataFrame) -> TextFeatures:
        model, numbers, vectors = SentenceModel(self.model), [], []
        sources: list[tuple[str, ...]] = []  # of each column of the numbers
        for name in () if model.settings.n_scores else self.prose:
            own = self._encode(self._prefixed(rows[name], name, model), model)
            vectors.append(own)
            numbers += list(self._components(name, own, TREE_COMPONENTS).T)
            sources += [(name,)] * (len(numbers) - len(sources))
        for pair, peers in self.peers.items():
            texts, codes = peers.around(rows)
            compare = self._cross_encode if model.settings.n_scores else self._compare
            columns, block = compare(texts, pair, model)
            similarities = dict(columns)
            for key in peers.keys:
                columns |= relative(similarities, texts[key])
            vectors.append(block[codes])
            numbers += [values[codes] for values in columns.values()]
            sources += [pair] * len(columns)
        self.sources = sources
        matrix = np.hstack([np.zeros((len(rows), 0)), *vectors], dtype=np.float32)
        return TextFeatures(stack(numbers, len(rows)), [], matrix)

    def _compare(
        self, texts: pl.DataFrame, pair: Pair, model: SentenceModel
    ) -> tuple[Columns, Array]:
        first, second = (
            self._encode(self._prefixed(column, name, model), model)
            for column, name in zip(texts, pair, strict=True)
        )
        columns = {"cosine": np.einsum("ij,ij->i", first, second)}
        if "first" in self.peers[pair].keys:
            columns["peers"] = _cosines_with_peers(second, texts["first"])
        both = self._components(pair, np.vstack([first, second]), PAIR_COMPONENTS)
        a, b = np.split(both, 2)
        return columns, np.hstack([a / 2, b / 2, np.abs(a - b), 4 * a * b])

    def _cross_encode(
        self, texts: pl.DataFrame, pair: Pair, model: SentenceModel
    ) -> tuple[Columns, Array]:
        scores, vectors = np.hsplit(self._encode(texts, model), [model.settings.n_scores])
        return {f"score {i}": column for i, column in enumerate(scores.T)}, vectors

    def _encode(self, texts: pl.DataFrame, model: SentenceModel) -> Array:
        inputs, codes = distinct(texts)
        return model.encode(_listed(inputs), self.context)[codes]

    def _components(self, key: Hashable, vectors: Array, count: int) -> Array:
        """The principal components, on axes that are found in the first call for each key."""
        if key not in self.axes:
            some = sample(vectors, SAMPLE_ROWS).astype(float)
            mean = some.mean(axis=0)
            axes = np.linalg.eigh((some - mean).T @ (some - mean))[1][:, ::-1][:, :count]
            self.axes[key] = (mean @ axes).astype(np.float32), axes.astype(np.float32)
        centre, axes = self.axes[key]
        return np.asarray(vectors @ axes - centre)


def _listed(texts: pl.DataFrame) -> list[Input]:
    return [row if len(row) > 1 else row[0] for row in texts.iter_rows()]


def _cosines_with_peers(vectors: Array, key: pl.Series) -> Array:
    """Each vector's mean cosine with the others of the same key."""
    keys, codes = distinct(key.to_frame())
    totals = one_hot(codes, len(keys)).T @ vectors
    others = np.bincount(codes)[codes] - 1.0
    products = np.einsum("ij,ij->i", vectors, totals[codes] - vectors)
    return np.asarray(products / np.where(others > 0, others, np.nan))
