"""Following the links between tables, to give each main row its features."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import positions
from features.periods import as_floats
from features.tables.aggregates import column, statistics
from features.tables.lists import is_list, numbered, unpivot
from features.tables.slots import Slots
from features.tables.times import CUTOFF, as_stale_as_the_test_rows, delays, known_from

IS_TEST = "_is_test"  # joins the key of a table that has one file for training and one for testing
KNOWN = "_known"  # the time of the row that a second hop came through
OWNER = "_owner"  # the row that an item of a list came from
MIN_FEATURES, MAX_FEATURES, MAX_CELLS = 60, 400, 40_000_000
MAX_EAGER_CELLS = 10_000_000
MAX_JOINED = 1_000  # columns of one table
MAX_SECOND_HOP = 40  # features that are aggregated again


@dataclass(frozen=True)
class SideTable:
    """A table, and how it is linked to the main table or to another side table.

    Attributes:
        name: What its features are called after.
        read: Gives its rows. Categories and keys are Categorical, text is String, and the other
            columns are numbers or Datetime.
        key: Its columns that link it.
        on: The parent's columns that match them, or the stem of a list in numbered columns.
        time: Its column that says from when a row is known.
        children: The tables that are linked to it.
    """

    name: str
    read: Callable[[], pl.LazyFrame]
    key: tuple[str, ...]
    on: tuple[str, ...]
    time: str | None = None
    children: tuple["SideTable", ...] = ()

    def family(self) -> Iterator["SideTable"]:
        """This table, and all that are reached through it."""
        yield self
        for child in self.children:
            yield from child.family()


def side_features(rows: pl.DataFrame, tables: Sequence[SideTable]) -> pl.DataFrame:
    """A bounded number of features for each row, named `table.column` or `table.statistic`.

    A table with one row for each key is joined, and any other is aggregated and pivoted.

    Args:
        rows: The main table's keys, and perhaps CUTOFF and IS_TEST.
        tables: Those that are linked to it. Each leaves its unused share of features to the next.

    Example:
        >>> shops = pl.DataFrame({"shop": ["a", "b"]}).cast(pl.Categorical)
        >>> sales = pl.DataFrame({"shop": shops["shop"][[0, 0, 1]], "sum": [1.0, 2.0, 7.0]})
        >>> table = SideTable("sales", sales.lazy, key=("shop",), on=("shop",))
        >>> side_features(shops, [table]).select("sales.count", "sales.sum mean").rows()
        [(2.0, 1.5), (1.0, 7.0)]
    """
    limit = int(np.clip(MAX_CELLS // len(rows), MIN_FEATURES, MAX_FEATURES))
    return _beside(_of_tables(rows.lazy(), tables, limit)).collect()


def _of_tables(rows: pl.LazyFrame, tables: Sequence[SideTable], limit: int) -> list[pl.LazyFrame]:
    blocks = []
    for i, table in enumerate(tables):
        share = limit // (len(tables) - i)
        if table.on[0] in _names(rows):
            block = _of_table(rows, table, share)
        else:
            block = _of_list(rows, table.on[0], [table], table.name, share)
        limit -= min(len(_names(block)), share)
        blocks.append(block)
    return blocks


def _of_table(rows: pl.LazyFrame, table: SideTable, limit: int) -> pl.LazyFrame:
    side = table.read()
    has_parts = [IS_TEST] if IS_TEST in _names(rows) and IS_TEST in _names(side) else []
    asked = rows.select(*table.on, *has_parts).collect()
    keys = (
        side.select(*table.key, *has_parts)
        .collect()
        .rename(dict(zip(table.key, table.on, strict=True)))
    )
    known = asked.drop_nulls().unique(maintain_order=True)
    codes, side_codes = positions(asked, known), positions(keys, known)
    del asked, keys
    codes[codes < 0] = len(known)  # a row without a key has no side rows
    cutoffs = as_floats(column(rows, CUTOFF)) if CUTOFF in _names(rows) else None
    if np.bincount(side_codes[side_codes >= 0]).max(initial=0) <= 1:
        at = np.full(len(known) + 2, -1)
        at[side_codes] = np.arange(len(side_codes))
        return _joined(rows, side, table, at[codes], cutoffs, limit)

    # A second hop with a time is tied to the main rows directly, so that their cut-offs hold.
    timed = [c for c in table.children if cutoffs is not None and any(t.time for t in c.family())]
    hops = [_through(side, table, child) for child in timed]
    blocks = _of_tables(rows, hops, limit * len(hops) // (len(hops) + 1))
    limit -= sum(len(_names(block)) for block in blocks)
    table = replace(table, children=tuple(c for c in table.children if c not in timed))
    if table.time and cutoffs is not None:
        side = side.with_columns(pl.col(table.time).alias(CUTOFF))
    values = _with_children(side, table, MAX_SECOND_HOP)
    times = known_from(side, table.time) if table.time else None
    if times is not None and cutoffs is None:  # all rows count, and ages are measured from the end
        cutoffs = np.full(len(codes), np.nanmax(times, initial=0) + 1)
        times = np.nan_to_num(times, nan=np.nanmin(times, initial=np.inf))
    elif times is not None and cutoffs is not None and IS_TEST in _names(rows):
        cutoffs = as_stale_as_the_test_rows(cutoffs, column(rows, IS_TEST).to_numpy(), times)
    cutoffs = np.zeros(len(codes)) if times is None or cutoffs is None else cutoffs
    slots = Slots(codes, np.nan_to_num(cutoffs, nan=-np.inf), side_codes, times)
    if table.time:
        waits = delays(side, table.time, slots if CUTOFF in _names(rows) else None)
        values = _beside([values.drop(table.time), waits])
    return _beside([_aggregated(values, _names(side), slots, table.name, limit), *blocks])


def _joined(
    rows: pl.LazyFrame,
    side: pl.LazyFrame,
    table: SideTable,
    at: Array,
    cutoffs: Array | None,
    limit: int,
) -> pl.LazyFrame:
    """`at` is the side row of each row, or -1."""
    if table.time and cutoffs is not None:
        at = np.where(np.append(known_from(side, table.time), np.nan)[at] < cutoffs, at, -1)
    # A join may take as much room as the table itself does. If it needs more, empty columns go.
    counts = side.select(pl.all().count()).collect().row(0, named=True)
    room = min(max(MAX_CELLS, sum(counts.values())) // len(at), MAX_JOINED)
    needed = (name for child in table.children for name in child.on)
    kept = {*sorted(counts, key=lambda name: -counts[name])[: max(room, limit)], *needed}
    kept |= {name for stem in kept for name in numbered(counts).get(stem, {}).values()}
    own = [name for name in counts if name in kept and name != IS_TEST]
    joined = _gathered(side.select(own), pl.Series(at, dtype=pl.Int32).replace(-1, None))
    carried = [name for name in (CUTOFF, IS_TEST) if name in _names(rows)]
    values = _with_children(_beside([joined, rows.select(carried)]), table, limit)
    schema = values.collect_schema()
    if cutoffs is not None and rows.collect_schema()[CUTOFF].is_temporal():
        dates = (name for name in own if name in schema and schema[name].is_temporal())
        ages = {f"{table.name}.{n} age": cutoffs - as_floats(column(joined, n)) for n in dates}
        values = _beside([values, pl.LazyFrame(ages, nan_to_null=True)])
    return values.rename({name: f"{table.name}.{name}" for name in own if name in schema})


def _with_children(rows: pl.LazyFrame, table: SideTable, limit: int) -> pl.LazyFrame:
    """The table's own values, the statistics of its lists, and its children's features."""
    schema, families = rows.collect_schema(), numbered(_names(rows))
    linked = {child.on[0] for child in table.children}
    stems = [
        stem
        for stem, columns in families.items()
        if {schema[name] for name in columns.values()} == {pl.Categorical()}
        and (stem in linked or is_list(rows.select(columns.values()).head(10_000).collect()))
    ]
    # The first item of a list is often the main one, so it stays a column too.
    items = [
        n for stem in stems for f in _alongside(rows, stem).values() for n in [*f.values()][1:]
    ]
    own = rows.drop(*table.key, *items, CUTOFF, IS_TEST, strict=False)
    limit = max(limit - len(_names(own)), limit // 2)
    direct = [child for child in table.children if child.on[0] not in stems]
    blocks = _of_tables(rows, direct, limit // (len(stems) + 1))
    for i, stem in enumerate(stems):
        share = (limit - sum(len(_names(block)) for block in blocks)) // (len(stems) - i)
        children = [child for child in table.children if child.on[0] == stem]
        blocks.append(_of_list(rows, stem, children, table.name, share))
    return _beside([own, *blocks])


def _alongside(rows: pl.LazyFrame, stem: str) -> dict[str, dict[int, str]]:
    """A list's columns, and the numbers that go with its items."""
    schema, families = rows.collect_schema(), numbered(_names(rows))
    return {
        name: columns
        for name, columns in families.items()
        if name == stem
        or (columns.keys() == families[stem].keys() and _are_numbers(schema, columns))
    }


