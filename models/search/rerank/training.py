"""The second stage's training data, and how often the first stage finds the clicked item."""

from dataclasses import dataclass, replace

import numpy as np

from models.base import Context
from models.folds import stratified_group_folds
from models.predictions import Array
from models.roles import ROW
from models.search.rerank.block import Block
from models.search.rerank.pairs import Pairs

BAND_ROWS, MAX_BANDS = 150, 30
MAX_HALF = float(np.finfo(np.float16).max)


@dataclass(frozen=True)
class Fold:
    pairs: Pairs  # of the rows whose click is among their candidates; the others teach nothing
    confidence: Array  # for every row, the first stage's best log probability
    found: Array  # and whether its click was a candidate


def out_of_fold_pairs(block: Block, folds: int, max_rows: int, context: Context) -> list[Fold]:
    """Candidates for the block's own rows, with counts from the other inner folds.

    Leaving out the row alone would not do: the one missing click would then point at the label.
    """
    blocks = context.splitter.blocks_of(block.clicks[ROW].to_numpy())
    fold = stratified_group_folds(None, blocks, folds, context.seed)
    y = block.codes[block.clicks["code"].to_numpy()]

    def hold_out(number: int) -> Fold:
        rows = np.flatnonzero(fold[:max_rows] == number)
        pairs = block.pairs(block.train, rows, block.count(fold != number))
        pairs = replace(pairs, y=(pairs.item == y[pairs.row]).astype(np.float32))
        found = np.add.reduceat(pairs.y, pairs.starts) > 0
        confidence = np.maximum.reduceat(pairs.first, pairs.starts)
        pairs = pairs[np.repeat(found, pairs.sizes)]
        # These are most of the model's memory, and three digits are enough to learn from.
        values = np.minimum(pairs.values, MAX_HALF, out=pairs.values).astype(np.float16)
        return Fold(replace(pairs, values=values), confidence, found)

    return context.map(hold_out, np.unique(fold[:max_rows]).tolist(), "features")


def recall_curve(folds: list[Fold]) -> tuple[list[float], list[float]]:
    """Levels of the first stage's confidence, and the share of clicks that it finds at each."""
    confidence = np.concatenate([fold.confidence for fold in folds])
    found = np.concatenate([fold.found for fold in folds])
    count = min(len(found) // BAND_ROWS, MAX_BANDS)
    bands = np.array_split(np.argsort(confidence, kind="stable"), count)
    return (
        [float(confidence[band].mean()) for band in bands],
        [float((found[band].sum() + 1) / (len(band) + 2)) for band in bands],
    )
