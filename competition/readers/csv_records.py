"""CSV line by line, so that an error is reported with its line and its cause."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from competition.readers.archives import Source
from competition.readers.columns import Column
from models.errors import InputError

FIELD_LIMIT = 10_000_000  # characters in a field, and in a line
QUOTING = 'Close the quote, or put the whole field in quotes and double each " inside it.'

csv.field_size_limit(max(csv.field_size_limit(), FIELD_LIMIT))

Record = tuple[int, list[str]]


def read_records(path: Path) -> Iterator[Record]:
    """The first line number and the fields of every record. A blank line has no fields."""
    return parse(read_lines(Source.at(path), "utf-8"), str(path), ",")


def codec(encoding: str) -> str:
    """The standard name of a text encoding."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise InputError(
            f"Unknown --encoding {encoding!r}. Common ones are utf-8, cp1252 and utf-16."
        ) from None
    return codecs.lookup(encoding).name


def read_lines(source: Source, encoding: str) -> Iterator[str]:
    """Lines that end in a line feed however they were saved, without the byte-order mark."""
    with source.open() as stream:
        text = io.TextIOWrapper(stream, codec(encoding))
        number = 0
        try:
            while line := text.readline(FIELD_LIMIT + 2):
                number += 1
                if len(line) > FIELD_LIMIT + 1:
                    raise InputError(
                        f"{source.label}, line {number}: the line is longer than the limit of "
                        f"{FIELD_LIMIT:,} characters. Shorten it."
                    )
                if "\0" in line:
                    raise _not_text(source, number, f"a NUL byte is not {encoding.upper()} text")
                yield line if number > 1 else line.lstrip("\ufeff")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # the decoder works a block ahead
                with suppress(UnicodeError):
                    ahead = error.object[: error.start].decode(encoding)
                    number += len(re.findall("\r\n?|\n", ahead))
            cause = f"these bytes are not {encoding.upper()} text"
            raise _not_text(source, number + 1, cause) from error


def _not_text(source: Source, line: int, cause: str) -> InputError:
    return InputError(
        f"{source.label}, line {line}: {cause}. Save the file as CSV in UTF-8, or name its "
        "encoding with --encoding (such as cp1252 or utf-16)."
    )


def parse(
    lines: Iterable[str], name: str, delimiter: str, first: int = 1, spaced: bool = False
) -> Iterator[Record]:
    """`first` is the number of the first line. `spaced`: a space follows each delimiter."""
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    line = first
    try:
        for fields in reader:
            yield line, fields
            line = first + reader.line_num
    except csv.Error as error:
        if "limit" in str(error):
            cause = f"is not closed within the limit of {FIELD_LIMIT:,} characters"
        elif "end of data" in str(error):
            cause = "is never closed"
        else:
            last = first + reader.line_num - 1
            cause = f"is not properly closed: text follows a quote mark on line {last}"
        raise InputError(f"{name}, line {line}: a quoted field {cause}. {QUOTING}") from error


def whole_rows(
    records: Iterator[Record], columns: Sequence[Column], file: str, delimiter: str
) -> Iterator[Record]:
    """The rows below the first record, the header, without blank ones and spare separators."""
    names = next(records)[1]
    width, blank = len(names), 0
    named = max((i + 1 for i, name in enumerate(names) if name.strip()), default=width)
    min_width, max_width = named, width
    first: Record | None = None
    for record in records:
        line, fields = record
        # In a table of one column, "" is an empty cell, and a blank line may be one.
        if not "".join(fields).strip() and not (width == 1 and fields == [""]):
            blank = blank or line
            continue
        if blank and width == 1 and any(column.empty for column in columns):
            raise InputError(
                f"{file}, line {blank}: in a table of one column, a blank line could be a row or "
                'none. Remove it, or write "" for an empty cell.'
            )
        if first is None:
            first = record
            # A spare separator is harmless if it ends every row. In one, it may be a shift.
            if len(fields) > width > 1:
                min_width = max_width = len(fields)
        if not min_width <= len(fields) <= max_width or (
            named < max_width and "".join(fields[named:]).strip()
        ):
            if max_width > width >= len(fields):
                raise InputError(
                    f"{file}, line {first[0]}: the header has {named} fields and this row has "
                    f"{max_width}, unlike line {line}. Put quotes around a field that holds "
                    f"{delimiter!r}, or end all rows alike."
                )
            raise _wrong_width(f"{file}, line {line}", fields, named, delimiter)
        # pandas calls an unnamed column 0, which is a label too.
        if fields == names and not (width == 1 and names[0].isdigit()):
            raise InputError(f"{file}, line {line}: the header is repeated. Remove this line.")
        yield line, fields[:named]


def _wrong_width(place: str, fields: list[str], width: int, delimiter: str) -> InputError:
    if breaks := "".join(fields).count("\n"):
        remedy = f"A quoted field in it runs over {breaks + 1} lines: see that it is closed."
    elif len(fields) > width:
        remedy = f"Put quotes around a field that holds {delimiter!r}."
    else:
        remedy = "See that the row is whole, and that its quotes are closed where they should be."
    return InputError(
        f"{place}: the header has {width} fields and this row has {len(fields)}. {remedy}"
    )