def _are_numbers(schema: pl.Schema, columns: dict[int, str]) -> bool:
    return all(schema[name].is_numeric() for name in columns.values())


def _of_list(
    rows: pl.LazyFrame, stem: str, children: Sequence[SideTable], name: str, limit: int
) -> pl.LazyFrame:
    """Statistics of the items in numbered columns, and of what other tables say about them."""
    kept = [OWNER, *(n for n in (CUTOFF, IS_TEST) if n in _names(rows))]
    items = unpivot(rows.with_row_index(OWNER), stem, _alongside(rows, stem), kept)
    values = _beside([items.drop(kept).lazy(), *_of_tables(items.lazy(), children, MAX_SECOND_HOP)])
    owners = np.arange(rows.select(pl.len()).collect().item())
    slots = Slots(owners, np.zeros(len(owners)), items[OWNER].cast(pl.Int32).to_numpy())
    return _aggregated(values, items.columns, slots, f"{name}.{stem}", limit)


def _through(side: pl.LazyFrame, table: SideTable, child: SideTable) -> SideTable:
    """The child with its parent's key. A row is known once both it and its parent's row are."""
    key = tuple(f"_key{i}" for i in range(len(table.key)))
    pairs = [*zip(table.key, key, strict=True), *zip(child.on, child.key, strict=True)]
    pairs += [(table.time, KNOWN)] if table.time else []
    links = side.select(pl.col(old).alias(new) for old, new in pairs)
    times = [name for name in (child.time, table.time and KNOWN) if name]

    def read() -> pl.LazyFrame:
        rows = child.read().join(links, child.key, maintain_order="left")
        if times:
            rows = rows.drop_nulls(times).with_columns(pl.max_horizontal(times))
        needed = {name for one in child.children for name in one.on}
        return rows.drop(*({*child.key} - needed), *times[1:]).collect().lazy()

    return replace(child, read=read, key=key, on=table.on, time=next(iter(times), None))


