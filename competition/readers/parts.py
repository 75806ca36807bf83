"""A Parquet table that is a folder of files, as Spark, Dask, pandas and polars write it."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from competition.core.submission_format import PARQUET
from competition.readers.archives import Source, search_folders, table_stem

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
COUNTER = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|\d+")  # or a UUID


@dataclass(frozen=True)
class Part:
    file: Source
    keys: dict[str, str | None]  # from the folders that it lies in, such as year=2024


def parquet_parts(folder: Source) -> list[Part]:
    """The parts of a folder or a zip, in order. Empty for a file, or a folder of other things."""
    stem, children = table_stem(folder.entry.name).lower(), folder.children()
    if len(children) == 1 and table_stem(children[0].entry.name).lower() == stem:
        return parquet_parts(children[0])  # train.zip holds train.parquet
    parts = _parts(children, {})
    if not parts:
        return []
    parts.sort(key=_natural_order)
    declared = folder.has_suffix(*PARQUET) or all(part.keys for part in parts)
    return parts if declared or _are_numbered(parts) else []


def find_table(folder: Source, name: str) -> Source | None:
    """As `Source.find`, but train.csv may also be a Parquet folder or zip named just train."""
    if file := folder.find(name):
        return file
    holder = folder.find(table_stem(name))
    return holder if holder and parquet_parts(holder) else None


def data_folder(path: Path, train: str) -> tuple[Source, Source]:
    """The folder that holds the training file, at `path` or up to two levels in, and that file."""
    return search_folders(path, lambda folder: find_table(folder, train), train)


def _parts(children: list[Source], keys: dict[str, str | None]) -> list[Part] | None:
    """None if anything else lies among them, such as a log that says which parts still count."""
    parts = []
    for child in children:
        name = child.entry.name
        if child.entry.is_dir():
            key, is_key, value = name.partition("=")
            own = {unquote(key): None if value == HIVE_NULL else unquote(value)}
            if not is_key or (inner := _parts(child.children(), keys | own)) is None:
                return None
            parts += inner
        elif name.startswith("_"):  # such as _SUCCESS and _metadata
            continue
        elif child.has_suffix(*PARQUET):
            parts.append(Part(child, keys))
        else:
            return None
    return parts


def _natural_order(part: Part) -> str:
    """part-2 comes before part-10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(40), part.file.label)


def _are_numbered(parts: list[Part]) -> bool:
    """Bare numbers that do not start at 0 or 1 are ids: such a folder has a file for each row."""
    stems = [table_stem(part.file.entry.name) for part in parts]
    patterns = {COUNTER.sub("#", stem) for stem in stems}
    if all(map(str.isdecimal, stems)):
        return min(map(int, stems)) <= 1
    return len(patterns) == 1 and "#" in patterns.pop()
