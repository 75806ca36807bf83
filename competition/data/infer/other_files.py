"""Files that lie beside a contest's own and are no side tables: copies, outputs, huge ones."""

from itertools import accumulate

import polars as pl

from competition.core.options import as_names
from competition.data.config import Keys
from competition.data.infer.evidence import NEARLY_UNIQUE
from competition.data.infer.keys import Keyed
from competition.data.infer.tables import Tables
from competition.data.names import CODES, IDS, TIMES, named, names_a
from competition.readers.archives import Source
from competition.readers.formats import parquet_sizes
from competition.readers.header import name_key
from competition.readers.table import TableSource, file_format
from models.errors import InputError

OUTPUTS = "oofs?|preds?|predictions?|predicted|probas?|k?folds?"
MIN_FEATURES = 2  # other than keys and times, which a side table shares with the main one
MAX_PARQUET_BYTES = 10**9  # in memory, where typing it takes a few times as much
BY_HAND = "A [tables] section in contest.toml can link it"


def check_size(source: TableSource) -> None:
    """Parquet is read whole, so a huge table is linked only if the user asks for it."""
    if not isinstance(source, Source) or file_format(source) != "parquet":
        return
    if any(size > MAX_PARQUET_BYTES for size in accumulate(parquet_sizes(source))):
        raise InputError(f"it takes over {MAX_PARQUET_BYTES / 1e9:g} GB of memory. {BY_HAND}")


def why_no_side_table(table: Keyed, main: Tables, keys: Keys, targets: list[str]) -> str | None:
    """Whatever links it. Each of these could carry labels into the features."""
    columns, labels = _keys(list(table.cells)), _keys(targets)
    id = _keys(as_names(keys.get("id", [])))
    names = [name for name in main.train.names if name_key(name) not in labels | id]
    shared = [name for name in names if name_key(name) in columns]
    features = [n for n in shared if not (names_a(n, f"{CODES}|{IDS}") or named(n, TIMES))]
    if main.sample and columns == _keys(main.sample.names):
        return "it has the columns of a submission"
    if columns & labels:
        hint = ". To train on its rows too, use --extra" if len(shared) > len(names) / 2 else ""
        return f"it holds the target{hint}"
    is_history = any(  # of the same customers, say, with several rows for each
        _is_unique(main.train[own]) and not _is_unique(cells)
        for name, cells in table.cells.items()
        if (name_key(name) in id or names_a(name, CODES)) and (own := main.train.spelling(name))
    )
    is_copy = len(features) >= MIN_FEATURES or columns - id == _keys(names)
    if names and shared == names and is_copy and not is_history:
        return "it has the training rows' columns, and no labels"
    values = [name for name in table.cells if name_key(name) not in id]
    if named(table.name, OUTPUTS) or {named(name, OUTPUTS) for name in values} == {True}:
        return "it is named like a model's predictions or folds"
    return None


def _is_unique(cells: pl.Series) -> bool:
    return cells.n_unique() >= NEARLY_UNIQUE * len(cells)


def _keys(names: list[str]) -> set[str]:
    return {name_key(name) for name in names}
