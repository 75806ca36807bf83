"""Labelled data to the files of a practice contest."""

import gzip
import shutil
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from competition.core.atomic import compare, place, staging_dir
from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.log_dataset import LogDataset
from competition.data.config import FILE_NAME
from competition.data.sources import find_sources
from competition.data.submission import submission_format
from competition.hosts.practice.config import FILES, csv_name, practice_config
from competition.hosts.practice.log import log_tables
from competition.hosts.practice.tables import make_tables, side_table
from competition.readers.archives import TARS, Source
from competition.readers.parts import data_folder
from competition.tasks import TASKS
from features.arrays import Array
from features.splitters import stratified_sample
from models.errors import InputError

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
    contest: Contest,
    data: Dataset,
    out: Path,
    split: str | None,
    test_share: float,
    public_share: float,
    seed: int,
) -> Practice:
    """`contest` is as the user described it, and `data` is what was read by that description."""
    if data.path is None:
        raise InputError("A practice contest is made from files, not from frames.")
    for option, share in (("--test-share", test_share), ("--public-share", public_share)):
        if not 0 < share < 1:
            raise InputError(f"{option} must lie between 0 and 1, such as 0.25, not {share:g}.")
    folder = data_folder(data.path, contest.train)[0]
    sources = find_sources(replace(contest, keys=()), data.path)  # a named test file may be absent
    if isinstance(data, LogDataset):
        shares = test_share, public_share
        contest, (*tables, answers), public = log_tables(
            contest, data, sources, split, shares, seed
        )
        split = contest.split
    else:
        split, rows, public = choose_rows(data, split, test_share, public_share, seed)
        *tables, answers = make_tables(contest, data, sources, rows, public)
    if contest.test == contest.sample:  # the practice contest has a test file of its own
        contest = replace(contest, test=Contest.test)
    if not submission_format(data).id_parts:  # its ids are numbers, and not made of columns
        contest = replace(contest, id_parts=())
    with staging_dir(out) as staged:
        for key, table in zip(FILES, tables, strict=True):
            _write_table(_inside(staged, csv_name(getattr(contest, key))), table)
        for name in contest.catalog.files if contest.catalog else ():
            if catalog := folder.find(name):
                _copy(catalog, _inside(staged, name).with_name(catalog.entry.name))
                break
        for name in dict.fromkeys(name for link in contest.tables for name in link.file):
            _write_table(_inside(staged, csv_name(name)), side_table(contest, sources, name))
        if contest.keys:  # a built-in contest needs no description
            text, code = practice_config(_as_hosted(contest, data))
            (staged / FILE_NAME).write_bytes(text.encode())
            for name, file in code.items():
                shutil.copyfile(file, _inside(staged, name))
        _pack(staged)
        _write_table(staged / ANSWERS, answers)  # after the packing, which leaves them out
        new, same, taken = compare(staged, out)
        if taken or not new:  # the files of a split that was cut short are no obstacle
            raise InputError(
                f"{out / (taken or same)[0]} exists, and a split replaces nothing. "
                "Give --out a new folder."
            )
        place(staged, out, new)
    counts = len(tables[0]), len(public), int(public.sum()), int((~public).sum())
    return Practice(split, *counts, out / ANSWERS, out / HANDOUT, data.demo)


def choose_rows(
    data: Dataset, split: str | None, test_share: float, public_share: float, seed: int
) -> tuple[str, Array, Array]:
    """The split's name, the test rows' positions in a shuffled order, and which are public."""
    contest = data.contest
    splitter, random = data.splitter(split), np.random.default_rng(seed)
    split, strata = splitter.name, TASKS[contest.task].target.strata(data.labels)
    classes = np.zeros(len(data.labels)) if strata is None else strata
    held_out = splitter.holdout(np.arange(len(classes)), strata, test_share, random)
    # The file's own order may follow the labels.
    test = random.permutation(np.flatnonzero(held_out))
    _, codes, counts = np.unique(classes[test], return_inverse=True, return_counts=True)
    # Classes with one test row are drawn together, or they would all be private.
    public = stratified_sample(np.where(counts[codes] > 1, codes, -1), public_share, random)
    every = len(np.unique(classes))
    parts = {"training": ~held_out, "public": test[public], "private": test[~public]}
    for name, rows in parts.items():
        if len(np.unique(classes[rows])) < (every if name == "training" else min(every, 2)):
            lack = "lack one of the classes" if len(classes[rows]) else "be empty"
            raise InputError(
                f"With the {split} split of {len(classes):,} rows, the {name} part would {lack}. "
                "Use more rows, other shares or another --split."
            )
    return split, test, public


def _as_hosted(contest: Contest, data: Dataset) -> Contest:
    """A host says which label's probability it wants, so here a guess becomes the rule."""
    if not contest.guessed_positive or data.contest.find_metric().needs == "label":
        return contest
    keys = tuple(sorted({*contest.keys, "positive"} - {"guessed_positive"}))
    return replace(contest, positive=contest.positive or contest.guessed_positive, keys=keys)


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
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(_member(path.stem), content)
    else:
        path.write_bytes(gzip.compress(content, mtime=0) if suffix == ".gz" else content)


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


def _pack(folder: Path) -> None:
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    with zipfile.ZipFile(folder / HANDOUT, "w") as archive:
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
