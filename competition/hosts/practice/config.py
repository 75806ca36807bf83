"""The contest.toml that goes with a practice contest's files."""

import re
from dataclasses import fields, replace
from pathlib import Path

import polars as pl

from competition.core.contest import CATALOG_KEYS, Contest
from competition.core.links import Link
from competition.data.config import Keys, toml_text
from competition.data.weights import NO_WEIGHT
from competition.hosts.practice.tables import spreadsheet_safe
from competition.readers.archives import TABLES
from competition.tasks.custom_metrics import CustomFormula
from features.roles import Roles

FILES = ("train", "test", "sample")
# These describe the teacher's own files, or the teacher's own solution.
NOT_HANDED_OUT = ("data", "labels", "encoding", "extra", "features", "horizon")


def csv_name(name: str) -> str:
    name += "" if "." in name else ".csv"  # a Parquet folder needs no ending
    formats = "|".join(map(re.escape, TABLES))
    return re.sub(rf"(?i)(?!\.csv)({formats})(?=(\.gz|\.zip)?$)", ".csv", name)


def practice_config(contest: Contest) -> tuple[str, dict[str, Path]]:
    """Its text, and the Python files of a user's own metric, by their names beside it."""
    keys = {key: _value(contest, key) for key in contest.keys if key not in NOT_HANDED_OUT}
    keys = {"task": contest.task, "metric": contest.metric} | keys
    if contest.weight is not None:
        keys["weight"] = _as_written(contest.weight or NO_WEIGHT)
    if contest.id_parts:
        keys["id"] = _as_written(contest.id_parts)
    files: dict[str, Path] = {}
    if contest.custom_metric and isinstance(contest.custom_metric.formula, CustomFormula):
        code = contest.custom_metric.formula.code
        keys["metric"] = code.label
        sources = [file for file in code.files if file.is_file()]  # the named one first
        files = {str(file.relative_to(sources[0].parent)): file for file in sources}
    return toml_text(keys, {link.name: _section(link) for link in contest.tables}), files


def _section(link: Link) -> Keys:
    """All rows come from the old training rows, so none reads a test file. Nor is any ignored."""
    return replace(link, file=tuple(map(csv_name, link.file)), test_file=(), ignore=()).section()


def _value(contest: Contest, key: str) -> str | list[str]:
    if key in FILES:
        return csv_name(getattr(contest, key))
    if contest.catalog and key.startswith("catalog"):
        catalog = contest.catalog
        return getattr(catalog, CATALOG_KEYS[key]) if key in CATALOG_KEYS else catalog.files[0]
    if key == "horizon" and contest.log_horizon:
        return contest.log_horizon
    if key == "target" and contest.roles.other_targets:
        return _as_written(contest.roles.targets)
    if key == "time" and contest.time_parts:
        return _as_written(contest.time_parts)
    if key == "dates" and contest.time_parts and contest.roles.time:
        return _as_written((*contest.roles.dates, contest.roles.time))
    if key in (role.name for role in fields(Roles)):
        return _as_written(getattr(contest.roles, key))
    value: str = getattr(contest, key)
    is_name = key in ("positive", "guessed_positive", "probability", "classes")
    return _as_written(value) if is_name else value


def _as_written(names: str | tuple[str, ...]) -> str | list[str]:
    """Names of columns and labels, as the tables spell them."""
    written = spreadsheet_safe(
        pl.Series([names] if isinstance(names, str) else names, dtype=pl.String)
    )
    return str(written[0]) if isinstance(names, str) else written.to_list()
