"""Finding the line that names the columns, which also gives the separator."""

import csv
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from itertools import product

from competition.readers.cells import shown
from competition.readers.columns import LINE, Column
from features.roles import ROW
from models.errors import InputError

DELIMITERS = ",;\t|"
HEADER_LINES = 100  # the header is among this many first lines
LINE_START = 1_000_000  # characters of a line in which the names are sought
COLUMN_LIMIT = 10_000
# What pandas and Dask call an index that has no name.
PANDAS_INDEX = re.compile(r"Unnamed: \d+(?:\.\d+)*|__index_level_\d+__|__null_dask_index__")
NAME_LIMIT = 200  # characters of a name that are compared with the wanted one


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]


@lru_cache(maxsize=4 * COLUMN_LIMIT)
def name_key(name: str) -> str:
    """A key for a column's name that ignores case and spacing."""
    return re.sub(
        r"[\s_]+", "_", unicodedata.normalize("NFKC", name.strip()[:NAME_LIMIT]).casefold()
    )


def usable_name(name: str) -> bool:
    """Not one of podium's own columns, nor a name that polars would take for a pattern."""
    return not re.fullmatch(rf"{ROW}|{LINE}|\^.*\$|\*", name)


def find_header(lines: Sequence[str], columns: Sequence[Column], file: str) -> Header:
    """The first line with the most of the columns or, failing any, the first of the usual width."""
    lines = [line[:LINE_START] for line in lines]
    # From each line afresh, so that a quote mark in a title cannot hide the header.
    starts = product(range(len(lines)), DELIMITERS)
    by_line = (header for start, mark in starts for header in _starting_at(lines, start, mark))
    by_record = (header for mark in DELIMITERS for header in _candidates(lines, mark, 1))
    return _by_names(by_line, columns) or _by_width(list(by_record), file)


def find_sheet_header(rows: list[list[str]], columns: Sequence[Column], file: str) -> Header:
    """The same among the rows of a worksheet."""
    numbered = enumerate(rows[:HEADER_LINES], 1)
    candidates = [Header(number, ",", row) for number, row in numbered if "".join(row).strip()]
    return _by_names(candidates, columns) or _by_width(candidates, file)


def _by_names(candidates: Iterable[Header], columns: Sequence[Column]) -> Header | None:
    wanted = {name_key(column.name) for column in columns}
    needed = {name_key(column.name) for column in columns if column.required} or wanted
    best, max_found = None, 0
    for header in candidates if wanted else ():
        present = wanted.intersection(map(name_key, header.names))
        if present == wanted or (present >= needed and len(present) > 2):
            return header
        if len(present) > max_found:
            best, max_found = header, len(present)
    return best


def _by_width(candidates: list[Header], file: str) -> Header:
    if not candidates:
        raise InputError(f"{file} is empty: it has no header and no rows.")
    shapes = Counter((header.delimiter, len(header.names)) for header in candidates)
    records = Counter(header.delimiter for header in candidates)
    # By share, because under a wrong separator each line of a long text is a record.
    commonest = max(
        shapes, key=lambda shape: (shape[1] > 1 and shapes[shape] / records[shape[0]], shape[1])
    )
    same = [header for header in candidates if (header.delimiter, len(header.names)) == commonest]
    # A padded title, or a line of group headings, fills far fewer cells than the lines below it.
    counts = [1 + sum(bool(name.strip()) for name in header.names[1:]) for header in same[:10]]
    return next(h for h, count in zip(same, counts, strict=False) if count > max(counts) / 2)


def _starting_at(lines: list[str], start: int, delimiter: str) -> Iterator[Header]:
    """The record that starts on this line. A quoted heading in it may hold a line break."""
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        next(reader)
        length = reader.line_num
    except csv.Error:
        length = 1
    return _candidates(lines[start : start + length], delimiter, start + 1)


def _candidates(lines: list[str], delimiter: str, first: int) -> Iterator[Header]:
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), first
    for names in reader:
        if any(map(str.strip, names)) and not names[0].lower().startswith("sep="):
            yield Header(line, delimiter, names[: COLUMN_LIMIT + 1])
        line = first + reader.line_num


def nearest(name: str, names: Iterable[str]) -> str | None:
    """The name with the closest spelling or, failing that, one that has `name` as a word."""
    key, known = name_key(name), {name_key(other): other for other in names}
    containing = [other for other in known if key in other.split("_") or other in key.split("_")]
    closest = get_close_matches(key, known, n=1) or containing
    return known[closest[0]] if closest else None


def find_columns(
    header: Header, titles: Iterable[list[str]], columns: Sequence[Column], file: str, extra: bool
) -> dict[str, int]:
    """What `locate` gives, if none of the `titles` above the header is a row of data."""
    positions = locate(header.names, columns, f"{file}, line {header.line}", extra)
    for line, cells in enumerate(titles, 1):
        # A title that is padded to the table's width is mostly empty, and group headings are words.
        full = len(cells) == len(header.names) > 2 and cells.count("") < len(cells) / 2
        if full and any(cell.replace(".", "", 1).isdigit() for cell in cells):
            raise InputError(
                f"{file}, line {line}: a row stands above the header, which is on line "
                f"{header.line}. Move the header to the top."
            )
    return positions


def locate(
    names: Sequence[str], columns: Sequence[Column], place: str, extra: bool = False
) -> dict[str, int]:
    """Each column's position, in the order of `columns`, then with `extra` the other named ones."""
    if len(names) > COLUMN_LIMIT:
        raise InputError(f"{place}: there are more columns than the limit of {COLUMN_LIMIT:,}.")
    wanted = {column.name for column in columns}
    exact: defaultdict[str, list[int]] = defaultdict(list)
    alike: defaultdict[str, list[int]] = defaultdict(list)
    for i, name in enumerate(names):
        if name.strip() in wanted:
            exact[name.strip()].append(i)
        else:
            alike[name_key(name)].append(i)
    positions: dict[str, int] = {}
    taken: dict[int, str] = {}
    for column in columns:
        matches = exact[column.name] or alike[name_key(column.name)]
        if len(matches) > 1:
            raise InputError(
                f"{place}: {len(matches)} columns are named {column.name!r}. Keep one of them."
            )
        if matches and taken.setdefault(matches[0], column.name) != column.name:
            raise InputError(
                f"{place}: the column {names[matches[0]].strip()!r} would stand for both "
                f"{taken[matches[0]]!r} and {column.name!r}. Spell each name as the header does."
            )
        if matches:
            positions[column.name] = matches[0]
    others = {i: name.strip() for i, name in enumerate(names) if i not in taken}
    spare = [name for name in others.values() if name]
    for column in columns:
        if column.required and column.name not in positions:
            near = nearest(column.name, spare)
            held = _listed([shown(name) for name in names])
            hint = f"The nearest name is {shown(near)}" if near else f"The columns are {held}"
            needed = [column.name for column in columns if column.required]
            raise InputError(
                f"{place}: the column {column.name!r} is missing. {hint}. The header must name: "
                f"{_listed(needed)}."
            )
    if extra:
        for i, name in others.items():
            if name and name != LINE and not PANDAS_INDEX.fullmatch(name):
                positions.setdefault(name, i)
    return positions


def _listed(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 30 else [*names[:30], "…"])
