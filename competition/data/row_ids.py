"""Pairing a sample submission's ids with the test rows, where no column holds those ids.

An id such as 1_1_2012-11-02 is a template: values of columns, with constant text between them. The
template is found from left to right, by adding any piece after which the rows still begin like the
ids. A date is offered as its parts, so any spelling of it can be composed.
"""

import re
from bisect import bisect_left
from calendar import timegm
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from operator import add
from typing import Any

import numpy as np
import polars as pl

from competition.data.infer.names import words
from competition.readers.cells import YES_NO, as_text
from models.errors import InputError
from models.predictions import Array, positions

DATE_PARTS = "{:%Y} {:%m} {:%d} {:%y} {.month} {.day} {:%b} {:%B} {:%H} {.hour} {:%M} {:%S}"
MAX_PADDING = 10  # digits
MAX_STEPS = 500  # templates that are extended
PROBE_ROWS = 20  # a piece is tried on these first
MAX_COUNTED = 1000  # different texts whose ids are counted
MAX_UNMATCHED = 0.1  # share of ids up to which a template is right, and the files disagree


@dataclass(frozen=True)
class Piece:
    """One spelling of a column, or of a part of it."""

    cells: pl.Series
    spell: Callable[[Any], str]

    def text(self, values: Iterable[object]) -> list[str]:
        return ["" if value is None else _plain(self.spell(value)) for value in values]

    @cached_property
    def column(self) -> pl.Series:
        values = self.cells.unique()
        return self.cells.replace_strict(values, self.text(values), return_dtype=pl.String)


@dataclass(frozen=True)
class Match:
    columns: tuple[str, ...]  # that the ids are made of, in their order
    rows: Array  # the row of each id, or -1


def match_ids(
    ids: pl.Series, table: pl.DataFrame, dates: pl.DataFrame, parts: Sequence[str] = ()
) -> Match | None:
    """How the ids follow from the table's columns, or None if they do not.

    `dates` holds the table's dates, parsed. `parts` are the id's columns, if the user named them.
    """
    ids = ids.str.strip_chars()
    matches = list(_matches(ids, table, dates, parts))
    if parts:
        matches = [match for match in matches if _in_order(match.columns, parts)]
    if not matches:
        return None
    most = max((match.rows >= 0).sum() for match in matches)
    matches = [match for match in matches if (match.rows >= 0).sum() == most]
    if most < len(ids) or all(np.array_equal(m.rows, matches[0].rows) for m in matches):
        return matches[0]
    # On a full grid, such as ten stores by ten items, the parts fit in either order.
    for match in matches:
        if [word for name in match.columns for word in words(name)[:1]] == words(ids.name):
            return match
    for match in matches:
        if _in_order(match.columns, parts or table.columns) and (np.diff(match.rows) == 1).all():
            return match
    choices = dict.fromkeys(f"--id {','.join(match.columns)}" for match in matches)
    raise InputError(
        f"The sample's ids, such as {ids[0]!r}, can be made of the test columns in several ways. "
        f"Name their parts in order: {' or '.join(list(choices)[:6])}."
    )


def _in_order(columns: Sequence[str], order: Sequence[str]) -> bool:
    return list(columns) == [name for name in order if name in columns]


def _plain(text: str) -> str:
    """Letter case and the choice of separator do not count."""
    return re.sub(r"\W", "_", text.strip().lower())


