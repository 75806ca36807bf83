"""The items that a user's estimator ranks, turned into checked predictions."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from competition.core.submission_format import Cells
from competition.tasks.estimators import numbers
from features.arrays import Array
from models.errors import InputError
from models.predictions import Candidates

MIN_WIDTH = 20  # more than a submission needs, so that runs can be blended


def class_candidates(scores: Array, classes: Iterable[object], k: int) -> Candidates:
    codes = np.argsort(-scores, axis=1, kind="stable")[:, : max(MIN_WIDTH, 2 * k)]
    best = np.take_along_axis(scores, codes, 1).astype(np.float32)
    return Candidates(pl.Series([_id(name) for name in classes]), codes.astype(np.int32), best)


def listed_candidates(returned: Iterable[object], k: int) -> Candidates:
    """Each row is ids best first (a list, or text with spaces), or a dict from id to score."""
    rows = returned.to_numpy() if hasattr(returned, "to_numpy") else returned
    ranked = [dict(islice(_ranked(row).items(), max(MIN_WIDTH, 2 * k))) for row in rows]
    if not all(ranked):
        raise InputError("predict gave no item for some rows. Fall back on popular ones there.")
    items = pl.Series("items", [list(row) for row in ranked], pl.List(pl.String))
    scores = pl.Series("scores", [list(row.values()) for row in ranked], pl.List(pl.Float32))
    return Candidates.from_frame(pl.DataFrame([items, scores]))


def _ranked(row: object) -> dict[str, float]:
    if isinstance(row, Set):
        raise InputError("predict returned a set, which has no order. Return a list, best first.")
    if isinstance(row, Mapping):
        from scipy.special import softmax

        scores = numbers(list(row.values()), "predict")
        scores = softmax(scores) if (scores < 0).any() else scores / max(scores.sum(), 1)
        pairs = zip(map(_id, row), scores.tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))
    items = row.split() if isinstance(row, str) else np.atleast_1d(np.array(row, dtype=object))
    distinct = dict.fromkeys(map(_id, items))
    return {item: 1 / (place * (place + 1)) for place, item in enumerate(distinct, 1)}


def _id(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"Item ids must stay text, as the labels are, but got {value!r}.")
    return str(value)


def with_scores(candidates: Candidates, cells: Cells) -> Candidates:
    """The same items, with the probabilities that a second column lists."""
    listed, words = candidates.codes >= 0, cells.text.str.extract_all(r"\S+")
    cells.refuse(
        words.list.len() != pl.Series(listed.sum(axis=1)),
        "the scores {} are not one for each item. Separate them with spaces.",
    )
    numbers = (
        words.explode().str.replace(r"^(\d+),(\d)", "${1}.${2}").cast(pl.Float32, strict=False)
    )
    scores = np.zeros_like(candidates.scores)
    scores[listed] = numbers.to_numpy()
    cells.refuse(
        ~np.all((scores >= 0) & (scores <= 1), axis=1),
        "the scores {} are not all probabilities. Give values from 0 to 1, or drop the column.",
    )
    rising = np.any(np.diff(scores, axis=1) > 0, axis=1)
    cells.refuse(rising, "the scores {} rise. List each row's items best first.")
    return replace(candidates, scores=scores)
