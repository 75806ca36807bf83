import gzip
import json
import zipfile
from datetime import datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from competition.readers.parts import data_folder
from competition.readers.table import Column, read_header, read_table, type_frame
from models.errors import InputError

COLUMNS = [
    Column("id", "id", unique=True),
    Column("body", "text", empty=True),
    Column("size", "number", empty=True),
    Column("code", "category", empty=True),
    Column("seen", "time"),
]
NAMES = [column.name for column in COLUMNS]
ROWS = [
    (1, "'=a,\nb", 1.125, "007", datetime(2020, 1, 2, 3, 4, 5)),
    (20, "NA", None, None, datetime(2020, 1, 3)),
    (3, "漢字", 0.123456789012345, "x", datetime(2021, 1, 3, 12)),
]
TYPED = [(str(key), *rest) for key, *rest in ROWS]
FRAME = pl.DataFrame(ROWS, schema=NAMES, orient="row")


def workbook(path, rows):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet().write(0, 0, "A cover sheet")
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
    return path


WRITERS = {
    "train.tsv": lambda path: FRAME.write_csv(path, separator="\t"),
    "train.parquet": FRAME.write_parquet,
    "train.jsonl": FRAME.write_ndjson,
    "train.jsonl.gz": lambda path: path.write_bytes(gzip.compress(FRAME.write_ndjson().encode())),
    "train.json": FRAME.write_json,
    "train.xlsx": lambda path: workbook(path, [["Sizes"], [], NAMES, *ROWS]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_is_found_and_gives_the_same_table(tmp_path, name):
    WRITERS[name](tmp_path / name)
    _, train = data_folder(tmp_path, "train.csv")
    assert read_header(train) == NAMES
    assert read_table(train, COLUMNS).rows() == TYPED


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.parquet", "id\n1\n", "cannot be read as Parquet"),
        ("t.xlsx", "id\n1\n", "cannot be read as a workbook"),
        ("t.jsonl", '{"id": 1}\n\n{"id": \n', "line 3: this is not valid JSON"),
        ("t.jsonl", '{"id": 1}\n2\n', "line 2: a row must be an object"),
        ("t.jsonl", '{"id": 1}\n{"id": 1}\n', "line 2: duplicate id"),
        ("t.json", b'[{"id": "\xe9"}]', "--encoding"),
        ("t.csv.7z", "7z", "Unpack it"),
    ],
)
def test_a_damaged_file_is_told_by_its_format(refusal, name, content, cause):
    assert cause in refusal(content, COLUMNS[:1], name)


def test_json_rows_may_differ_in_their_keys_and_keep_long_ids(read):
    rows = [
        {"id": 2**70},
        {"size": float("nan"), "id": "007"},
        {"id": 3, "size": 2, "body": ["a", "b"]},
    ]
    table = read("\n".join(map(json.dumps, rows)), COLUMNS[:3], "t.jsonl")
    assert table.rows() == [(str(2**70), "", None), ("007", "", None), ("3", "a, b", 2)]


@pytest.mark.parametrize(
    ("last", "cause"),
    [(["Total", None, 9], "this is a spreadsheet's total"), ([1e17], "id .* rounded")],
)
def test_a_workbooks_fault_is_told_by_its_row(tmp_path, last, cause):
    with pytest.raises(InputError, match=f"row 5: {cause}"):
        read_table(workbook(tmp_path / "t.xlsx", [NAMES, *ROWS, last]), COLUMNS)


def test_a_zip_for_each_table_inside_the_download(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as download:
        for stem in ("train", "test"):
            with zipfile.ZipFile(tmp_path / "part", "w") as part:
                part.writestr(f"{stem}.csv", f"id\n{stem}\n")
            download.write(tmp_path / "part", f"{stem}.zip")
    folder, train = data_folder(tmp_path / "all.zip", "train.csv")
    assert [read_table(file, COLUMNS[:1]).item() for file in (train, folder.find("test.csv"))] == [
        "train",
        "test",
    ]


def test_an_archive_that_cannot_be_opened_is_to_be_unpacked(tmp_path):
    (tmp_path / "train.csv.7z").touch()
    for path in (tmp_path, tmp_path / "train.csv.7z"):
        with pytest.raises(InputError, match=r"train\.csv\.7z is an archive .* Unpack it"):
            data_folder(path, "train.csv")
    (tmp_path / "unpacked").mkdir()
    (tmp_path / "unpacked/train.csv").touch()
    assert data_folder(tmp_path, "train.csv")[0].path == tmp_path / "unpacked"


@pytest.mark.parametrize("frame", [FRAME, FRAME.to_pandas()])
def test_frames_give_the_same_table(frame):
    assert type_frame(frame, COLUMNS, "train").rows() == TYPED


@pytest.mark.parametrize(
    ("values", "kind", "typed"),
    [
        (pd.cut([1, 5, 20], [0, 2, 10]), "category", ["(0, 2]", "(2, 10]", None]),
        (pd.arrays.SparseArray([0, 1.5, None]), "number", [0, 1.5, None]),
        (pd.arrays.SparseArray([True, False]), "number", [1, 0]),
        (pd.period_range("2020-01", periods=1, freq="M"), "category", ["2020-01"]),
        (pd.array([True, None], "boolean"), "category", ["True", None]),
        (pd.Series([0.1, float("inf")], dtype="float32"), "number", [0.1, None]),
        (pd.Series([0.5], dtype="float16"), "number", [0.5]),
        (pd.Series([1e-310]), "number", [1e-310]),
    ],
)
def test_pandas_columns_of_other_types(values, kind, typed):
    table = type_frame(pd.DataFrame({"x": values}), [Column("x", kind, empty=True)], "train")
    assert table["x"].to_list() == typed