def _matches(
    ids: pl.Series, table: pl.DataFrame, dates: pl.DataFrame, parts: Sequence[str]
) -> Iterator[Match]:
    columns = [c for c in table if (c.name in parts or not parts) and not c.dtype.is_nested()]
    counter = ids.str.extract(r"^\D*(\d+)\D*$").cast(pl.Int64, strict=False)
    if not parts and (counter.sort().to_numpy() - np.arange(len(ids)) <= 1).all():
        columns = [c for c in columns if c.head(100).is_unique().all()]  # a counter has one part
    ids = ids.str.to_lowercase().str.replace_all(r"\W", "_")
    in_order = ids.sort()
    listed, probed = in_order.to_list(), np.linspace(0, len(table) - 1, PROBE_ROWS).astype(int)
    pieces = [
        (column.name, piece.text(piece.cells.gather(probed)), piece)
        for column in columns
        for piece in _pieces(column, dates.get_column(column.name, default=None))
    ]
    constants = sorted(set(listed[len(listed) // 2]))
    # Any column of small numbers nearly matches ids that are plain numbers.
    slack = 0 if ids.str.contains(r"^\d+$").all() else MAX_UNMATCHED
    waiting: list[tuple[tuple[str, ...], pl.Series]] = [((), pl.repeat("", len(table), eager=True))]
    seen = set()
    for _ in range(MAX_STEPS):
        if not waiting:
            return
        used, start = waiting.pop(0)
        starts = start.gather(probed).to_list()
        if used and _share_found(starts, listed, str.__eq__) >= 0.5:
            rows = _rows(ids, start)
            if (rows < 0).mean() <= slack:
                yield Match(used, rows)
                continue
        steps: list[tuple[tuple[str, ...], list[str], Piece | str]]
        steps = [(used, [text] * PROBE_ROWS, text) for text in constants]
        steps += [
            (tuple(dict.fromkeys([*used, name])), texts, piece) for name, texts, piece in pieces
        ]
        for names, texts, step in steps:
            probe = list(map(add, starts, texts))
            if _share_found(probe, listed, str.startswith) < 1 - 3 * slack:
                continue
            longer = start + (step.column if isinstance(step, Piece) else step)
            key = names, hash(longer.hash().to_numpy().tobytes())
            if key not in seen and _share_without_id(longer, in_order) <= slack:
                waiting.append((names, longer))
            seen.add(key)


def _pieces(column: pl.Series, dates: pl.Series | None) -> Iterator[Piece]:
    if column.n_unique() < 2:
        return  # constant text covers it
    cells = as_text(column)
    shown = [cell.strip() for cell in cells.head(100) if cell]
    if all(re.fullmatch(r"\d+(\.0+)?", cell) for cell in shown):
        yield from (Piece(cells, partial(_padded, width)) for width in range(1, MAX_PADDING + 1))
    elif {cell.lower() for cell in shown} <= set(chain(*YES_NO)):
        yield Piece(cells, lambda cell: "1" if cell.lower().startswith(("t", "y")) else "0")
    if dates is not None:
        yield from (Piece(dates, part.format) for part in DATE_PARTS.split())
        yield Piece(dates, lambda date: str(timegm(date.timetuple())))
    yield Piece(cells, partial(re.sub, r"[\W_]", ""))
    yield Piece(cells, str)


def _padded(width: int, number: str) -> str:
    return number.strip().partition(".")[0].lstrip("0").zfill(width)


def _share_found(texts: list[str], in_order: list[str], fits: Callable[[str, str], bool]) -> float:
    """The share of the texts that the next id in order fits."""
    nearest = (in_order[min(bisect_left(in_order, text), len(in_order) - 1)] for text in texts)
    return sum(map(fits, nearest, texts)) / len(texts)


def _share_without_id(starts: pl.Series, in_order: pl.Series) -> float:
    """The share of rows for which too few ids begin as they do."""
    counted = starts.alias("text").value_counts().sort("text")
    texts, counts = counted.gather_every(len(counted) // MAX_COUNTED + 1)
    first, last = (in_order.search_sorted(texts + end).to_numpy() for end in ("", "\U0010ffff"))
    return 1 - float(np.minimum(counts.to_numpy(), last - first).sum() / counts.sum())


def _rows(ids: pl.Series, made: pl.Series) -> Array:
    """The first row that has each id, or -1."""
    first = made.arg_unique()
    return np.asarray(np.append(first.to_numpy().astype(int), -1)[positions(ids, made[first])])