def _aggregated(
    values: pl.LazyFrame, own: list[str], slots: Slots, name: str, limit: int
) -> pl.LazyFrame:
    """For each main row. Statistics that are constant, or equal to another, take no room."""

    def distinct() -> Iterator[pl.Series]:
        seen = set()
        for label, by_slot in statistics(values, slots, own):
            if not isinstance(by_slot, pl.Series):
                by_slot = pl.Series(by_slot, dtype=pl.Float32)
                by_slot = by_slot.set(~by_slot.is_finite(), None)
            hashes = by_slot.hash().to_numpy()
            if (hashes != hashes[0]).any() and (digest := hash(hashes.tobytes())) not in seen:
                seen.add(digest)
                yield by_slot.alias(f"{name}.{label}")

    features = pl.LazyFrame(list(islice(distinct(), limit)))
    return _gathered(features, pl.Series(slots.of_main))


def _gathered(rows: pl.LazyFrame, at: pl.Series) -> pl.LazyFrame:
    """A large result stays lazy to save memory, though polars then plans it for each read."""
    if len(at) * len(_names(rows)) > MAX_EAGER_CELLS:
        return rows.select(pl.all().gather(at))
    return pl.LazyFrame([column.gather(at) for column in rows.collect()])


def _beside(blocks: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
    return pl.concat([b for b in blocks if _names(b)] or [pl.LazyFrame()], how="horizontal")


def _names(rows: pl.LazyFrame) -> list[str]:
    return rows.collect_schema().names()
