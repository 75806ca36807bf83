"""Pairing a sample submission's ids with the test rows, where no column holds those ids.

An id such as 1_1_2012-11-02 is a template: values of columns, with constant text between them. The
template is found from left to right, by adding any piece after which the rows still begin like the
ids. A date is offered as its parts, so any spelling of it can be composed.
"""

import re
from bisect import bisect_left
from calendar import timegm
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from operator import add
from typing import Generic, TypeVar

import numpy as np
import polars as pl

from competition.core.submission_format import JOINT, split_ids
from competition.data.names import words
from competition.data.row_keys import key_positions
from competition.readers.cells import LABELS, as_text, is_readable
from competition.readers.header import name_key, usable_name
from features.arrays import Array
from features.codes import positions
from models.errors import InputError

DATE_PARTS = "{:%Y} {:%m} {:%d} {:%y} {.month} {.day} {:%b} {:%B} {:%H} {.hour} {:%M} {:%S}"
MAX_PADDING = 10  # digits
MAX_STEPS = 500  # templates that are extended
PROBE_ROWS = 20  # on which a piece is tried
MAX_UNMATCHED = 0.1  # share of ids up to which a template is right, and the files disagree
Value = TypeVar("Value")


@dataclass(frozen=True)
class Piece(Generic[Value]):
    """One spelling of a column, or of a part of it."""

    cells: pl.Series
    spell: Callable[[Value], str]
    exact: bool = False  # otherwise letter case and the choice of separator do not count

    def texts(self, rows: Array) -> list[str]:
        return list(map(self._text, self.cells.gather(rows)))

    @cached_property
    def column(self) -> pl.Series:
        values = self.cells.unique()
        texts = list(map(self._text, values))
        return self.cells.replace_strict(values, texts, return_dtype=pl.String)

    def _text(self, value: Value | None) -> str:
        text = "" if value is None else self.spell(value).strip()
        return text if self.exact else re.sub(r"\W", "_", text).lower()


AnyPiece = Piece[str] | Piece[float] | Piece[datetime]


@dataclass(frozen=True)
class Match:
    columns: tuple[str, ...]  # that the ids are made of, in their order
    rows: Array  # the row of each id, or -1

    def of_rows(self, ids: pl.Series) -> pl.Series:
        """The id of each row, or null."""
        matched = np.flatnonzero(self.rows >= 0)
        return ids.clear(len(ids)).scatter(self.rows[matched], ids[matched].str.strip_chars())


def match_ids(
    ids: pl.Series, table: pl.DataFrame, dates: pl.DataFrame, parts: Sequence[str] = ()
) -> Match | None:
    """How the ids follow from the table's columns, or None if they do not.

    `dates` holds the table's dates, parsed. `parts` are the id's columns, if the user named them.
    """
    ids = ids.str.strip_chars()
    if JOINT in ids.name:
        return _match_columns(split_ids(ids, ids.name.split(JOINT)), table, parts)
    columns = [c for c in table if usable_name(c.name) and is_readable(c)]
    columns = [c for c in columns if c.name in parts or not parts]
    if not parts and _is_a_counter(ids):  # which has one part
        columns = [c for c in columns if c.head(100).is_unique().all()]
    decimals = {len(digits) for digits in re.findall(r"\.(\d+)", ids[0])}
    pieces = [piece for column in columns for piece in _pieces(column, dates, decimals)]
    plain = ids.str.replace_all(r"\W", "_").str.to_lowercase()
    if plain.n_unique() < ids.n_unique():  # such as a_1 and A_1
        plain, pieces = ids, [replace(piece, exact=True) for piece in pieces]

    def search(slack: float) -> Iterator[Match]:
        every = _matches(plain, pieces, slack)
        return (match for match in every if not parts or _in_order(match.columns, parts))

    if not (matches := list(search(0))):
        # Any column of small numbers nearly matches ids that are plain numbers.
        return None if ids.str.contains(r"^\d+$").all() else next(search(MAX_UNMATCHED), None)
    if all(np.array_equal(match.rows, matches[0].rows) for match in matches):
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


def _match_columns(ids: pl.DataFrame, table: pl.DataFrame, parts: Sequence[str]) -> Match | None:
    """For an id that the sample keeps in several columns, perhaps under other names."""
    spelt = {name_key(name): name for name in table.columns}
    for wanted in (ids.columns, parts):
        names = [spelt[key] for key in map(name_key, wanted) if key in spelt]
        if len(names) == ids.width:
            return Match(tuple(names), key_positions(ids, table.select(names)))
    return None


