"""Which of a download's files are the training rows, the test rows and the sample submission."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from competition.core.contest import Contest
from competition.data.infer.names import IDS, named, words
from competition.readers.archives import TABLES, UNOPENED, Source, search_folders, table_stem
from competition.readers.header import name_key
from competition.readers.table import read_header
from models.errors import InputError

TRAIN, TEST = "train(?:ing)?(?:data|set)?", "test(?:ing)?(?:data|set)?"
# Best first, since a folder may also hold the user's own submission.csv.
SAMPLES = (
    "(sample|example).*(sub|solution|entry)|sub.*(sample|example|format|template)",
    "submi",
    "^sample$|benchmark",
)
ANSWERS = "labels?|targets?|y|answers?|solutions?|truth"


@dataclass(frozen=True)
class Files:
    folder: Source
    train: Source
    test: Source | None
    sample: Source | None
    others: list[Source]  # tables that play no part, and hold no answers
    labels: list[Source]  # those that may hold the training rows' labels, the likeliest first

    def keys(self) -> dict[str, str]:
        """The names that differ from the usual ones."""
        keys = {}
        for key, file in {"train": self.train, "test": self.test, "sample": self.sample}.items():
            usual = [getattr(Contest, key) + packing for packing in ("", ".gz", ".zip")]
            if file and file.entry.name.lower() not in usual:
                keys[key] = file.entry.name
        return keys


def find_files(path: Path, encoding: str) -> Files:
    def any_train(folder: Source) -> Source | None:
        return next(iter(_named(_tables(folder), TRAIN)), None)

    folder, _ = search_folders(path, any_train, Contest.train)
    tables = _tables(folder)
    samples = [f for pattern in SAMPLES for f in tables if re.search(pattern, _stem(f))]
    sample = samples[0] if samples else None
    train = _choose_train(_named(tables, TRAIN), sample, encoding)
    tests = [file for file in _named(tables, TEST) if file not in (train, *samples)]
    # application_train goes with application_test.
    twin = re.sub("train(?:ing)?", "test", _stem(train))
    test = min(
        tests,
        key=lambda f: (_stem(f).replace("testing", "test") != twin, len(_stem(f))),
        default=None,
    )
    used = {_stem(file) for file in (train, test, sample) if file}
    others = [file for file in tables if _stem(file) not in used and not file.has_suffix(".txt")]
    if sample is None and test is not None:
        sample = _sample_by_header(others, train, test, encoding)
    others = [file for file in others if file is not sample]
    labels = [f for f in others if named(_stem(f), ANSWERS) and not named(_stem(f), TEST)]
    labels = [f for f in labels if named(_stem(f), f"{TRAIN}|labels?|targets?|y")]
    labels.sort(key=lambda file: not named(_stem(file), TRAIN))
    others = [file for file in others if not named(_stem(file), ANSWERS)]
    return Files(folder, train, test, sample, others, labels)


def _stem(file: Source) -> str:
    return table_stem(file.entry.name).lower()


def _tables(folder: Source) -> list[Source]:
    """Tables, packed or not. Of one table in several forms, the easiest to read comes first."""

    def is_table(file: Source) -> bool:
        if file.entry.is_dir() or file.has_suffix(".zip"):  # train.zip, or train/train.csv
            inner = file.children()
            return len(inner) == 1 and _stem(inner[0]) == _stem(file) and is_table(inner[0])
        return file.entry.name.lower().removesuffix(".gz").endswith((*TABLES, *UNOPENED))

    def ease(file: Source) -> tuple[int, bool]:
        endings = (*TABLES, ".gz", ".zip", "")
        first = next(i for i, ending in enumerate(endings) if file.has_suffix(ending))
        return first, file.has_suffix(*UNOPENED)

    return sorted(filter(is_table, folder.children()), key=ease)


def _named(tables: list[Source], pattern: str) -> list[Source]:
    """One file for each name with that word, but none that holds only answers."""
    by_name: dict[str, Source] = {}
    for file in tables:
        name = table_stem(file.entry.name)
        answers = named(name, ANSWERS) and "with" not in words(name)
        if named(name, pattern) and not answers and not named(name, "unlabell?ed"):
            by_name.setdefault(name.lower(), file)
    return list(by_name.values())


def _choose_train(trains: list[Source], sample: Source | None, encoding: str) -> Source:
    if len(trains) > 1:
        trains = [file for file in trains if re.fullmatch(TRAIN, _stem(file))] or trains
    if len(trains) > 1 and sample:
        asked = _header(sample, encoding)[-1:]
        trains = [file for file in trains if set(asked) <= set(_header(file, encoding))] or trains
    if len(trains) > 1:
        raise InputError(
            f"Both {trains[0].label} and {trains[1].label} could hold the training rows. Name the "
            f"right one {Contest.train}, or join them if they hold different columns."
        )
    return trains[0]


def _sample_by_header(
    others: list[Source], train: Source, test: Source, encoding: str
) -> Source | None:
    """A table of nothing but an id and columns that the test file lacks."""
    if not others:
        return None
    hidden = set(_header(train, encoding)) - set(_header(test, encoding))
    for file in others:
        if not named(_stem(file), f"{ANSWERS}|{TRAIN}"):
            with suppress(InputError):
                values = {name for name in _header(file, encoding) if not named(name, IDS)}
                if values and values <= hidden:
                    return file
    return None


def _header(file: Source, encoding: str) -> list[str]:
    return [name_key(name) for name in read_header(file, encoding=encoding)]
