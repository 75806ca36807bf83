"""From a contest's name and its files to a Dataset."""

import hashlib
import logging
import os
import pkgutil
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Unpack

import polars as pl

from competition.core.atomic import write_folder
from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.options import (
    ContestOptions,
    Extra,
    Features,
    MetricChoice,
    Names,
    Options,
    given_options,
)
from competition.data.assemble import assemble
from competition.data.config import (
    FILE_NAME,
    contest_from_keys,
    packed_contest,
    read_contest,
    with_options,
)
from competition.data.extra_rows import with_extra
from competition.data.infer.contest import InferredConfig, infer_contest, infer_tables
from competition.data.log_files import assemble_log
from competition.data.side_tables import named_frames, with_tables
from competition.data.sources import Sources, contest_columns, find_sources
from competition.data.submission_files import sample_types
from competition.data.user_features import with_features
from competition.readers.archives import Source
from competition.readers.frames import Frame, NamedFrame
from competition.readers.header import name_key
from competition.readers.table import read_header
from competition.tasks import TASKS
from models.cache import cache_folder
from models.errors import InputError, unknown
from models.paths import expand_home

log = logging.getLogger("podium")
# Named as text, since the built-in contests are a layer above this one.
CONTESTS = {"xbox": "competition.contests.xbox:XBOX", "bikes": "competition.contests.bikes:BIKES"}


def find_contest(contest: str | Path | Contest, **options: Unpack[Options]) -> Contest:
    """A built-in contest, that of a contest.toml, or what a folder's or a zip's files suggest."""
    if not isinstance(contest, str | os.PathLike | Contest):
        raise InputError(
            "Give the result of load or from_frames, or a contest's name or path, "
            f"not a {type(contest).__name__}."
        )
    if isinstance(contest, Contest):
        spec = contest
    elif isinstance(contest, str) and contest in CONTESTS:
        spec = pkgutil.resolve_name(CONTESTS[contest])
    elif is_bare(path := expand_home(contest)):
        _warn_of_description(path)
        spec = _inferred(infer_contest(path, **options), path)
    elif (path := path / FILE_NAME if path.is_dir() else path).exists():
        spec = read_contest(path)
    elif path.suffix == ".toml":
        raise InputError(f"{path} does not exist. `podium init {path.parent}` drafts a contest.")
    else:
        error = unknown("contest", str(contest), CONTESTS)
        raise InputError(f"{error} Or give a contest's folder, its zip or a {FILE_NAME}.")
    return with_options(spec, options)


def _warn_of_description(data: Path) -> None:
    """`podium init` writes beside a zip, and edits to that file would otherwise seem to count."""
    file = data.with_name(FILE_NAME) if data.is_file() else None
    with suppress(OSError, ValueError):
        if file and tomllib.loads(file.read_text("utf-8")).get("data") == data.name:
            log.warning("%s is not read. To use it, give it in place of %s.", file, data.name)


def is_bare(path: Path) -> bool:
    """Whether this is a contest's data with no contest.toml to describe it."""
    if path.is_dir():
        return not (path / FILE_NAME).exists()
    is_data = path.is_file() and path.suffix.lower() not in (".toml", ".txt", "")
    return is_data and not packed_contest(path)


def load(
    contest: str | Path | Contest,
    data: str | Path | None = None,
    *,
    features: Features = None,
    **options: Unpack[ContestOptions],
) -> Dataset:
    """Read a contest's folder or zip, with no remembered options."""
    spec = find_contest(contest, **options)
    path = expand_home(data) if data is not None else spec.data or Path("data", spec.name)
    generator = spec.demo if data is None and not path.exists() else None
    if generator:
        spec, path = replace(spec, encoding="utf-8"), _demo_folder(generator)
    sources = find_sources(spec, path)
    types = sample_types(sources.sample)
    if TASKS[spec.task].reads_log:
        return replace(assemble_log(spec, sources, features), path=path, sample_types=types)
    dataset = replace(assemble(spec, sources), path=path, demo=bool(generator), sample_types=types)
    dataset = with_tables(dataset, sources.tables, join=features != "")
    return with_features(with_extra(dataset), features)


