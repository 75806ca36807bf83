"""Which file holds the labels, where the training file has none."""

from contextlib import suppress
from dataclasses import replace

from competition.core.options import Options, as_names
from competition.data.infer.files import ANSWERS, TRAIN, Files
from competition.data.infer.tables import Tables, UntypedTable
from competition.data.labels_file import read_labels
from competition.data.names import named
from competition.readers.archives import Source
from competition.readers.header import name_key
from competition.readers.table import TableSource, read_header
from models.errors import InputError


def find_labels(tables: Tables, files: Files, options: Options) -> Source | None:
    """The file that has what is asked for or, if nothing else can be the target, new columns."""
    wanted = _wanted(tables, options)
    if wanted and all(map(tables.train.spelling, wanted)):
        return None
    new: dict[str, set[str]] = {}
    for file in files.labels:
        header = read_header(file, encoding=options.get("encoding", "utf-8"))
        new[file.label] = {name_key(name) for name in header if not tables.train.spelling(name)}
    found = [file for file in files.labels if new[file.label]]
    if holders := [f for f in found if wanted and new[f.label] >= set(map(name_key, wanted))]:
        found = holders
    elif not found or "target" in options or _has_target(tables, [files.name(f) for f in found]):
        return None
    found = [file for file in found if named(files.name(file), ANSWERS)] or found
    if len(found) > 1:
        raise InputError(
            f"Both {found[0].label} and {found[1].label} could hold the labels. Name their column "
            "with --target, or move the other file away."
        )
    return found[0]


def with_labels(tables: Tables, labels: Source, train: TableSource, options: Options) -> Tables:
    """The tables with the labels' columns after the training rows' own."""
    encoding, wanted = options.get("encoding", "utf-8"), _wanted(tables, options)
    wanted = [name_key(name) for name in wanted if not tables.train.spelling(name)]
    targets = [name for name in read_header(labels, encoding=encoding) if name_key(name) in wanted]
    columns, raw = read_labels(labels, train, targets, encoding).table.cells, tables.train.raw
    return replace(tables, train=UntypedTable(replace(raw, cells=raw.cells.hstack(columns))))


def _wanted(tables: Tables, options: Options) -> list[str]:
    if "target" not in options:
        return tables.asked()
    given = options["target"]
    return [given] if isinstance(given, str) and tables.train.spelling(given) else as_names(given)


def _has_target(tables: Tables, others: list[str]) -> bool:
    """Without test rows, a file such as y_train says more than a column such as `class`."""
    if tables.test:
        return bool(tables.hidden())
    if any(named(name, TRAIN) and named(name, ANSWERS) for name in others):
        return False
    with suppress(InputError):
        return bool(tables.find_targets())
    return False
