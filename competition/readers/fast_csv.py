"""Regular CSV, read by polars.

polars fills short rows with nulls and has its own ways with stray quotes, so its result counts only
if the bytes show that Python's strict reader would give the same.
"""

import codecs
import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from competition.readers.archives import Source
from competition.readers.columns import LINE
from competition.readers.header import Header
from competition.readers.numbers import LIKE_THOUSANDS
from models.predictions import Array

BLOCK = 2**18  # bytes that stay in the processor's cache while they are counted
QUOTE, NEWLINE = b'"\n'
CLEAR_DECIMAL = re.compile(rf"(?m)^(?!{LIKE_THOUSANDS}).*\.")


def read_regular(
    source: Source, encoding: str, header: Header, numbers: set[int]
) -> pl.DataFrame | None:
    """Each column under its position, and LINE. None for a file that needs the careful reader.

    The columns at `numbers` come as Float64 if they hold only plain numbers, and the rest as text.
    """
    content = _utf8(source, encoding)
    if content is None:
        return None
    start, end = 0, len(content)
    for _ in range(header.line):
        start = content.find(b"\n", start) + 1 or end
    while end > start and content[end - 1] == NEWLINE:
        end -= 1
    if start == end:
        return None
    body = np.frombuffer(content, np.uint8)[start:end]
    lines, marks = _scan_rows(body, ord(header.delimiter), content.find(b'"', start) >= 0)
    width = len(header.names)
    # polars refuses a row that is too long, so with the right count none is too short.
    if lines is None or marks != len(lines) * (width - 1):
        return None
    for floats in (numbers, set()) if numbers else (numbers,):
        try:
            table = pl.read_csv(
                content,
                has_header=False,
                skip_lines=header.line,
                separator=header.delimiter,
                schema={str(at): pl.Float64 if at in floats else pl.String for at in range(width)},
                truncate_ragged_lines=False,
            )
        except pl.exceptions.PolarsError:
            continue
        if len(table) - len(lines) not in (0, len(content) - end - 1):  # blank lines at the end
            return None
        table = table.head(len(lines))
        if not _has_non_row(table, header.names):
            return table.with_columns(pl.Series(LINE, lines + header.line + 1))
    return None


def holds_plain_numbers(cells: Iterable[str], whole: bool) -> bool:
    """Whether a column's first cells have unambiguous decimal points, or are `whole` numbers."""
    text = "\n".join(cells)
    if re.search(r"[^-+.0-9eE\n]|(?m:^[-+.]+$)", text):
        return False
    return bool(CLEAR_DECIMAL.search(text)) or (whole and "." not in text)


def _utf8(source: Source, encoding: str) -> bytes | None:
    content = source.read_bytes()
    if codecs.lookup(encoding).name != "utf-8":
        try:
            content = content.decode(encoding).encode()
        except UnicodeError:
            return None
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return None if b"\0" in content else content


def _scan_rows(body: Array, delimiter: int, quoted: bool) -> tuple[Array | None, int]:
    """The line on which each row starts, from 0, and the number of separators outside quotes.

    No lines if a quote stands anywhere but around a field, or doubled inside one.
    """
    blocks = [(at, body[at : at + BLOCK]) for at in range(0, len(body), BLOCK)]
    if not quoted:
        breaks = marks = 0
        for _, block in blocks:
            breaks += int(np.count_nonzero(block == NEWLINE))
            marks += int(np.count_nonzero(block == delimiter))
        return np.arange(breaks + 1), marks
    edges, ends, marks, inside = [delimiter, NEWLINE, QUOTE], [], 0, 0
    for at, block in blocks:
        quotes = np.flatnonzero(block == QUOTE)
        opening, closing = quotes[inside::2] + at, quotes[1 - inside :: 2] + at
        around = np.concatenate([opening[opening > 0] - 1, closing[closing < len(body) - 1] + 1])
        if not np.isin(body[around], edges).all():
            return None, 0
        outside = np.repeat(
            np.arange(len(quotes) + 1) % 2 == inside, np.diff(quotes, prepend=0, append=len(block))
        )
        ends.append(outside[block == NEWLINE])
        marks += int(np.count_nonzero(outside & (block == delimiter)))
        inside = (inside + len(quotes)) % 2
    return None if inside else np.flatnonzero(np.concatenate([[True], *ends])), marks


def _has_non_row(table: pl.DataFrame, names: list[str]) -> bool:
    """Whether some row is blank or repeats the header."""
    rows = None
    for column, name in zip(table, names, strict=True):
        cells = column if rows is None else column[rows]
        odd = cells.is_null()
        if cells.dtype == pl.String:
            odd |= (cells == name) | (cells.str.strip_chars_start() == "")
        rows = odd.arg_true() if rows is None else rows.filter(odd)
        if rows.is_empty():
            return False
    return True
