"""Tables as Parquet folders, and submissions as Parquet."""

import shutil
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from competition import InputError, example, load, submission
from competition.data.infer import other_files
from competition.data.submission_files import submission_bytes
from competition.readers import formats
from competition.readers.archives import Source
from competition.readers.parts import parquet_parts
from competition.readers.table import read_header, read_raw


@pytest.fixture
def folder(podium):
    return example("parcels", rows=240)


def write_parts(table, folder, names):
    size = -(-len(table) // len(names))
    for name, part in zip(names, table.iter_slices(size), strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        part.write_parquet(folder / name)


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("name", ["train.parquet", "train", "train/train"])
def test_a_folder_of_parts_is_the_same_table(folder, name, zipped):
    plain = load(folder)
    parts = [f"part-{i}.snappy.parquet" for i in range(12)]
    write_parts(pl.read_csv(folder / "train.csv"), folder / name, parts)
    (folder / name / "_SUCCESS").touch()
    (folder / "train.csv").unlink()
    given = shutil.make_archive("download", "zip", folder) if zipped else folder
    assert load(given).fingerprint == plain.fingerprint


@pytest.mark.parametrize("writer", ["polars", "pandas"])
def test_hive_folders_give_their_column(folder, podium, writer):
    plain, train = load(folder), pl.read_csv(folder / "train.csv")
    (folder / "train.csv").unlink()
    if writer == "polars":
        train.write_parquet(folder / "train", partition_by="carrier")
    else:
        train.to_pandas().to_parquet(folder / "train", partition_cols=["carrier"])
    shutil.make_archive(folder / "train", "zip", folder / "train")
    shutil.rmtree(folder / "train")
    data, names = load(folder), train.drop("late").columns
    rows = [d.train.select(*names, d.labels).sort("id") for d in (data, plain)]
    assert rows[0].equals(rows[1])


def test_no_output_becomes_a_part_of_an_input(folder):
    write_parts(pl.read_csv(folder / "train.csv"), folder / "train", ["0.parquet", "1.parquet"])
    (folder / "train.csv").unlink()
    with pytest.raises(InputError, match="outside that folder"):
        submission(load(folder), "baseline", out=folder / "train/2.parquet", force=True)
    assert submission(load(folder), "baseline", out=folder / "mine.parquet").file.exists()


def test_partition_values_stay_as_written(tmp_path):
    names = ["zip=007", "zip=a%2Fb", "zip=__HIVE_DEFAULT_PARTITION__"]
    table = pl.DataFrame({"x": [1.5, None, 3.0]})
    write_parts(table, tmp_path / "t", [f"{name}/0.parquet" for name in names])
    assert read_header(tmp_path / "t") == ["x", "zip"]
    cells = read_raw(tmp_path / "t", (), extra=True).cells
    assert cells.rows() == [(1.5, "007"), (3.0, None), (None, "a/b")]


def test_parts_with_other_columns_are_refused(tmp_path):
    write_parts(pl.DataFrame({"x": [1]}), tmp_path / "t", ["0.parquet"])
    write_parts(pl.DataFrame({"x": [1], "y": [2]}), tmp_path / "t", ["1.parquet"])
    with pytest.raises(InputError, match="has the column 'y'"):
        read_raw(tmp_path / "t", (), extra=True)


@pytest.mark.parametrize(
    "names",
    [
        ["features.parquet", "labels.parquet"],
        ["train.parquet"],
        ["81723.parquet", "90210.parquet"],
        ["part-0.parquet", "_delta_log/0.json"],
    ],
)
def test_other_folders_are_no_table(tmp_path, names):
    write_parts(pl.DataFrame({"x": range(len(names))}), tmp_path / "t", names)
    assert parquet_parts(Source.at(tmp_path / "t")) == []


def test_a_submission_is_written_checked_scored_and_blended(podium, folder):
    sample = pl.read_csv(folder / "sample_submission.csv").cast({"id": pl.Int32})
    sample.write_parquet(folder / "sample_submission.parquet")
    (folder / "sample_submission.csv").unlink()
    for model, out in [("linear", "a.csv"), ("linear", "a.parquet"), ("baseline", "b.parquet")]:
        assert podium("submission", folder, "--model", model, "--out", out).code == 0
    written = pl.read_parquet("a.parquet")
    assert written.schema == {"id": pl.Int32, "late": pl.Float64}
    assert written.rows() == pl.read_csv("a.csv").rows()
    assert podium("check", folder, "a.parquet", "--json").json["run"]
    assert podium("check", folder, folder / "sample_submission.parquet").code == 0
    mixed = podium("blend", folder, "a.parquet", "b.parquet", "--json").json["file"]
    mean = (written["late"] + pl.read_parquet("b.parquet")["late"]) / 2
    assert pl.read_parquet(mixed)["late"].to_list() == pytest.approx(mean.to_list())
    scores = [
        podium("score", folder, file, "--answers", folder / "answers/answers.csv", "--json").json
        for file in ("a.csv", "a.parquet")
    ]
    assert scores[0] == scores[1]
    for wrong, cause in [
        (written.drop("id"), "has the columns late"),
        (written.head(-1), "ids missing"),
        (written.with_columns(late=None), "row 1: '' is not a number"),
        (written.with_columns(late=pl.concat_list("late")), "holds List"),
    ]:
        wrong.write_parquet("wrong.parquet")
        result = podium("check", folder, "wrong.parquet")
        assert result.code == 2 and cause in result.err


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_boolean_labels(podium, folder, ending):
    for name in ("train", "sample_submission"):
        table = pl.read_csv(folder / f"{name}.csv").with_columns(pl.col("late") > 0.6).to_pandas()
        (folder / f"{name}.csv").unlink()
        getattr(table, f"to_{ending}")(folder / f"{name}.{ending}", index=False)
    podium("submission", folder, "--metric", "accuracy", "--model", "linear", "--out", "a.parquet")
    assert set(pl.read_parquet("a.parquet")["late"]) == {True, False}


@pytest.mark.parametrize(
    ("text", "wanted", "value"),
    [
        ("007", None, "007"),
        ("7", None, 7),
        ("7", pl.String(), "7"),
        ("0.25", pl.Int64(), 0.25),
        ("0.1234567890123", pl.Float32(), 0.1234567890123),
        ("2024-03-05", pl.Date(), date(2024, 3, 5)),
    ],
)
def test_a_type_never_changes_a_cell(text, wanted, value):
    content = submission_bytes(pl.DataFrame({"x": [text]}), Path("a.parquet"), {"x": wanted})
    assert pl.read_parquet(content).item() == value


def test_a_folder_named_train_needs_no_key(folder, podium):
    assert podium("init", folder).code == 0
    plain = load(folder)
    write_parts(pl.read_csv(folder / "train.csv"), folder / "train", ["0.parquet", "1.parquet"])
    (folder / "train.csv").unlink()
    assert load(folder).fingerprint == plain.fingerprint


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("names", [["book/0.parquet", "book/1.parquet"], ["book.parquet"]])
def test_a_huge_side_table_is_left_out_unread(folder, podium, monkeypatch, names, zipped):
    ids = pl.concat(pl.read_csv(folder / f"{name}.csv")["id"] for name in ("train", "test"))
    book = pl.concat([ids] * 10).to_frame().with_columns(bid=pl.int_range(pl.len()) % 7 / 2)
    write_parts(book, folder, names)
    given = shutil.make_archive("download", "zip", folder) if zipped else folder
    assert set(load(given).tables) == {"book"}
    monkeypatch.setattr(other_files, "MAX_PARQUET_BYTES", 15 * len(book))
    monkeypatch.setattr(formats, "_read_part", None)
    result = podium("init", given, "--out", "c.toml")
    assert result.code == 0 and "GB of memory. A [tables] section" in result.out + result.err
    assert not load(given).tables


def test_extra_rows_may_be_a_folder(folder):
    more = pl.read_csv(example("more", rows=300) / "train.csv").drop("id")[:40]
    more = more.with_columns(pl.col(pl.Float64) + 0.123)
    write_parts(more, Path("original"), ["0.parquet", "1.parquet"])
    data = load(folder, extra="original")
    assert len(data.extra.train) == len(data.train) + 40
    assert Path("original/1.parquet").resolve() in [file.resolve() for file in data.files]
    more[:5].write_parquet("original/2.parquet")
    assert load(folder, extra="original").extra.digest != data.extra.digest
    with pytest.raises(InputError, match="is not a file"):
        load(folder, extra="more")
