"""A submission has the sample's rows, columns and spelling, and `check` holds files to them."""

import csv
import shutil
from pathlib import Path

import pandas as pd
import pytest

from competition import check, from_frames, load, submission
from competition.data.config import contest_from_keys
from models.errors import InputError

pytestmark = pytest.mark.usefixtures("one_penalty")

TEST = "id,x\n41,0\n42,1\n"


def write(labels, sample, keys, test=TEST, has_id=True):
    """x is the label's place among `labels`."""
    rows = [f"{n}," * has_id + f"{n % len(labels)},{labels[n % len(labels)]}\n" for n in range(40)]
    Path("train.csv").write_text("id," * has_id + "x,y\n" + "".join(rows))
    Path("test.csv").write_text(test)
    Path("sample_submission.csv").write_text(sample)
    task = "binary" if len(labels) == 2 else "multiclass"
    common = f'task = "{task}"\ntarget = "y"\ncategories = ["x"]\nmodel = "linear"\n'
    Path("contest.toml").write_text(common + keys)


def written():
    return submission(load("contest.toml"), runs=None).file.read_text()


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("labels", "shown", "metric", "expected"),
    [
        (["False", "True"], "False", "accuracy", ["False", "True"]),
        (["0", "1"], "FALSE", "f1", ["FALSE", "TRUE"]),
        (["stayed", "left"], "left", "accuracy", ["stayed", "left"]),
        (["1", "2"], "1", "accuracy", ["1", "2"]),
        (["-1", "1"], "0", "accuracy", ["-1", "1"]),
        (["10", "9", "2"], "2", "kappa", ["10", "9"]),
        (["3.0", "4.0", "5.0"], "3.0", "accuracy", ["3.0", "4.0"]),
        (["a b", "c", "d"], "none", "macro-f1", ["a b", "c"]),
    ],
)
def test_labels_keep_the_hosts_spelling(labels, shown, metric, expected):
    write(labels, f"id,y\n41,{shown}\n42,{shown}\n", f'id = "id"\nmetric = "{metric}"')
    assert written() == "id,y\n41,{}\n42,{}\n".format(*expected)
    data = load("contest.toml")
    assert check(data, "sample_submission.csv").rows == 2
    with pytest.raises(InputError, match=r"submission, row 0.*not a label"):
        check(data, pd.DataFrame({"id": [41, 42], "y": [0.3, 0.7]}))


@pytest.mark.parametrize(
    ("keys", "first"), [('positive = "stayed"', "low"), ('positive = "left"', "high")]
)
def test_a_probability_is_that_of_the_positive_label(keys, first):
    write(["left", "stayed"], "id,y\n41,0.5\n42,0.5\n", f'id = "id"\n{keys}')
    probability = float(written().splitlines()[1].split(",")[1])
    assert ("high" if probability > 0.5 else "low") == first


def test_class_columns_are_matched_by_name_with_one_that_training_lacks():
    write(["C", "CL", "D"], "y_D,id,y_CL,y_E,y_C\n0,41,0,0,0\n0,42,0,0,0\n", 'id = "id"')
    made = pd.read_csv(submission(load("contest.toml"), runs=None).file, index_col="id")
    assert list(made.idxmax(axis=1)) == ["y_C", "y_CL"] and made["y_E"].between(0, 0.1).all()
    assert check(load("contest.toml"), "sample_submission.csv").rows == 2


def test_the_best_k_labels_are_listed():
    write(["a", "b c", "d", "e"], "id,y\n41,a d e\n42,a d e\n", 'id = "id"\nmetric = "map@3"')
    rows = [line.split(",")[1].split() for line in written().splitlines()[1:]]
    assert [(row[0], len(row)) for row in rows] == [("a", 3), ("b_c", 3)]
    for cell, cause in [("a d e b_c", "more than 3"), ("a a d", "repeats"), ("z", "not a label")]:
        with pytest.raises(InputError, match=cause):
            check(load("contest.toml"), pd.DataFrame({"id": [41, 42], "y": ["a", cell]}))


