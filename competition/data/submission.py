"""A submission as the host reads it. Unlike other tables, it is held to one exact format."""

from pathlib import Path

import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.submission_format import SubmissionFormat
from competition.readers.csv_records import read_records
from competition.tasks import TASKS
from competition.tasks.base import Cells
from models.errors import InputError
from models.predictions import Predictions, Probabilities, positions


def test_ids(data: Dataset) -> pl.Series | int:
    """The test rows' ids or, where the contest has none, their number."""
    rows, column = data.test_rows(), data.contest.roles.id
    return rows[column] if column else len(rows)


def submission_frame(
    contest: Contest, layout: SubmissionFormat, ids: pl.Series | int, predictions: Predictions
) -> pl.DataFrame:
    columns = {layout.value: TASKS[contest.task].write_cells(predictions, contest.k)}
    if layout.labels and isinstance(predictions, Probabilities):
        columns[layout.value] = pl.Series(layout.labels)[1 * (predictions.values >= 0.5)]
    if layout.id and isinstance(ids, pl.Series):
        columns[layout.id] = ids
    return pl.DataFrame(columns).select(layout.header)


def read_columns(path: Path, layout: SubmissionFormat) -> tuple[pl.Series | None, Cells]:
    """The ids, if the layout has them, and the predicted cells, in the file's order."""
    records = read_records(path)
    _check_header(path, next(records, (1, []))[1], layout)
    columns: dict[str, list[str]] = {name: [] for name in layout.header}
    lines: list[int] = []
    blank = None
    for line, fields in records:
        if not fields:
            blank = blank or line
            continue
        if blank and not layout.id:
            raise InputError(
                f"{path}, line {blank}: the line is blank, which shifts every later row. "
                "Fill it in or remove it."
            )
        if len(fields) != len(columns):
            raise InputError(
                f"{path}, line {line}: {len(fields)} comma-separated fields, where the header has "
                f"{len(columns)}. Separate ids with spaces, and write decimals with a point."
            )
        lines.append(line)
        for column, field in zip(columns.values(), fields, strict=True):
            column.append(field)
    if not lines:
        raise InputError(f"{path} has a header and no rows. Write one row for each test row.")
    numbers = pl.Series(lines)
    ids = pl.Series(columns[layout.id]) if layout.id else None
    if ids is not None:
        Cells(path, ids, numbers).refuse(
            ~ids.is_first_distinct(), "the id {} appears twice. Give each id one row."
        )
    values = pl.Series(columns[layout.value])
    if layout.labels:
        values = values.replace(layout.labels, ("0", "1"))
    return ids, Cells(path, values, numbers)


def read_submission(
    path: Path,
    contest: Contest,
    layout: SubmissionFormat,
    expected: pl.Series | int,
    known: pl.Series,
) -> tuple[Predictions, Cells]:
    """A file's predictions in the order of the `expected` ids, or for that many rows.

    Every row must be there, so a part of a file is never scored.
    """
    ids, cells = read_columns(path, layout)
    predictions = TASKS[contest.task].read_cells(cells, contest.k, known)
    if ids is None or isinstance(expected, int):
        count, found = expected if isinstance(expected, int) else len(expected), len(predictions)
        if found != count:
            raise InputError(
                f"{path}, line {cells.lines[min(count, found - 1)]}: the file has {found:,} rows, "
                f"and {count:,} are expected. Write one row for each test row, in the same order."
            )
        return predictions, cells
    Cells(path, ids, cells.lines).refuse(
        ~ids.is_in(expected.implode()),
        "the id {} is not one of the test ids. Keep ids as text, as the test file has them.",
    )
    order = positions(expected, ids)
    if len(missing := expected.filter(order < 0)):
        raise InputError(
            f"{path}, line {cells.lines[-1]}: the file ends with {len(missing):,} of "
            f"{len(expected):,} ids missing, such as {missing[0]!r}. Add a row for each."
        )
    return predictions.take(order), Cells(path, cells.text[order], cells.lines[order])


def _check_header(path: Path, found: list[str], layout: SubmissionFormat) -> None:
    wanted, text = ",".join(layout.header), ",".join(found)
    if tuple(found) == layout.header:
        return
    if not found:
        cause = f"the file or its first line is empty. Start with the header {wanted!r}."
    elif tuple(found[1:]) == layout.header:
        cause = "there is an extra first column, such as an index. In pandas, pass index=False."
    elif ";" in text or "\t" in text:
        cause = (
            f"the header {text[:60]!r} is not comma-separated. Save it as plain CSV: {wanted!r}."
        )
    elif any(field[:1].isdigit() for field in found):
        cause = f"the header is missing: {text[:60]!r} looks like data. Add the line {wanted!r}."
    else:
        cause = f"the header is {text[:60]!r}. Change it to {wanted!r}."
    raise InputError(f"{path}, line 1: {cause}")