def _in_order(columns: Sequence[str], order: Sequence[str]) -> bool:
    return list(columns) == [name for name in order if name in columns]


def _is_a_counter(ids: pl.Series) -> bool:
    numbers = ids.str.extract(r"^\D*(\d+)\D*$").cast(pl.Int64, strict=False)
    return numbers.drop_nulls().n_unique() == len(ids) and bool((numbers <= len(ids)).all())


def _matches(ids: pl.Series, pieces: list[AnyPiece], slack: float) -> Iterator[Match]:
    """One for each template, the shortest first. A share `slack` of ids may lack a row."""
    in_order = ids.sort().to_list()
    probed = np.random.default_rng(0).permutation(len(ids))[:PROBE_ROWS]
    steps: list[tuple[AnyPiece | str, list[str]]]
    steps = [(text, [text] * len(probed)) for text in sorted(set(in_order[len(ids) // 2]))]
    steps += [(piece, piece.texts(probed)) for piece in pieces]
    waiting: deque[tuple[tuple[str, ...], pl.Series]]
    waiting, seen = deque([((), pl.repeat("", len(ids), eager=True))]), set()
    enough = 1 - 3 * slack  # of the probed rows
    for _ in range(MAX_STEPS):
        if not waiting:
            return
        used, start = waiting.popleft()
        starts = start.gather(probed).to_list()
        if used and (_count(in_order, starts, whole=True) > 0).mean() >= enough:
            first = start.arg_unique()
            rows = np.append(first.to_numpy().astype(int), -1)[positions(ids, start[first])]
            if (rows < 0).mean() <= slack:
                yield Match(used, rows)
                continue
        for step, texts in steps:
            available = _count(in_order, map(add, starts, texts))
            if np.count_nonzero(available) < enough * len(probed):
                continue
            if isinstance(step, str):
                names, longer = used, start + step
            else:
                names, longer = tuple(dict.fromkeys([*used, step.cells.name])), start + step.column
            hashes = longer.hash().to_numpy()
            # Rows that begin alike need as many ids that begin so.
            alike = np.array([np.count_nonzero(hashes == one) for one in hashes[probed]])
            key = names, hash(hashes.tobytes())
            if key not in seen and np.minimum(available / alike, 1).mean() >= enough:
                waiting.append((names, longer))
            seen.add(key)


def _count(in_order: list[str], starts: Iterable[str], whole: bool = False) -> Array:
    """How many ids begin with each text or, with `whole`, equal it."""
    end = "\0" if whole else "\U0010ffff"  # the first and the last character
    return np.array([bisect_left(in_order, s + end) - bisect_left(in_order, s) for s in starts])


def _pieces(column: pl.Series, dates: pl.DataFrame, decimals: set[int]) -> Iterator[AnyPiece]:
    if column.n_unique() < 2:
        return  # constant text covers it
    cells = as_text(column)
    shown = [cell.strip() for cell in cells.head(100) if cell]
    if all(re.fullmatch(r"\d+(\.0+)?", cell) for cell in shown):
        yield from (Piece(cells, partial(_padded, width)) for width in range(1, MAX_PADDING + 1))
    elif {cell.lower() for cell in shown} <= LABELS.keys():
        yield Piece[str](cells, lambda cell: str(LABELS.get(cell.strip().lower(), 0)))
    elif all(re.fullmatch(r"-?\d*\.?\d+", cell) for cell in shown):
        numbers = cells.str.strip_chars().cast(pl.Float64, strict=False)
        yield from (Piece[float](numbers, f"{{:.{places}f}}".format) for places in decimals)
    elif all(re.search(r"\.\w+$", cell) for cell in shown):
        yield Piece[str](cells, lambda file: file.rpartition(".")[0])
    if column.name in dates:
        yield from (Piece[datetime](dates[column.name], part.format) for part in DATE_PARTS.split())
        yield Piece[datetime](dates[column.name], lambda date: str(timegm(date.timetuple())))
    yield Piece(cells, partial(re.sub, r"[\W_]", ""))
    yield Piece[str](cells, str)


def _padded(width: int, number: str) -> str:
    return number.strip().partition(".")[0].lstrip("0").zfill(width)
