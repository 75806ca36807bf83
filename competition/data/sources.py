"""A contest's tables, as files or as frames, and the columns that are read from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from competition.core.contest import Contest
from competition.core.submission_format import UNNAMED, join_ids
from competition.data.sample_rows import id_columns, naming_columns
from competition.readers.archives import Source
from competition.readers.columns import Column, Kind, text_columns
from competition.readers.csv import open_table
from competition.readers.frames import NamedFrame
from competition.readers.header import name_key
from competition.readers.parts import data_folder, find_table
from competition.readers.table import TableSource, file_format, read_header, read_table
from competition.tasks import TASKS
from features.roles import Roles
from features.tables.lists import numbered
from models.errors import InputError

# The roles whose cells may be empty, in the order of a Dataset's columns.
KINDS: dict[str, Kind] = {
    "group": "id",
    "category": "category",
    "query": "text",
    "text": "text",
    "numbers": "number",
    "categories": "category",
    "time": "time",
    "query_time": "time",
    "dates": "time",
    "series": "category",
}


@dataclass(frozen=True)
class Sources:
    train: TableSource
    test: TableSource | None = None
    sample: TableSource | None = None
    catalog: Source | None = None
    labels: TableSource | None = None
    tables: Mapping[str, TableSource] = field(default_factory=dict)  # the others, by name

    def paths(self) -> list[Path]:
        """The files on disk that hold them, and the folders of those that come in parts."""
        every = (*vars(self).values(), *self.tables.values())
        sources = (source for source in every if isinstance(source, Source))
        return [file.path for source in sources for file in (source, *source.files())]


def find_sources(contest: Contest, path: Path) -> Sources:
    """The contest's files in its folder or zip. One that contest.toml names must be there."""
    folder, train = data_folder(path, contest.train)

    def find(key: str, *names: str) -> Source | None:
        source = next(filter(None, (find_table(folder, name) for name in names)), None)
        if source is None and key in contest.keys:
            raise InputError(
                f"{folder.label} has no {names[0]}, which {contest.path} names as the {key} file. "
                "Correct the name, or remove the key."
            )
        return source

    test: TableSource | None = find("test", contest.test)
    if (sample := find("sample", contest.sample)) and contest.test == contest.sample:
        test = _rows_of_sample(contest, sample, train)
    catalog = find("catalog", *contest.catalog.files) if contest.catalog else None
    labels = find("labels", contest.labels) if contest.labels else None
    names = (name for link in contest.tables for name in (*link.file, *link.test_file))
    tables = {name: source for name in names if (source := folder.find(name))}
    return Sources(train, test, sample, catalog, labels, tables=tables)


def role_columns(roles: Roles, role: str) -> tuple[str, ...]:
    names: str | tuple[str, ...] | None = getattr(roles, role)
    return (names,) if isinstance(names, str) else names or ()


def has_local_times(contest: Contest) -> bool:
    """A search log and the built-in contests measure the time between events, so they use UTC."""
    return bool(contest.keys) and contest.roles.query is None


def contest_columns(contest: Contest, target: bool = True) -> list[Column]:
    """The columns of the training file or, without the target, of the test file."""
    roles = contest.roles
    columns = {roles.id: Column(roles.id, "id", unique=True)} if roles.id else {}
    local = has_local_times(contest)
    for role, kind in KINDS.items():
        numeric = role in ("time", "query_time") and (local or roles.query is not None)
        for name in role_columns(roles, role):
            required = name not in contest.optional
            column = Column(name, kind, required, empty=True, numeric=numeric, local=local)
            columns.setdefault(name, column)
    for name in link_columns(contest, list(columns)):
        kind = "time" if name == contest.cutoff else "id"
        columns.setdefault(name, Column(name, kind, empty=True, numeric=True, local=local))
    return [*columns.values(), *(target_columns(contest) if target else ())]


def link_columns(contest: Contest, header: list[str]) -> list[str]:
    """The main table's columns that links name. A list's stem stands for its numbered columns."""
    lists = numbered(header)
    names = (name for link in contest.tables if not link.parent for name in link.on)
    spelt = (one for name in names for one in (lists[name].values() if name in lists else [name]))
    return list(dict.fromkeys([*spelt, *filter(None, [contest.cutoff])]))


def target_columns(contest: Contest) -> list[Column]:
    target = TASKS[contest.task].target
    return [Column(name, target.kind, empty=target.empty) for name in contest.roles.targets]


def read_sample(contest: Contest, source: TableSource) -> pl.DataFrame:
    """The sample submission, as text."""
    names = filter(None, (contest.roles.id, *contest.roles.targets))
    header = read_header(source, [Column(n, "text") for n in names], encoding=contest.encoding)
    columns = text_columns(header)
    sample = read_table(source, columns, encoding=contest.encoding, empty=True)
    if parts := sample_id_parts(contest, sample):
        return join_ids(sample, parts)
    # With no other id, an index that the host left unnamed is the id.
    if contest.keys and len(header) == len(contest.roles.targets):
        index = unnamed_index(source, header, contest.encoding)
        return sample if index is None else sample.insert_column(0, index)
    return sample


def sample_id_parts(contest: Contest, sample: pl.DataFrame) -> list[str]:
    """The sample's columns that hold the id's parts, if it has one for each, side by side."""
    wanted, header = set(map(name_key, contest.id_parts)), sample.columns
    parts = [name for name in header if name_key(name) in wanted]
    if not parts or len(parts) != len(wanted):  # under other names, they come first and in order
        parts = naming_columns(sample) if wanted else []
        return parts if 1 < len(parts) == len(wanted) else []
    first = header.index(parts[0])
    return parts if header[first : first + len(parts)] == parts else []


def own_id_parts(contest: Contest, listed: list[str]) -> list[str]:
    """The contest's name for each of the sample's id columns."""
    own = {name_key(name): name for name in contest.id_parts}
    by_name = [own[key] for key in map(name_key, listed) if key in own]
    return by_name if len(by_name) == len(listed) else list(contest.id_parts)


def _rows_of_sample(contest: Contest, sample: Source, train: Source) -> TableSource:
    """The sample as the test file, with the columns that its id is made of."""
    header = set(map(name_key, read_header(sample, encoding=contest.encoding)))
    if header.issuperset(map(name_key, contest.id_parts)):
        return sample
    ids = read_sample(contest, sample).to_series()
    known = read_table(train, text_columns(contest.id_parts), encoding=contest.encoding)
    rows = id_columns(ids, known, contest.id_parts)
    if rows.is_empty():
        raise InputError(
            f"The ids of {sample.label}, such as {ids[0]!r}, are not made of "
            f"{', '.join(contest.id_parts)}. Correct --id."
        )
    return NamedFrame(rows.with_columns(ids), sample.label)


def unnamed_index(source: TableSource, header: list[str], encoding: str) -> pl.Series | None:
    """A CSV file's first column, if it has no name and `header` names the others."""
    if not isinstance(source, Source) or file_format(source) != "csv":
        return None
    table = open_table(source, text_columns(header), encoding)
    first, *names = (name.strip() for name in table.header.names)
    if names != header or first:
        return None
    ids = [fields[0] for _, fields in table.records if "".join(fields).strip()][1:]
    return pl.Series(UNNAMED, ids, pl.String)
