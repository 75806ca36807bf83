from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition.data.load import load
from models.errors import InputError

SIZE, TRAIN = 160, 120


@pytest.fixture
def table():
    """Generated rows, whose ids are in no order."""
    random = np.random.default_rng(0)
    won = random.integers(2, size=SIZE)
    return pl.DataFrame(
        {
            "id": random.permutation(SIZE) + 100,
            "size": won + random.normal(size=SIZE),
            "class": random.choice(["basic", "plus"], SIZE),
            "won": won,
        }
    )


def shuffled(rows):
    return rows.sample(fraction=1, shuffle=True, seed=1)


@pytest.fixture
def write(tmp_path, table):
    def run(labels=None, train=None, names=("X_train", "y_train", "X_test", "sample_submission")):
        tables = (
            table[:TRAIN].drop("won") if train is None else train,
            shuffled(table[:TRAIN].select("id", "won")) if labels is None else labels,
            table[TRAIN:].drop("won"),
            table[TRAIN:].select("id", won=0.5),
        )
        for name, rows in zip(names, tables, strict=False):
            file = tmp_path / "c" / f"{name}.csv"
            file.parent.mkdir(parents=True, exist_ok=True)
            rows.write_csv(file)
        return tmp_path / "c"

    return run


def assert_labelled(folder, table):
    data = load(folder)
    assert data.labels.to_list() == table["won"][:TRAIN].to_list()
    assert data.train.drop("_row", strict=False).columns[:3] == ["id", "size", "class"]
    assert len(data.test) == SIZE - TRAIN


@pytest.mark.parametrize(
    "names",
    [
        ("X_train", "y_train", "X_test"),
        ("X_train_N1UvY30", "Y_train_aXb", "X_test_m4HAPAP", "y_test_random_k2"),
        ("input_training", "output_training", "input_test", "output_test_random"),
        ("Training set values", "Training set labels", "Test set values", "SubmissionFormat"),
        ("train_features", "train_outcomes", "test_features", "sample_submission"),
        ("train_features", "train_outcomes", "test_features"),
        ("train", "labels", "test", "sample_submission"),
        ("train/features", "train/labels", "test/features", "sample_submission"),
        ("Train/train", "train_labels", "Test/test", "sample_submission"),
    ],
)
def test_labels_are_found_and_matched_by_id(table, write, names):
    assert_labelled(write(names=names), table)


@pytest.mark.parametrize(
    "id",
    [
        pl.col("id").alias("ID"),
        pl.col("id").alias("respondent"),
        pl.col("id").cast(pl.Float64),
        pl.col("id").cast(pl.String).str.zfill(6),
        pl.format("row_{}", "id").alias("id"),
        pl.format("row_{}", "id").alias("key"),
        pl.col("id").alias(""),
    ],
)
def test_the_id_may_be_spelt_differently(table, write, id):
    assert_labelled(write(shuffled(table[:TRAIN].select(id, "won"))), table)


def test_surplus_and_repeated_labels_change_nothing(table, write):
    labels = pl.concat([table, table[:5]]).select("id", "won")
    assert_labelled(write(shuffled(labels)), table)


def test_without_an_id_rows_pair_by_position(table, write, caplog):
    with caplog.at_level("INFO", "podium"):
        assert_labelled(write(table[:TRAIN].select("won")), table)
    assert "by position" in caplog.text


def test_unnamed_indexes_are_ids(table, write):
    rows = table[:TRAIN].rename({"id": ""})
    folder = write(shuffled(rows.select("", "won")), rows.drop("won"), ("X_train", "y_train"))
    assert load(folder).labels.to_list() == rows["won"].to_list()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[1:], r"X_train.csv, line 2: id '\d+' has no label"),
        (lambda rows: rows[1:].rename({"id": "key"}), "has no label"),
        (lambda rows: rows[1:].drop("id"), "119 rows .* 120, and they share no id"),
        (lambda rows: rows.select(key=pl.col("id") ** 2, won="won"), "the same name in both"),
        (
            lambda rows: pl.concat([rows, rows[:1].with_columns(won=1 - pl.col("won"))]),
            r"y_train.csv, line 122: id '\d+' has another label on line 2",
        ),
        (
            lambda rows: rows.with_columns(rows["won"].scatter(0, None)).reverse(),
            "y_train.csv, line 121",
        ),
    ],
)
def test_faulty_labels_are_refused(table, write, change, message):
    with pytest.raises(InputError, match=message):
        load(write(change(table[:TRAIN].select("id", "won"))))


def test_the_main_table_is_the_one_with_the_target(table, write):
    names = ("train_payments", "train_devices", "test_payments", "sample_submission")
    folder = write(table[:50].select("id", device="size"), table[:TRAIN], names)
    table[TRAIN:].select("id", device="size").write_csv(folder / "test_devices.csv")
    contest = load(folder).contest
    assert (contest.train, contest.test) == ("train_payments.csv", "test_payments.csv")
    assert contest.labels is None


def test_init_names_the_file_and_split_hands_out_no_answers(podium, table, write, tmp_path):
    folder, out = write(), tmp_path / "practice"
    assert podium("init", folder).code == 0
    assert 'labels = "y_train.csv"' in (folder / "contest.toml").read_text()
    assert podium("split", folder, "--out", out).code == 0
    data, answers = load(out / "handout.zip"), pl.read_csv(out / "answers.csv")
    truth = dict(table.select("id", "won").rows())
    assert data.labels.to_list() == [truth[int(id)] for id in data.ids()]
    assert answers["won"].to_list() == [truth[id] for id in answers["id"]]
    assert len(data.train) + len(answers) == TRAIN
    assert not (out / "y_train.csv").exists()
    assert "won" not in pl.read_csv(out / "X_test.csv")


@pytest.mark.parametrize("header", [True, False])
def test_bare_labels_may_equal_the_first_line(podium, header):
    """pandas names the column 0, and NumPy writes no header."""
    x = np.arange(100) / 100
    Path("bare").mkdir()
    for name in ("X_train", "X_test"):
        pl.DataFrame({"x": x}).write_csv(f"bare/{name}.csv")
    pl.DataFrame({"0": np.arange(100) % 2}).write_csv("bare/y_train.csv", include_header=header)
    result = podium("cv", "bare", "--model", "baseline")
    assert result.code == (0 if header else 2)
    assert ("by position" if header else "Give both a header") in result.err
