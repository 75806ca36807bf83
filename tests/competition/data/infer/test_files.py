import tomllib
import zipfile

import pytest

from competition.data.infer.contest import infer_contest
from competition.data.load import load
from models.errors import InputError

USUAL = ("train.csv", "test.csv", "sample_submission.csv")
SAMPLE = {"id": "id", "won": 0.5}


@pytest.mark.parametrize(
    "names",
    [
        ("application_train.csv", "application_test.csv", "sampleSubmission.csv"),
        ("cs-training.csv", "cs-test.csv", "sampleEntry.csv"),
        ("labeledTrainData.csv", "testData.csv", "gender_submission.csv"),
        ("Train_v2.csv", "Test_v2.csv", "popular.csv"),
    ],
)
def test_files_are_found_under_other_names(table, write, infer, names):
    folder = write(table, sample=SAMPLE)
    for usual, name in zip(USUAL, names, strict=True):
        (folder / usual).rename(folder / name)
    table.drop("won").write_csv(folder / "unlabeledTrainData.csv")
    table.select("id", "won").write_csv(folder / "test_labels.csv")
    inferred = infer(folder)
    assert tuple(inferred.keys[key] for key in ("train", "test", "sample")) == names
    assert (
        "Left out 'unlabeledTrainData.csv': it has the training rows' columns" in inferred.notes[0]
    )


def test_the_users_own_submission_is_not_the_sample(table, write, infer):
    folder = write(table, sample=SAMPLE)
    (folder / "my_submission.csv").write_text("id,other\n")
    assert "sample" not in infer(folder).keys


def test_two_training_files_are_not_chosen_between(table, write):
    folder = write(table)
    (folder / "train.csv").rename(folder / "train_a.csv")
    table.write_csv(folder / "train_b.csv")
    with pytest.raises(InputError, match=r"Both .*train_a\.csv and .*train_b\.csv"):
        infer_contest(folder)


@pytest.mark.parametrize("packing", ["{stem}.zip", "{stem}.csv.zip"])
def test_a_download_of_zips_is_the_same_data(table, write, packing):
    folder = write(table, sample=SAMPLE)
    fingerprint, download = load(folder).fingerprint, folder / "contest.zip"
    with zipfile.ZipFile(download, "w") as outer:
        for name in USUAL:
            with zipfile.ZipFile(folder / "part", "w") as inner:
                inner.write(folder / name, name)
            outer.write(folder / "part", packing.format(stem=name.removesuffix(".csv")))
    data = load(download)
    assert (data.fingerprint, data.sample is None) == (fingerprint, False)


@pytest.mark.parametrize(
    ("suffix", "method"),
    [("parquet", "write_parquet"), ("jsonl", "write_ndjson"), ("xlsx", "write_excel")],
)
def test_other_formats_are_the_same_data(table, write, suffix, method):
    table = table.with_columns(table["size"].round(6))
    folder = write(table)
    fingerprint = load(folder).fingerprint
    for name, rows in (("train", table[:300]), ("test", table[300:].drop("won"))):
        (folder / f"{name}.csv").unlink()
        getattr(rows, method)(folder / f"{name}.{suffix}")
    assert load(folder).fingerprint == fingerprint


def test_7z_is_to_be_unpacked(tmp_path):
    (tmp_path / "train.csv.7z").touch()
    with pytest.raises(InputError, match="Unpack it"):
        infer_contest(tmp_path)


def test_init_remembers_the_encoding_and_replaces_no_file(podium, table, write):
    folder = write(table.with_columns(table["plan"].replace("basic", "básico")), sample=SAMPLE)
    for name in USUAL:
        (folder / name).write_text((folder / name).read_text("utf-8"), "latin-1")
    assert podium("init", folder, "--encoding", "latin-1").code == 0
    text = (folder / "contest.toml").read_text()
    assert tomllib.loads(text)["encoding"] == "latin-1"
    assert "básico" in load(folder / "contest.toml").train["plan"]
    assert podium("init", folder, "--encoding", "latin-1", "--metric", "f1").code == 2
    assert (folder / "contest.toml").read_text() == text


def test_an_unknown_encoding_is_refused_in_any_format(table, tmp_path):
    table.write_parquet(tmp_path / "train.parquet")
    with pytest.raises(InputError, match="Unknown --encoding 'utf-9'"):
        infer_contest(tmp_path, target="won", encoding="utf-9")


def test_a_date_as_the_id_must_be_in_the_test_file(table, days, write):
    folder = write(table.with_columns(day=days), hidden=("won", "day"))
    with pytest.raises(InputError, match=r"test\.csv.*'day' is missing"):
        load(folder, target="won", id="day")
