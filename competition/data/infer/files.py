"""Which of a download's files are the training rows, their labels, the test rows and the sample."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from competition.core.contest import Contest
from competition.data.names import IDS, named, words
from competition.data.sources import Sources
from competition.readers.archives import TABLES, UNOPENED, Source, search_folders, table_stem
from competition.readers.header import name_key
from competition.readers.parts import parquet_parts
from competition.readers.table import read_header
from models.errors import InputError

TRAIN, TEST = "train(?:ing)?(?:data|set)?", "test(?:ing)?(?:data|set)?"
# Best first, since a folder may also hold the user's own submission.csv.
SAMPLES = (
    "(sample|example).*(sub|solution|entry)|sub.*(sample|example|format|template)",
    "submi",
    "^sample$|benchmark|^(y|output)_(test_)?random",
)
LABELS = "labels?|targets?|y"
ANSWERS = f"{LABELS}|outputs?|answers?|solutions?|truth"
FEATURES = "x|inputs?"
MAX_INNER = 20  # tables in a train or test folder; with more, each file is a row or a part


@dataclass(frozen=True)
class Files:
    folder: Source
    train: Source
    test: Source | None
    sample: Source | None
    others: list[Source]  # tables that play no part, and hold no answers
    labels: list[Source]  # those that may hold the training rows' labels

    def name(self, file: Source) -> str:
        """A file's path within the folder."""
        return file.label.removeprefix(f"{self.folder.label}/")

    @property
    def sources(self) -> Sources:
        others = {self.name(file): file for file in self.others}
        return Sources(self.train, self.test, self.sample, tables=others)

    def without(self, file: Source) -> "Files":
        """With no form of that table among the others."""
        stem = table_stem(self.name(file))
        return replace(self, others=[f for f in self.others if table_stem(self.name(f)) != stem])

    def keys(self) -> dict[str, str]:
        """The names that differ from the usual ones."""
        keys = {}
        for key, file in {"train": self.train, "test": self.test, "sample": self.sample}.items():
            usual = [getattr(Contest, key) + packing for packing in ("", ".gz", ".zip")]
            if file and self.name(file).lower() not in usual:
                keys[key] = self.name(file)
        return keys


@dataclass(frozen=True)
class _Table:
    source: Source
    name: str  # without its endings; train/features.csv is train_features
    encoding: str

    @property
    def stem(self) -> str:
        return self.name.lower()

    @property
    def twin(self) -> str:
        """application_train goes with application_test."""
        return re.sub("train(?:ing)?|testing", "test", self.stem)

    @property
    def holds_answers(self) -> bool:
        """The first telling word decides, since a host may add random letters to a name."""
        telling = [word for word in words(self.name) if named(word, f"{ANSWERS}|{FEATURES}")]
        return bool(telling) and named(telling[0], ANSWERS)

    @cached_property
    def header(self) -> list[str]:
        return [name_key(name) for name in read_header(self.source, encoding=self.encoding)]


def find_files(path: Path, encoding: str) -> Files:
    folder = _find_folder(path, encoding)
    tables = _tables(folder, encoding)
    samples = _samples(tables)
    sample = samples[0] if samples else None
    tests = [file for file in _named(tables, TEST) if file not in samples]
    train = _choose_train(_named(tables, TRAIN) or _with_target(tables), tests, sample)
    tests += [file for file in tables if file.stem == train.twin != train.stem]  # as testloans
    test = min(
        (file for file in tests if file != train),
        key=lambda file: (file.twin != train.twin, len(file.stem)),
        default=None,
    )
    used = {file.stem for file in (train, test, sample) if file}
    others = [f for f in tables if f.stem not in used and not f.source.has_suffix(".txt")]
    if sample is None and test is not None:
        sample = _sample_by_header(others, train, test)
    others = [file for file in others if file is not sample]
    twins = {file.twin for file in tests}
    labels = {  # of one table in several forms, the first
        file.stem: file.source
        for file in reversed(others)
        if not named(file.name, f"{TEST}|unlabell?ed") and file.twin not in twins
        if named(file.name, TRAIN) or (file.holds_answers and named(file.name, LABELS))
    }
    return Files(
        folder,
        train.source,
        test.source if test else None,
        sample.source if sample else None,
        [file.source for file in others if not file.holds_answers or _labels_others(file, train)],
        list(labels.values()),
    )


def _labels_others(file: _Table, train: _Table) -> bool:
    """Whether its labels are those of other things than the rows, as in product_labels.csv."""
    if named(file.name, "labels?") and not named(file.name, f"{TRAIN}|{TEST}"):
        with suppress(InputError):
            return len(words(file.name)) > 1 and not set(file.header) & set(train.header)
    return False


def possible_logs(path: Path, encoding: str) -> list[Files]:
    """The download once for each table that may be a log of users and items."""

    def lists_users(folder: Source) -> Source | None:
        tables = _tables(folder, encoding)
        files = _samples(tables) or _named(tables, f"{TEST}|{TRAIN}")
        return files[0].source if files else None

    folder = search_folders(path, lists_users, Contest.sample)[0]
    tables = [file for file in _tables(folder, encoding) if not file.source.has_suffix(".txt")]
    samples = _samples(tables)
    tests = [file for file in _named(tables, TEST) if file not in samples]
    sample, test = (files[0].source if files else None for files in (samples, tests))
    rest = [file for file in tables if file not in (*samples, *tests) and not file.holds_answers]
    plainly_named = [file for file in rest if re.fullmatch(TRAIN, file.stem)][:1]
    return [
        Files(folder, log.source, test, sample, [f.source for f in rest if f.stem != log.stem], [])
        for log in plainly_named or _named(rest, TRAIN) or _named(rest, ".*")
    ]


