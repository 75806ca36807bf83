"""A submission as the host reads it. Unlike other tables, it is held to one exact format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from competition.core.dataset import Dataset
from competition.core.submission_format import (
    UNNAMED,
    Cells,
    SubmissionFormat,
    is_parquet,
    join_ids,
    split_ids,
)
from competition.data.submission_files import read_parquet_cells
from competition.readers.archives import Source
from competition.readers.csv import read_cells
from competition.readers.csv_records import Record, read_records
from competition.readers.header import Header
from competition.tasks import TASKS, Task
from features.arrays import Array
from features.codes import positions
from models.errors import InputError
from models.predictions import Predictions

SPARE_ROWS = 10_000  # beyond which a long file is not read on
ANSWER_BYTES = 64  # more than an id or a prediction usually takes


@dataclass(frozen=True)
class Checked:
    rows: int
    remarks: list[str]
    predictions: Predictions | None = field(repr=False)  # None for a sample of placeholders


def submission_format(data: Dataset) -> SubmissionFormat:
    return TASKS[data.contest.task].submissions.format(data.contest, data.classes, data.sample)


def submission_rows(data: Dataset, format: SubmissionFormat) -> tuple[pl.Series | int, Array]:
    """The test rows' ids as the host knows them, or their number; and the order to write them in.

    The sample shows which rows the host wants, so the test file must have just those.
    """
    count, sample, contest = len(data.test_rows()), data.sample, data.contest
    has_ids = bool(contest.roles.id) or data.test_ids is not None
    ids = data.ids(test=True) if data.test_ids is None else data.test_ids
    in_order = np.arange(count)
    if sample is None or sample.is_empty():
        if format.id and not has_ids:
            raise InputError(
                f"{contest.sample} has the column {format.id!r} and no rows, and {contest.test} "
                "has no id to fill it with. Use the whole sample, as it was downloaded."
            )
        return ids if format.id else count, in_order
    remedy = "See that both files are whole, and from the same download."
    if len(sample) != count:
        raise InputError(
            f"{contest.test} has {count:,} rows and {contest.sample} has {len(sample):,}, so the "
            f"host would refuse a submission for these test rows. {remedy}"
        )
    if not format.id or not has_ids:
        return sample[format.id] if format.id else count, in_order
    wanted = sample[format.id].str.strip_chars()
    order = positions(wanted, ids)
    if (order < 0).any() or wanted.n_unique() < count:
        row = int(np.argmax((order < 0) | ~wanted.is_first_distinct().to_numpy()))
        cause = f"{contest.test} lacks" if order[row] < 0 else "it has listed before"
        raise InputError(
            f"{contest.sample} lists the id {wanted[row]!r}, which {cause}, so the host would "
            f"refuse a submission for these test rows. {remedy}"
        )
    return ids, order


def submission_frame(
    task: Task, format: SubmissionFormat, ids: pl.Series | int, predictions: Predictions
) -> pl.DataFrame:
    columns = dict(zip(format.columns, task.submissions.write(predictions, format), strict=True))
    if format.id and isinstance(ids, pl.Series):
        columns |= (
            split_ids(ids, format.id_parts).to_dict() if format.id_parts else {format.id: ids}
        )
    return pl.DataFrame({name: columns[name or UNNAMED] for name in format.file_header})


def read_columns(path: Path, format: SubmissionFormat, count: int = 0) -> dict[str, Cells]:
    """Each column of the header, in the file's order. `count` rows are expected, if known."""
    if is_parquet(path):
        table = read_parquet_cells(path, format)
        lines = pl.int_range(1, len(table) + 1, eager=True)
    else:
        table, lines = _read_csv_cells(path, format, count)
    if table.is_empty():
        raise InputError(f"{path} has a header and no rows. Write one row for each test row.")
    table = table.fill_null("")
    table.columns = format.file_header
    texts = (join_ids(table, format.id_parts) if format.id_parts else table).get_columns()
    columns = {
        name: Cells(path, text, lines) for name, text in zip(format.header, texts, strict=True)
    }
    if format.id:
        ids = columns[format.id]
        ids.refuse(~ids.text.is_first_distinct(), "the id {} appears twice. Give each id one row.")
    return columns


