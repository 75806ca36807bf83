"""Labels in a file of their own, put in the order of the training rows."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from competition.core.submission_format import UNNAMED
from competition.data.names import IDS, names_a
from competition.data.row_ids import match_ids
from competition.data.row_keys import key_positions, shown_key
from competition.data.sources import unnamed_index
from competition.readers.cells import as_text, is_readable
from competition.readers.columns import Column
from competition.readers.header import name_key, usable_name
from competition.readers.raw import RawTable
from competition.readers.table import TableSource, read_header, read_raw
from features.arrays import Array
from models.errors import InputError


@dataclass(frozen=True)
class Labels:
    table: RawTable  # without the id, and with one row for each training row
    pairing: str  # how the rows were paired, in words


def read_labels(
    source: TableSource, train: TableSource, targets: Collection[str], encoding: str
) -> Labels:
    """Rows are paired by the columns that both files name, or else by an id's values.

    `targets` are never taken for an id. If they are not known yet, that holds for the last column.
    """
    wanted = [Column(name, "text") for name in targets]
    labels = read_raw(source, wanted, encoding, extra=True)
    labels.check_rows()
    names = [name for name in labels.cells.columns if name not in targets]
    in_train = set(map(name_key, read_header(train, encoding=encoding)))
    if ids := [name for name in names if name_key(name) in in_train]:
        rows = read_raw(train, [Column(name, "id") for name in ids], encoding)
        rows.check_rows()
        # Columns beside a whole id are copies of features, which may be rounded.
        whole = [name for name in ids if names_a(name, IDS) and _is_id(rows.cells[name])]
        keys = whole[:1] or ids
        order = _by_key(rows, rows.cells.select(keys), labels, labels.cells.select(keys), ids)
        pairing = f"by {', '.join(keys)}"
    else:
        rows = _with_index(read_raw(train, (), encoding, extra=True), train, encoding)
        rows.check_rows()
        labels = _with_index(labels, source, encoding)
        names = [*(names if targets else names[:-1]), UNNAMED]
        ids = [c.name for c in labels.cells if c.name in names and _may_be_id(c)]
        order, pairing = _by_values(rows, labels, ids)
    if surplus := len(labels.cells) - len(order):
        pairing += f", but for {surplus:,} that are repeats or have no training row"
    cells = pl.DataFrame([c.gather(order) for c in labels.cells if c.name not in ids])
    return Labels(replace(labels, cells=cells, lines=lambda: labels.lines().gather(order)), pairing)


def _by_key(
    rows: RawTable, keys: pl.DataFrame, labels: RawTable, known: pl.DataFrame, ids: list[str]
) -> Array:
    """Each training row's position among the labels. `ids` are the columns that are not labels."""
    order = key_positions(keys, known)
    if (order < 0).all() and known.width == 1:  # such as 17 and id_17
        order = _composed(known.to_series(), keys, order)
    if len(missing := np.flatnonzero(order < 0)):
        row = int(missing[0])
        raise InputError(
            f"{rows.place(row)}: {shown_key(keys, row)} has no label in {labels.label} "
            f"({len(missing):,} of {len(order):,} rows have none). Add the labels, or remove "
            "those rows."
        )
    first = key_positions(known, known)
    values = (as_text(cells) for cells in labels.cells if cells.name not in ids)
    differ = [cells.ne_missing(cells.gather(first)).to_numpy() for cells in values]
    if len(differing := np.flatnonzero(np.any(differ, axis=0))):
        row = int(differing[0])
        raise InputError(
            f"{labels.place(row)}: {shown_key(known, row)} has another label on "
            f"{labels.place(int(first[row])).rpartition(', ')[2]}. Give each id one row."
        )
    if len(again := np.flatnonzero(~pl.Series(order).is_first_distinct().to_numpy())):
        row = int(again[0])
        raise InputError(
            f"{rows.place(row)}: {shown_key(keys, row)} is repeated, and {labels.label} has one "
            "label for it. Give each label one training row."
        )
    return order


def _by_values(rows: RawTable, labels: RawTable, ids: list[str]) -> tuple[Array, str]:
    """The same, and how it was found, where the files share no column's name."""
    size = len(rows.cells)
    own = [c for c in rows.cells if _may_be_id(c) and c.n_unique() > 0.9 * size]
    pairs = [(mine.to_frame(), labels.cells.select(name)) for name in ids for mine in own]
    pairs = [pair for pair in pairs if (key_positions(*pair) >= 0).mean() > 0.5]
    # An unnamed index may be a mere count of the lines.
    pairs = [p for p in pairs if UNNAMED not in (*p[0].columns, *p[1].columns)] or pairs
    orders = [_by_key(rows, keys, labels, known, ids) for keys, known in pairs]
    if orders and all(np.array_equal(order, orders[0]) for order in orders):
        keys, known = pairs[0]
        return orders[0], f"by {known.columns[0]}, which is {keys.columns[0]} in {rows.label}"
    for name in () if orders else ids:
        order = _composed(labels.cells[name], rows.cells, np.full(size, -1))
        if (order >= 0).all():
            return order, f"by {name}, which is made of columns of {rows.label}"
    has_id = any(names_a(cells.name, IDS) for cells in own)
    if unmatched := [n for n in ids if has_id or orders or not _counts_lines(labels.cells[n])]:
        raise InputError(
            f"{labels.label}: the files do not show which column of {rows.label} holds the ids "
            f"in {unmatched[0]!r}. Give the id the same name in both."
        )
    if len(labels.cells) != size:
        raise InputError(
            f"{labels.label} has {len(labels.cells):,} rows and {rows.label} has {size:,}, and "
            "they share no id. Give both a header, and an id column or the same rows."
        )
    return np.arange(size), "by position, as the files share no id. Keep both in their order"


def _composed(ids: pl.Series, table: pl.DataFrame, otherwise: Array) -> Array:
    """Each row's position among ids that are made of the table's columns."""
    if len(ids) != len(table) or ids.has_nulls():
        return otherwise
    match = match_ids(as_text(ids), table, pl.DataFrame())
    if match is None or (match.rows < 0).any():
        return otherwise
    return np.argsort(match.rows)


def _with_index(table: RawTable, source: TableSource, encoding: str) -> RawTable:
    index = unnamed_index(source, table.cells.columns, encoding)
    if index is None or len(index) != len(table.cells):
        return table
    return replace(table, cells=table.cells.with_columns(index))


def _is_id(cells: pl.Series) -> bool:
    return not cells.has_nulls() and cells.n_unique() == len(cells)


def _may_be_id(cells: pl.Series) -> bool:
    """Named like one, or nearly always different and not a measurement."""
    if not (usable_name(cells.name) and is_readable(cells)):
        return False
    fractions = as_text(cells.head(100)).str.contains(r"^-?\d*\.\d*[1-9]").any()
    return names_a(cells.name, IDS) or (not fractions and cells.n_unique() > 0.9 * len(cells))


def _counts_lines(ids: pl.Series) -> bool:
    numbers = ids.cast(pl.Int64, strict=False).to_numpy()
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())