def _find_folder(path: Path, encoding: str) -> Source:
    """The one with a file named like the training rows, or else with the sample's target."""

    def by_name(folder: Source) -> Source | None:
        return next((file.source for file in _named(_tables(folder, encoding), TRAIN)), None)

    def by_target(folder: Source) -> Source | None:
        return next((file.source for file in _with_target(_tables(folder, encoding))), None)

    try:
        return search_folders(path, by_name, Contest.train)[0]
    except InputError:
        with suppress(InputError):
            return search_folders(path, by_target, Contest.train)[0]
        raise


def _stem(file: Source) -> str:
    return table_stem(file.entry.name)


def _tables(folder: Source, encoding: str) -> list[_Table]:
    """With those in a train or a test folder, unless a table beside it has that part."""
    tables = [_Table(file, _stem(file), encoding) for file in _table_files(folder)]
    for part in (TRAIN, TEST):
        if _named(tables, part):
            continue
        for child in folder.children():
            inner = _table_files(child) if re.fullmatch(part, _stem(child).lower()) else []
            for file in inner if len(inner) <= MAX_INNER else ():
                prefix = "" if named(_stem(file), f"{TRAIN}|{TEST}") else f"{_stem(child)}_"
                tables.append(_Table(file, prefix + _stem(file), encoding))
    return tables


def _table_files(folder: Source) -> list[Source]:
    """Tables, packed or not. Of one table in several forms, the easiest to read comes first."""

    def is_table(file: Source) -> bool:
        if file.entry.is_dir() or file.has_suffix(".zip"):  # train.zip, or train/train.csv
            inner = file.children()
            alike = len(inner) == 1 and _stem(inner[0]).lower() == _stem(file).lower()
            return (alike and is_table(inner[0])) or bool(parquet_parts(file))
        return file.entry.name.lower().removesuffix(".gz").endswith((*TABLES, *UNOPENED))

    def ease(file: Source) -> tuple[int, bool]:
        endings = (*TABLES, ".gz", ".zip", "")
        first = next(i for i, ending in enumerate(endings) if file.has_suffix(ending))
        return first, file.has_suffix(*UNOPENED)

    return sorted(filter(is_table, folder.children()), key=ease)


def _samples(tables: list[_Table]) -> list[_Table]:
    return [file for pattern in SAMPLES for file in tables if re.search(pattern, file.stem)]


def _named(tables: list[_Table], pattern: str) -> list[_Table]:
    """One file for each name with that word, but none that holds only answers."""
    by_name: dict[str, _Table] = {}
    for file in tables:
        answers = file.holds_answers and "with" not in words(file.name)
        if named(file.name, pattern) and not answers and not named(file.name, "unlabell?ed"):
            by_name.setdefault(file.stem, file)
    return list(by_name.values())


def _with_target(tables: list[_Table]) -> list[_Table]:
    """The tables that have the sample's last column, but for answers and test rows."""
    samples, found = _samples(tables), {}
    for file in reversed(tables) if samples else ():
        if not (file in samples or file.holds_answers or named(file.name, TEST)):
            with suppress(InputError):
                if samples[0].header[-1] in file.header:
                    found[file.stem] = file
    # A table with just the sample's columns may be the user's own submission.
    holders = list(found.values())[::-1]
    return [file for file in holders if file.header != samples[0].header] or holders


def _choose_train(trains: list[_Table], tests: list[_Table], sample: _Table | None) -> _Table:
    """The main table has the target or, if the labels are apart, a test file of its own."""
    if len(trains) > 1:
        trains = [file for file in trains if re.fullmatch(TRAIN, file.stem)] or trains
    twins = {file.twin: file for file in tests}
    paired = [file for file in trains if file.twin in twins]
    if len(trains) > 1 and sample:
        holders = [file for file in trains if sample.header[-1] in file.header]
        if paired:  # one with no more columns than the sample holds just the labels
            holders = [f for f in holders if f in paired or len(f.header) > len(sample.header)]
        trains = holders or trains
    if len(trains) > 1 and (paired := [file for file in trains if file in paired]):
        trains = [file for file in paired if set(file.header) - set(twins[file.twin].header)]
        trains = trains or paired
    if len(trains) > 1:
        raise InputError(
            f"Both {trains[0].source.label} and {trains[1].source.label} could hold the training "
            f"rows. Name the right one {Contest.train}."
        )
    return trains[0]


def _sample_by_header(others: list[_Table], train: _Table, test: _Table) -> _Table | None:
    """A table of nothing but an id and columns that the test file lacks."""
    for file in others:
        if not (file.holds_answers or named(file.name, TRAIN)):
            with suppress(InputError):
                values = {name for name in file.header if not named(name, IDS)}
                if values and values <= set(train.header) - set(test.header):
                    return file
    return None
