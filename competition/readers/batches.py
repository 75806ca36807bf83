"""A large table in pieces, so that its cells are never all in memory as text."""

import io
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

from competition.readers.archives import Source
from competition.readers.columns import Column
from competition.readers.csv import open_table, read_csv
from competition.readers.csv_records import read_lines
from competition.readers.raw import RawTable
from competition.readers.table import TableSource, file_format, read_raw

BATCH_CHARACTERS = 32_000_000


@dataclass(frozen=True)
class _Piece(Source):
    """Some rows of a CSV file, below its header."""

    content: bytes

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        yield io.BytesIO(self.content)


def read_batches(
    source: TableSource, columns: Sequence[Column], encoding: str
) -> Iterator[RawTable]:
    """What `read_raw` gives, piece by piece. Without `columns`, it reads them all."""
    if not isinstance(source, Source) or file_format(source) != "csv":
        yield read_raw(source, columns, encoding, extra=not columns)
        return
    header = open_table(source, columns, encoding).header
    height = header.line + "".join(header.names).count("\n")
    with source.open() as stream:
        text, label, line = io.TextIOWrapper(stream, encoding), source.label, 1
        try:
            top = "".join(islice(iter(text.readline, ""), height))
            while (rows := _whole_records(text)) or line == 1:
                piece = _Piece(source.entry, source.path, label, (top + rows).encode())
                raw = read_csv(piece, columns, "utf-8", extra=not columns, numbers=True)
                yield replace(raw, label=label)
                line += rows.count("\n") or 1
                label = f"{source.label}, after skipping {line - 1:,} lines"
        except UnicodeError:
            deque(read_lines(source, encoding), 0)  # which names the line
            raise


def _whole_records(text: IO[str]) -> str:
    parts = [text.read(BATCH_CHARACTERS), text.readline()]
    quotes = sum(part.count('"') for part in parts if '"' in part)  # a search is quicker
    while quotes % 2 and (line := text.readline()):
        parts.append(line)
        quotes += line.count('"')
    return "".join(parts)
