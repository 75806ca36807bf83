"""Adding rows to a table that its owner may have edited, and keeping all that is in it."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from competition.core.atomic import write_file
from competition.readers.archives import Source
from competition.readers.columns import Column
from competition.readers.csv import open_table
from competition.readers.header import locate


def append(
    path: Path, names: Sequence[str], rows: Iterable[Mapping[str, object]], filler: str = ""
) -> None:
    """Write the rows in the file's own columns and separator. The file is replaced whole.

    Those of the `names` that it lacks are added, and its earlier rows get `filler` there.
    """
    if not path.exists():
        write_file(path, _csv([names], ",", "\n"))
    source, content = Source.at(path), path.read_bytes()
    columns = [Column(name, "text", required=False) for name in names]
    table = open_table(source, columns, "utf-8")
    header, records = table.header, (f for _, f in table.records if "".join(f).strip())
    titles = next(records)
    delimiter, end = header.delimiter, "\r\n" if content.endswith(b"\r\n") else "\n"
    places = locate(header.names, columns, source.label)
    width = len(header.names)
    if missing := [name for name in names if name not in places]:
        widened = [
            [*fields[:width], *[""] * (width - len(fields)), *[filler] * len(missing)]
            for fields in records
        ]
        mark = "\ufeff" if content.startswith("\ufeff".encode()) else ""
        above = mark + "".join(table.titles).replace("\n", end)
        content = above.encode() + _csv([titles + missing, *widened], delimiter, end)
        places |= {name: width + i for i, name in enumerate(missing)}
        width += len(missing)
    else:
        width = max(width, len(next(records, ())))  # every row may end in a spare separator
        if not content.endswith((b"\n", b"\r")):
            content += end.encode()
    name_at = {i: name for name, i in places.items()}
    added = [[row.get(name_at.get(i, "")) for i in range(width)] for row in rows]
    write_file(path, content + _csv(added, delimiter, end))


def _csv(rows: Iterable[Iterable[object]], delimiter: str, end: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end).writerows(rows)
    return text.getvalue().encode()
