"""The shape of a contest's submission, as its sample shows it."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from competition.core.contest import Contest
from competition.readers.archives import Source
from competition.readers.table import Column, read_header, read_table
from models.errors import InputError

SAMPLE_ROWS = 50
SPELLINGS = (("0", "1"), ("false", "true"), ("no", "yes"))


@dataclass(frozen=True)
class SubmissionFormat:
    header: tuple[str, ...]
    id: str | None
    value: str  # the predicted column
    labels: tuple[str, str] | None = None  # no and yes, where the host wants them and not chances


def read_sample(contest: Contest, source: Path | Source, encoding: str = "utf-8") -> pl.DataFrame:
    """The sample submission's first rows, as text."""
    names = filter(None, (contest.roles.id, contest.roles.target))
    header = read_header(source, [Column(name, "text") for name in names], encoding=encoding)
    if len(header) == 1 and contest.task == "ranking":  # the header says it all
        return pl.DataFrame(schema={header[0]: pl.String})
    columns = [Column(name, "text", empty=True) for name in header]
    return read_table(source, columns, encoding=encoding, empty=True).head(SAMPLE_ROWS)


def layout_of(contest: Contest, sample: pl.DataFrame | None = None) -> SubmissionFormat:
    roles = contest.roles
    if sample is None:
        sample = pl.DataFrame(
            schema=dict.fromkeys(filter(None, (roles.id, roles.target)), pl.String)
        )
    if sample.width > 1 + bool(roles.id):
        raise InputError(
            f"{contest.sample} has the columns {', '.join(sample.columns)}. A submission holds the "
            "prediction, and beside it at most the contest's id column."
        )

    if not any(map(str.isalpha, "".join(sample.columns))):
        raise InputError(
            f"{contest.sample}, line 1: {','.join(sample.columns)[:60]!r} looks like data. "
            "Add the header, or remove the file."
        )

    def like_an_id(name: str) -> tuple[bool, int, bool]:
        cells = sample[name]
        named = name.lower() == str(roles.id).lower()
        return named, cells.n_unique(), not cells.str.contains(r"[. ]").any()

    key = max(sample.columns, key=like_an_id) if sample.width == 2 else None
    [value] = (name for name in sample.columns if name != key)
    labels = _labels(sample[value]) if contest.metric == "accuracy" else None
    return SubmissionFormat(tuple(sample.columns), key, value, labels)


def _labels(cells: pl.Series) -> tuple[str, str] | None:
    """The sample's spelling of no and yes; None if it holds probabilities."""
    shown = set(cells.str.strip_chars()) - {""}
    for no, yes in SPELLINGS:
        for case in (str.lower, str.title, str.upper):
            if shown <= {case(no), case(yes)}:
                return case(no), case(yes)
    return None