def from_frames(
    contest: "str | Path | Contest | Frame | None" = None,
    train: "Frame | None" = None,
    test: "Frame | None" = None,
    catalog: str | Path | None = None,
    *,
    sample: "Frame | None" = None,
    tables: "Mapping[str, Frame] | None" = None,
    target: Names | None = None,
    id: Names | None = None,
    metric: MetricChoice | None = None,
    positive: object = None,
    probability: str | None = None,
    classes: Names | None = None,
    weight: str | None = None,
    horizon: int | str | None = None,
    extra: "Extra | None" = None,
    features: Features = None,
    name: str | None = None,
) -> Dataset:
    """Type pandas or polars frames as a contest's data.

    Call it as `from_frames(train, test, target="y")`, and the columns are typed as `podium init`
    would type them. Or name a known contest first: `from_frames("xbox", train, test)`.

    Args:
        contest: A contest's name or path. Leave it out to infer the contest.
        train: The labelled rows, or a log of users and items.
        test: The rows to predict.
        catalog: The path of a ranking contest's product XML.
        sample: The sample submission.
        tables: Side tables by name. They are linked as the files of a download are.
        target: The column to predict, or several.
        id: The id column, or the columns that the sample's id is made of.
        metric: A name, or your own function of `y_true` and `y_pred`.
        positive: Of two labels, the one whose probability is predicted.
        probability: The probability's column, in a sample that also wants the label.
        classes: The classes in their order.
        weight: The column that weighs the rows in fits and scores, or "none".
        horizon: How many steps ahead a forecast goes; by default as far as the test rows. For
            a log of users and items, a length such as "14d".
        extra: Rows that only train, as a path or a frame.
        features: Your own function or transformer, or a list of them to chain.
        name: The contest's name in runs and files.

    Example:
        >>> import pandas as pd
        >>> rows = pd.DataFrame({"rooms": [1, 2, 3, 4] * 10, "rent": [5.5, 7.0, 9.5, 12.0] * 10})
        >>> from_frames(rows, target="rent", metric="mae")
        <frames: regression of rent by mae; 40 training and 0 test rows; columns rooms>
    """
    if not isinstance(contest, str | Path | Contest | None):
        if train is not None:  # no contest was given, so the arguments shift by one
            test, sample = train, sample if test is None else test
        contest, train = None, contest
    options = given_options(
        target=target,
        id=id,
        metric=metric,
        positive=positive,
        probability=probability,
        classes=classes,
        weight=weight,
        horizon=horizon,
        extra=extra,
    )
    sources = Sources(
        NamedFrame(train, "train"),
        None if test is None else NamedFrame(test, "test"),
        None if sample is None else NamedFrame(sample, "sample"),
        Source.at(catalog) if catalog else None,
        tables=named_frames(tables or {}),
    )
    if contest is None:
        contest = _inferred(infer_tables(sources, options), None)
    spec = find_contest(contest, **options)
    spec = replace(spec, name=name or spec.name)
    if TASKS[spec.task].reads_log:
        return assemble_log(spec, sources, features)
    data = assemble(spec, sources)
    read = {name_key(column.name) for column in contest_columns(spec)} | {
        name_key(spec.weight or "")
    }
    if unused := [column for column in read_header(sources.train) if name_key(column) not in read]:
        log.warning("Not used, as the contest does not name them: %s.", ", ".join(unused))
    if not isinstance(test, pl.DataFrame | pl.LazyFrame | None):
        data = replace(data, test_index=test.index)
    data = with_tables(data, sources.tables)
    return with_features(with_extra(data), features)


def _inferred(inferred: InferredConfig, data: Path | None) -> Contest:
    for line in [inferred.summary, *inferred.notes]:
        log.info("%s", line)
    contest = contest_from_keys({**inferred.keys, "tables": inferred.tables}, data)
    return replace(contest, notes=(inferred.summary, *inferred.notes))


def _demo_folder(generator: str) -> Path:
    """The generated files, made once for each version of the generator's package."""
    digest = hashlib.sha256(generator.encode())
    if (spec := find_spec(generator.partition(":")[0])) and spec.origin:
        for source in sorted(Path(spec.origin).parent.glob("*.py")):
            digest.update(source.read_bytes())
    folder = cache_folder() / "demo" / digest.hexdigest()[:16]
    if not folder.exists():
        try:
            write_folder(folder, pkgutil.resolve_name(generator))
        except InputError as error:
            raise InputError(f"{error} Set PODIUM_CACHE to a folder that can be written.") from None
    return folder