def _read_csv_cells(
    path: Path, format: SubmissionFormat, count: int
) -> tuple[pl.DataFrame, pl.Series]:
    records = read_records(path)
    _check_header(path, next(records, (1, []))[1], format)
    if 0 < ANSWER_BYTES * count * len(format.file_header) * format.k < path.stat().st_size:
        rows = (line for line, fields in read_records(path) if fields)
        if line := next(islice(rows, count + SPARE_ROWS, None), None):
            raise InputError(
                f"{path}, line {line}: the file has far more rows than the {count:,} that are "
                "expected. Write one row for each test row."
            )
    header = Header(1, ",", format.file_header)
    raw = read_cells(Source.at(path), "utf-8", header, _rows(path, records, format))
    return raw.cells, raw.lines()


def _rows(path: Path, records: Iterator[Record], format: SubmissionFormat) -> Iterator[Record]:
    blank, width = None, len(format.file_header)
    for line, fields in records:
        if not fields:
            blank = blank or line
            continue
        if blank and not format.id:
            raise InputError(
                f"{path}, line {blank}: the line is blank, which shifts every later row. "
                "Fill it in or remove it."
            )
        if len(fields) != width:
            raise InputError(
                f"{path}, line {line}: {len(fields)} comma-separated fields, where the header has "
                f"{width}. Separate ids with spaces, and write decimals with a point."
            )
        yield line, fields


def read_submission(
    path: Path, task: Task, format: SubmissionFormat, expected: pl.Series | int, y: pl.Series
) -> tuple[Predictions, Cells]:
    """A file's predictions in the order of the `expected` ids, or for that many rows.

    Every row must be there, so a part of a file is never scored.
    """
    count = expected if isinstance(expected, int) else len(expected)
    columns = read_columns(path, format, count)
    predicted: Sequence[Cells] = [columns[name] for name in format.columns]
    predictions, cells = task.submissions.read(predicted, format, y), predicted[0]
    if format.id is None or isinstance(expected, int):
        if (given := len(predictions)) != count:
            raise InputError(
                f"{cells.place(min(count, given - 1))}: the file has {given:,} rows, "
                f"and {count:,} are expected. Write one row for each test row, in the same order."
            )
        return predictions, cells
    ids = columns[format.id]
    ids.refuse(
        ~ids.text.is_in(expected.implode()),
        "the id {} is not one of the test ids. Keep ids as text, as the test file has them.",
    )
    order = positions(expected, ids.text)
    if len(missing := expected.filter(order < 0)):
        raise InputError(
            f"{cells.place(-1)}: the file ends with {len(missing):,} of "
            f"{len(expected):,} ids missing, such as {missing[0]!r}. Add a row for each."
        )
    return predictions.take(order), Cells(path, cells.text[order], cells.lines[order])


def check(data: Dataset, path: Path) -> Checked:
    """Raise InputError unless the host would read the whole file as it was meant."""
    task, format = TASKS[data.contest.task], submission_format(data)
    ids, order = submission_rows(data, format)
    try:
        predictions, cells = read_submission(path, task, format, ids, data.labels)
        return Checked(len(order), task.submissions.review(cells, predictions, data), predictions)
    except InputError:
        columns = read_columns(path, format, len(order))
        if data.sample is None or not all(c.equals(columns[c.name].text) for c in data.sample):
            raise
    return Checked(len(order), ["This is the host's own sample, which holds placeholders."], None)


def _check_header(path: Path, actual: list[str], format: SubmissionFormat) -> None:
    header = format.file_header
    wanted, text = ",".join(header), ",".join(actual)
    if actual == header or (format.padded and [name.strip() for name in actual] == header):
        return
    if not actual:
        cause = f"the file or its first line is empty. Start with the header {wanted!r}."
    elif actual[1:] == header:
        cause = "there is an extra first column, such as an index. In pandas, pass index=False."
    elif ";" in text or "\t" in text:
        cause = (
            f"the header {text[:60]!r} is not comma-separated. Save it as plain CSV: {wanted!r}."
        )
    elif any(field[:1].isdigit() for field in actual):
        cause = f"the header is missing: {text[:60]!r} looks like data. Add the line {wanted!r}."
    else:
        cause = f"the header is {text[:60]!r}. Change it to {wanted!r}."
    raise InputError(f"{path}, line 1: {cause}")
