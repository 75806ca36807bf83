"""Pairing a sample submission's ids with the test rows, where no column holds those ids.

An id such as 1_1_2012-11-02 is a template: values of columns, with constant text between them. The
template is found from left to right, by adding any piece after which the rows still begin like the
ids. A date is offered as its parts, so any spelling of it can be composed.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from competition.data.infer.names import words
from competition.readers.cells import as_text
from competition.readers.columns import as_labels
from models.errors import InputError
from models.predictions import Array, positions

DATE_PARTS = "%Y %m %d %y %-m %-d %b %B %H %-H %M %S %s"
MAX_PADDING = 10  # digits
MAX_STEPS = 500  # templates that are extended
PROBE_ROWS = 20  # a piece is tried on these first
MAX_UNMATCHED = 0.1  # share of ids up to which a template is right, and the files disagree


@dataclass(frozen=True)
class Piece:
    column: str | None  # None for constant text
    text: pl.Expr  # of the columns `text` and `date`
    cells: pl.DataFrame
    probe: list[str]  # its text in the probe rows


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
    matches = list(_matches(_plain(ids), table, dates, parts))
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


def _plain(text: pl.Series) -> pl.Series:
    """Letter case and the choice of separator do not count."""
    return text.str.to_lowercase().str.replace_all(r"\W", "_").fill_null("")


def _matches(
    ids: pl.Series, table: pl.DataFrame, dates: pl.DataFrame, parts: Sequence[str]
) -> Iterator[Match]:
    in_order = ids.sort()
    listed, probed = in_order.to_list(), np.linspace(0, len(table) - 1, PROBE_ROWS).astype(int)
    pieces = [
        piece
        for column in table
        if (column.name in parts or not parts) and not column.dtype.is_nested()
        for piece in _pieces(column, dates.get_column(column.name, default=None), probed)
    ]
    constants = sorted(set(listed[len(listed) // 2]))
    pieces += [Piece(None, pl.lit(text), pl.DataFrame(), [text] * PROBE_ROWS) for text in constants]
    # Any column of small numbers nearly matches ids that are plain numbers.
    slack = 0 if ids.str.contains(r"^\d+$").all() else MAX_UNMATCHED
    empty = pl.repeat("", len(table), eager=True)
    waiting: list[tuple[tuple[str, ...], pl.Series]] = [((), empty)]
    seen = set()
    for _ in range(MAX_STEPS):
        if not waiting:
            return
        columns, start = waiting.pop(0)
        rows = _rows(ids, start)
        if columns and (rows < 0).mean() <= slack:
            yield Match(columns, rows)
            continue
        starts = start.gather(probed).to_list()
        for piece in pieces:
            probe = [a + b for a, b in zip(starts, piece.probe, strict=True)]
            used = tuple(dict.fromkeys(filter(None, (*columns, piece.column))))
            if (used, *probe) not in seen and _begin_ids(probe, listed, 3 * slack):
                seen.add((used, *probe))
                longer = start + _plain(piece.cells.select(piece.text).to_series())
                if _share_without_id(longer, in_order) <= slack:
                    waiting.append((used, longer))


def _pieces(column: pl.Series, dates: pl.Series | None, probed: Array) -> Iterator[Piece]:
    """The ways in which an id may spell the column, or a part of it."""
    if column.n_unique() < 2:
        return
    cells = pl.DataFrame({"text": as_text(column), "date": dates})
    text, probe = pl.col("text").str.strip_chars(), cells[probed]
    spellings = [text, text.str.replace_all(r"[\W_]", "")]
    if probe["text"].str.contains(r"^\s*\d+(\.0+)?\s*$").all():
        whole = text.str.extract(r"^0*(\d+)")
        spellings += [whole.str.zfill(width) for width in range(1, MAX_PADDING + 1)]
    elif not as_labels(probe["text"]).has_nulls():
        spellings.append(text.str.contains("(?i)^[ty]").cast(pl.Int8).cast(pl.String))
    if dates is not None:
        spellings += [pl.col("date").dt.to_string(part) for part in DATE_PARTS.split()]
    for spelling in spellings:
        probed_text = _plain(probe.select(spelling).to_series()).to_list()
        yield Piece(column.name, spelling, cells, probed_text)


def _begin_ids(starts: list[str], in_order: list[str], slack: float) -> bool:
    """Whether each of these texts begins some id, but for a share of `slack`."""
    nearest = (in_order[min(bisect_left(in_order, text), len(in_order) - 1)] for text in starts)
    return sum(map(str.startswith, nearest, starts)) >= (1 - slack) * len(starts)


def _share_without_id(starts: pl.Series, in_order: pl.Series) -> float:
    """The share of rows for which too few ids begin as they do."""
    texts, counts = starts.alias("text").value_counts()
    first, last = (in_order.search_sorted(texts + end).to_numpy() for end in ("", "\U0010ffff"))
    return 1 - float(np.minimum(counts.to_numpy(), last - first).sum()) / len(starts)


def _rows(ids: pl.Series, made: pl.Series) -> Array:
    """The first row that has each id, or -1."""
    first = made.arg_unique()
    return np.asarray(np.append(first.to_numpy().astype(int), -1)[positions(ids, made[first])])
