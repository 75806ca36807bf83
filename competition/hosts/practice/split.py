"""Labelled data to the files of a practice contest."""

import gzip
import logging
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from competition.core.atomic import staging_dir
from competition.core.dataset import Dataset
from competition.core.placing import compare, place
from competition.data.answers import USAGE
from competition.data.assemble import contest_columns
from competition.data.config import FILE_NAME
from competition.data.submission import submission_format, submission_frame
from competition.hosts.practice.parts import choose_rows
from competition.readers.archives import TARS, Source, data_folder
from competition.readers.canonical import plain_cells
from competition.readers.header import name_key
from competition.readers.table import read_header
from competition.tasks import TASKS
from models.errors import InputError

log = logging.getLogger("podium")
ANSWERS, HANDOUT = "answers.csv", "handout.zip"


@dataclass(frozen=True)
class Practice:
    split: str
    train: int
    test: int
    public: int
    private: int
    answers: Path
    handout: Path
    demo: bool


def split_contest(
    data: Dataset,
    out: Path,
    split: str | None = None,
    test_share: float = 0.2,
    public_share: float = 0.5,
    seed: int = 0,
    encoding: str = "utf-8",
) -> Practice:
    contest, roles = data.contest, data.contest.roles
    if data.path is None:
        raise InputError("A practice contest is made from files, not from frames.")
    split, rows, public = choose_rows(data, split, test_share, public_share, seed)
    folder, source = data_folder(data.path, contest.train)
    encoding = "utf-8" if data.demo else encoding
    columns = contest_columns(contest)
    typed = data.train.with_columns(data.labels.alias(roles.target))
    cells = plain_cells(source, columns, typed, encoding)
    train, test = cells.filter(~np.isin(np.arange(len(cells)), rows)), cells[rows]
    usage = pl.Series(USAGE, np.where(public, "Public", "Private"))
    answers = test.select(filter(None, (roles.id, roles.target))).with_columns(usage)
    sample = submission_frame(
        task := TASKS[contest.task],
        submission_format(data),
        test[roles.id] if roles.id else len(test),
        task.baseline(
            data.labels.filter(~np.isin(np.arange(len(cells)), rows)), len(test), data.context()
        ),
    )
    test = test.select(_test_columns(data, cells.columns, folder.find(contest.test), encoding))

    with staging_dir(out) as staged:
        for name, table in ((contest.train, train), (contest.test, test), (contest.sample, sample)):
            _write_table(_inside(staged, name), table)
        for name in contest.catalog.files if contest.catalog else ():
            if catalog := folder.find(name):
                _copy(catalog, _inside(staged, name).with_name(catalog.entry.name))
                break
        if contest.path:
            shutil.copyfile(contest.path, staged / FILE_NAME)
        _pack(
            staged / HANDOUT, staged, sorted(file for file in staged.rglob("*") if file.is_file())
        )
        _write_table(staged / ANSWERS, answers)  # after the packing, which leaves them out
        new, same, taken = compare(staged, out)
        if taken or not new:  # the files of a split that was cut short are no obstacle
            raise InputError(
                f"{out / (taken or same)[0]} exists, and a split replaces nothing. "
                "Give --out a new folder."
            )
        place(staged, out, new)
    counts = len(train), len(test), int(public.sum()), int((~public).sum())
    return Practice(split, *counts, out / ANSWERS, out / HANDOUT, data.demo)


def _test_columns(data: Dataset, names: list[str], test: Source | None, encoding: str) -> list[str]:
    """A column that is known only with the label, such as a date of sale, would give it away."""
    columns = contest_columns(data.contest, target=False)
    known = [column.name for column in columns]
    known += read_header(test, columns, encoding=encoding) if test else []
    keys, target = set(map(name_key, known)), data.contest.roles.target
    if withheld := [name for name in names if name_key(name) not in keys and name != target]:
        log.warning(
            "Left out of the test rows, since they could give the answers away: %s.",
            ", ".join(withheld),
        )
    return [name for name in names if name != target and name not in withheld]


def _inside(staged: Path, name: str) -> Path:
    path = (staged / name).resolve()
    if staged not in path.parents or path.exists() or path.name.lower() in (ANSWERS, HANDOUT):
        raise InputError(
            f"A practice contest cannot have a file named {name!r}. In {FILE_NAME}, give each "
            f"file a name of its own inside the contest's folder, other than {ANSWERS}."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write_table(path: Path, table: pl.DataFrame) -> None:
    # In a table of one column, an empty cell without quotes would be a blank line.
    content = (table.fill_null("") if table.width == 1 else table).write_csv().encode()
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(_member(path.stem), content)
    else:
        path.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def _copy(source: Source, target: Path) -> None:
    """The catalog as it is, packed or not. Of a folder, only what can hold products."""
    if source.entry.is_dir():
        target.mkdir()
        for child in source.children():
            if child.entry.is_dir() or child.has_suffix(".xml", ".xml.gz", ".zip", *TARS):
                _copy(child, target / child.entry.name)
    else:
        with source.entry.open("rb") as content, target.open("xb") as file:
            shutil.copyfileobj(content, file)


def _pack(path: Path, folder: Path, files: list[Path]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for file in files:
            member = _member(file.relative_to(folder).as_posix())
            member.file_size = file.stat().st_size
            with file.open("rb") as content, archive.open(member, "w") as packed:
                shutil.copyfileobj(content, packed)


def _member(name: str) -> zipfile.ZipInfo:
    """Without the time of writing, so that the same split gives the same bytes."""
    member = zipfile.ZipInfo(name)
    member.compress_type, member.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
    return member