@pytest.mark.parametrize(
    ("keys", "test", "has_id", "expected"),
    [
        ('id = "id"', TEST, True, "42,1\n41,0\n"),
        ('id = "id"', TEST, False, "42,1\n41,0\n"),
        ("", TEST, False, "42,1\n41,0\n"),
        ("", "x\n0\n1\n", False, "42,0\n41,1\n"),
    ],
    ids=["in both", "in test alone", "not named", "in the sample alone"],
)
def test_the_samples_ids_rule(keys, test, has_id, expected):
    write(["0", "1"], "Id,Y\n42,0\n41,0\n", f'metric = "accuracy"\n{keys}', test, has_id)
    assert written() == f"Id,Y\n{expected}"


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        ("id,y\n41,0\n43,0\n", "lists the id '43'"),
        ("id,y\n41,0\n41,0\n", "listed before"),
        ("id,y\n41,0\n42,0\n43,0\n", "has 2 rows and sample_submission.csv has 3"),
        ("y\n0\n0\n0\n", "has 2 rows and sample_submission.csv has 3"),
    ],
)
def test_no_file_is_called_checked_whose_rows_are_not_the_samples(sample, cause):
    write(["0", "1"], sample, 'id = "id"')
    with pytest.raises(InputError, match=cause):
        written()
    with pytest.raises(InputError, match=cause):
        check(load("contest.toml"), pd.DataFrame({"id": [41, 42], "y": 0.5}))
    assert not Path("submissions").exists()


def test_frames_keep_the_labels_spelling():
    train = pd.DataFrame({"id": range(40), "x": [0, 1] * 20, "y": [False, True] * 20})
    keys = {"task": "binary", "metric": "accuracy", "id": "id", "target": "y", "numbers": "x"}
    data = from_frames(contest_from_keys(keys), train, train[:2].drop(columns="y"))
    assert submission(data, "linear", runs=None).file.read_text() == "id,y\n0,False\n1,True\n"


def test_a_third_label_is_refused_by_its_line():
    write(["no", "yes"], "id,y\n41,no\n42,no\n", 'id = "id"')
    with Path("train.csv").open("a") as file:
        file.write("98,1,YES\n99,1,maybe\n")
    with pytest.raises(InputError, match="line 43: y 'maybe' is not a label"):
        load("contest.toml")


def test_an_id_that_the_sample_leaves_unnamed_is_kept():
    write(["0", "1"], ",y\n7,0\n8,0\n", 'metric = "accuracy"', "x\n0\n1\n", has_id=False)
    assert list(csv.reader(written().splitlines())) == [["", "y"], ["7", "0"], ["8", "1"]]
    assert check(load("contest.toml"), "sample_submission.csv").rows == 2


def test_a_zip_is_read_by_the_contest_file_in_it():
    write(["0", "1"], "id,y\n41,0\n42,0\n", 'id = "id"\nmetric = "f1"')
    Path("in").mkdir()
    for file in Path().glob("*.*"):
        file.rename("in" / file)
    data = load(shutil.make_archive("handout", "zip", "in"))
    assert (data.contest.name, data.contest.metric, len(data.test)) == ("handout", "f1", 2)


def test_a_zip_brings_the_features_that_its_contest_file_names():
    write(["0", "1"], "id,y\n41,0.5\n42,0.5\n", 'id = "id"\nfeatures = "mine.py:more"')
    Path("mine.py").write_text("def more(rows):\n    return rows.assign(one=1)\n")
    Path("in").mkdir()
    for file in Path().glob("*.*"):
        file.rename("in" / file)
    assert load(shutil.make_archive("handout", "zip", "in")).contest.roles.numbers == ("one",)


def test_an_unnamed_id_is_kept_in_a_compressed_sample():
    write(["0", "1"], ",y\n7,0\n8,0\n", 'metric = "accuracy"', "x\n0\n1\n", has_id=False)
    shutil.make_archive("sample_submission.csv", "zip", base_dir="sample_submission.csv")
    Path("sample_submission.csv").unlink()
    assert list(csv.reader(written().splitlines())) == [["", "y"], ["7", "0"], ["8", "1"]]
