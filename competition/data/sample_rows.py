"""Test rows from the sample submission's ids, for a download that has no test file."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np
import polars as pl

from competition.data.column_kinds import guess_kind
from competition.data.names import TIMES, named, words
from competition.data.row_keys import key_positions
from competition.readers.cells import as_text, is_readable
from competition.readers.columns import COMPACT_DATE
from competition.readers.header import usable_name
from models.errors import InputError

DATE = rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}(?:[ T]\d\d?:\d\d(?::\d\d)?)?|{COMPACT_DATE}"
SEPARATOR = r"[\W_]+(?:[xX][\W_]+)?"  # some hosts write `a X b`
MAX_CANDIDATES, MAX_PARTS = 8, 4
PROBE_ROWS = 500
MIN_KNOWN = 0.5  # share of a part's values that the training rows have too
MIN_UNIQUE = 0.99  # share of the training rows that an id's parts tell apart


def naming_columns(sample: pl.DataFrame) -> list[str]:
    """The fewest of the sample's first columns that tell its rows apart. Never all of them."""
    firsts = (sample.columns[:width] for width in range(1, min(sample.width, MAX_PARTS + 2)))
    return next((names for names in firsts if sample.select(names).n_unique() == len(sample)), [])


def leading_ids(sample: pl.DataFrame, train: pl.DataFrame) -> list[str]:
    """The sample's first columns, if they name its rows and are features: several, or a date."""
    names = naming_columns(sample)
    if not names or not all(name in train for name in names):
        return []
    are_features = len(names) > 1 or guess_kind(train[names[0]]).kind == "time"
    return names if are_features and _name_rows(train, names) else []


def id_columns(ids: pl.Series, train: pl.DataFrame, parts: Sequence[str] = ()) -> pl.DataFrame:
    """The training columns that ids such as store_7_2017-03-15 are made of. Empty if none are.

    `parts` are those columns in their order, if that is known.
    """
    ids = as_text(ids).fill_null("").str.strip_chars()
    if not re.search(SEPARATOR, ids[0]):
        return pl.DataFrame()
    probe = ids.sample(min(len(ids), PROBE_ROWS), seed=0)
    candidates = [c for c in train if usable_name(c.name) and is_readable(c)]
    values = {c.name: as_text(c.unique(maintain_order=True)).drop_nulls() for c in candidates}
    names = [name for name in values if _may_be_part(values[name], probe)][:MAX_CANDIDATES]
    every = (order for size in range(2, MAX_PARTS + 1) for order in permutations(names, size))
    dates = {name for name in parts or names if guess_kind(values[name]).kind == "time"}
    fits: dict[tuple[str, ...], tuple[float, str]] = {}
    for order, pattern in _patterns(probe, [tuple(parts)] if parts else list(every), values, dates):
        found = _extract(probe, pattern, order)
        known = [1 if name in dates else _known_share(found[name], values[name]) for name in order]
        if parts or (min(known) >= MIN_KNOWN and _name_rows(train, order)):
            fits[order] = max(fits.get(order, (0, "")), (float(np.mean(known)), pattern))
    if not fits:
        return pl.DataFrame()
    order = _best(ids, {order: fit[0] for order, fit in fits.items()})
    found = _extract(ids, fits[order][1], order)
    if (odd := found.to_series().is_null()).any():
        raise InputError(
            f"The sample's id {ids.filter(odd)[0]!r} is not made of {', '.join(order)}, as the "
            "others are. Correct it, or add a test file."
        )
    return pl.DataFrame([_as_in_training(c, values[c.name], c.name in dates) for c in found])


def _name_rows(train: pl.DataFrame, names: Sequence[str]) -> bool:
    return train.select(names).n_unique() >= MIN_UNIQUE * len(train)


def _may_be_part(values: pl.Series, ids: pl.Series) -> bool:
    if values.is_empty():
        return False
    if guess_kind(values).kind == "time" or named(values.name, TIMES):
        return True
    return ids.str.contains_any(values.to_list(), ascii_case_insensitive=True).any()


def _patterns(
    ids: pl.Series, orders: list[tuple[str, ...]], values: dict[str, pl.Series], dates: set[str]
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each order of columns that most ids could have, with the pattern that takes them apart."""
    for separator in sorted(set(re.findall(SEPARATOR, ids[0]))):
        mark, groups = pl.escape_regex(separator), {}
        word = f"[^{mark}]+" if len(separator) == 1 else ".+?"
        for name in {name for order in orders for name in order}:
            marks = values[name].str.count_matches(separator, literal=True).to_numpy()
            part = f"{word}(?:{mark}{word}){{{marks.min()},{marks.max()}}}"
            groups[name] = f"({DATE if name in dates else part})"
        for order in orders:
            for prefix in ("", pl.escape_regex(ids[0].partition(separator)[0]) + mark):
                pattern = f"^{prefix}{mark.join(groups[name] for name in order)}$"
                if re.match(pattern, ids[0]) and ids.str.contains(pattern).sum() > 0.9 * len(ids):
                    yield order, pattern


def _extract(ids: pl.Series, pattern: str, names: Sequence[str]) -> pl.DataFrame:
    return ids.str.extract_groups(pattern).struct.rename_fields(names).struct.unnest()


def _known_share(cells: pl.Series, values: pl.Series) -> float:
    """A year or a week may also go on from the training rows' last."""
    known = key_positions(cells.to_frame(), values.to_frame()) >= 0
    numbers, own = (column.cast(pl.Float64, strict=False).to_numpy() for column in (cells, values))
    if named(values.name, TIMES):
        known |= (numbers > own.max()) & (numbers <= own.max() + 2 * np.ptp(own) + 1)
    return float(known.mean())


def _best(ids: pl.Series, scores: dict[tuple[str, ...], float]) -> tuple[str, ...]:
    """On a full grid, such as ten stores by ten items, the parts fit in either order."""
    best = [order for order, score in scores.items() if score == max(scores.values())]
    best = [order for order in best if len(order) == max(map(len, best))]
    best = [o for o in best if [w for n in o for w in words(n)[:1]] == words(ids.name)] or best
    if len(best) > 1:
        raise InputError(
            f"The sample's ids, such as {ids[0]!r}, can be made of the training columns in several "
            f"ways. Name their parts in order: {' or '.join('--id ' + ','.join(o) for o in best)}."
        )
    return best[0]


def _as_in_training(cells: pl.Series, values: pl.Series, is_date: bool) -> pl.Series:
    """Such as 7 for 007, and 2017-03-15 for 20170315."""
    if is_date:
        compact = values.str.contains(f"^{COMPACT_DATE}$").all()
        return cells if compact else cells.str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
    rows = pl.Series(key_positions(cells.to_frame(), values.to_frame())).replace(-1, None)
    return values.gather(rows).fill_null(cells)
