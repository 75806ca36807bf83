"""Fitted embedding networks, which are a model of their own and a part of `rerank`."""

import numpy as np
import polars as pl
from scipy import sparse

from features.context import Context
from models.search.embedding.inputs import Bags, EmbeddingInputs
from models.search.embedding.network import EmbeddingNetwork, epochs_for

NAME_CLICKS = 4  # a catalog name counts as a query with so many clicks on its product
CELLS_AT_ONCE = 250_000
MIN_PROBA = 3e-4


def fit_seconds(rows: int, items: int, size: int) -> float:
    """A rough estimate for one network."""
    return rows * epochs_for(size) * size * (items + 700) / 1.3e10


class EmbeddingScorer:
    def __init__(
        self,
        labelled: pl.DataFrame,
        unlabelled: pl.DataFrame,
        names: pl.DataFrame,
        size: int,
        count: int,
        context: Context,
    ) -> None:
        """Rows are in LogFormat. Only clicked items get a vector: a catalog may list far more."""
        codes = labelled["code"].to_numpy()
        self.items = int(codes.max()) + 1
        names = names.filter(pl.col("code") < self.items)
        log = pl.concat([labelled, unlabelled], how="diagonal")
        self.inputs = EmbeddingInputs(log, names, self.items, context.splitter.forward)
        rows = self.inputs.of_rows(labelled)
        named = self.inputs.of_names(names, rows.context.shape[1])
        bags = Bags.concat([rows, *[named] * NAME_CLICKS])
        y = np.append(codes, np.tile(names["code"].to_numpy(), NAME_CLICKS))

        def train(number: int) -> EmbeddingNetwork:
            random = np.random.default_rng([context.seed, number])
            return EmbeddingNetwork(bags, y, size, random)

        self.networks = context.map(train, range(count), "embedding")

    def proba(self, bags: Bags) -> sparse.csr_array:
        """Rows by clicked items, without the very small probabilities."""
        step, parts = CELLS_AT_ONCE // self.items + 1, []
        for start in range(0, bags.text.shape[0], step):
            part = bags.take(slice(start, start + step))
            proba = np.mean([network.proba(part) for network in self.networks], axis=0)
            parts.append(sparse.csr_array(np.where(proba >= MIN_PROBA, proba, 0)))
        return sparse.vstack(parts, format="csr")
