import csv
import zipfile
from collections import Counter
from pathlib import Path

import polars as pl
import pytest

from competition import example, load
from competition.data.submission import submission_format


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


@pytest.fixture
def ads(tmp_path):
    """Generated ads, sorted by label, two a day, with a column that gives the label away."""
    lines = [
        f'{n:03},Bike {n},"two\nlines",2026-{n % 50 // 25 + 1:02}-{n % 25 + 1:02},s{n % 9},'
        f"{n // 50},{'soon' * (n // 50)}"
        for n in range(100)
    ]
    (tmp_path / "ads").mkdir()
    header = "id,title,body,posted,seller,sold,sold_on"
    (tmp_path / "ads/train.csv").write_text("\n".join([header, *lines]))


@pytest.fixture
def split(podium, ads):
    return lambda *more, out="out": podium("split", "bikes", "--data", "ads", "--out", out, *more)


def test_every_row_is_in_train_or_in_test_with_its_answer(split):
    result = split()
    train, test, answers = (rows(f"out/{name}.csv") for name in ("train", "test", "answers"))
    source = {row["id"]: row for row in rows("ads/train.csv")}
    assert sorted(row["id"] for row in train + test) == list(source)
    assert all(row == source[row["id"]] for row in train)
    assert list(test[0]) == ["id", "title", "body", "posted", "seller"]
    assert "sold_on" in result.err
    for row, answer in zip(test, answers, strict=True):
        assert (row | {"sold": answer["sold"]}).items() <= source[answer["id"]].items()
    assert set(Counter((row["sold"], row["Usage"]) for row in answers).values()) == {5}
    assert [row["sold"] for row in answers] != sorted(row["sold"] for row in answers)


def test_the_contests_split_or_the_given_one(split):
    def sides(name, column, *options):
        assert f"the {name} split" in split(*options, out=name).out
        return ({row[column] for row in rows(f"{name}/{n}.csv")} for n in ("train", "test"))

    early, late = sides("time", "posted")
    assert max(early) < min(late)
    assert set.isdisjoint(*sides("group", "seller", "--split", "group"))
    early, late = sides("random", "posted", "--split", "random", "--test-share", 0.4)
    assert max(early) > min(late)
    assert Counter(row["sold"] for row in rows("random/answers.csv")) == {"0": 20, "1": 20}


def test_the_handout_has_no_answers_and_is_enough_to_compete(split, podium):
    split()
    with zipfile.ZipFile("out/handout.zip") as handout:
        assert handout.namelist() == ["sample_submission.csv", "test.csv", "train.csv"]
        assert all(handout.read(n) == Path("out", n).read_bytes() for n in handout.namelist())
    for data in ("out", "out/handout.zip"):
        made = podium("submission", "bikes", "--data", data, "--model", "random", "--out", "s.csv")
        assert made.code == 0, made.err
        scored = podium("score", "bikes", "s.csv", "--answers", "out/answers.csv", "--json")
        assert scored.json["rows"] == 10


def test_the_seed_decides_every_byte(split):
    for out, seed in (("a", 1), ("b", 1), ("c", 2)):
        split("--seed", seed, out=out)
    assert contents("a") == contents("b") != contents("c")


def test_nothing_is_replaced_and_a_cut_short_split_is_finished(split):
    split()
    before, source = contents("out"), contents("ads")
    assert [split().code, split("--seed", 1).code, split(out="ads").code] == [2, 2, 2]
    assert (contents("out"), contents("ads")) == (before, source)
    Path("out/test.csv").unlink()
    assert (split().code, contents("out")) == (0, before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--test-share", 20], "between 0 and 1"),
        (["--public-share", "nan"], "between 0 and 1"),
        (["--split", "tme"], "Did you mean 'time'"),
        (["--test-share", 0.01], "the public part would lack"),
    ],
)
def test_bad_options_write_nothing(split, options, message):
    result = split(*options)
    assert (result.code, message in result.err) == (2, True), result.err
    assert [path.name for path in Path().iterdir()] == ["ads"]


def test_a_ranking_contest_keeps_its_catalog_and_can_be_split_from_a_zip(podium):
    assert podium("split", "xbox", "--out", "one", "--json").json["demo"]
    podium("split", "xbox", "--data", "one/handout.zip", "--out", "two")
    catalog = "small_product_data.xml"
    assert contents("two")[catalog] == contents("one")[catalog] != b""
    assert "sku" not in rows("two/test.csv")[0]
    counts = Counter(row["sku"] for row in rows("two/train.csv"))
    guess = rows("two/popular_skus.csv")[0]["sku"].split()
    assert [counts[sku] for sku in guess] == [count for _, count in counts.most_common(5)]
    Path("perfect.csv").write_text(
        "\n".join(["sku", *(row["sku"] for row in rows("two/answers.csv"))])
    )
    assert podium("check", "xbox", "two/popular_skus.csv", "--data", "two").code == 0
    scored = podium("score", "xbox", "perfect.csv", "--answers", "two/answers.csv", "--json")
    assert scored.json["score"] == 1
    answers = pl.read_csv("two/answers.csv", infer_schema=False)
    answers.drop("TestRow").write_csv("two/unnumbered.csv")
    answers.sort("sku").write_csv("two/sorted.csv")
    podium("score", "xbox", "perfect.csv", "--answers", "two/unnumbered.csv", "--name", "old")
    podium("score", "xbox", "perfect.csv", "--answers", "two/sorted.csv", "--name", "new")
    teams = podium("standings", "xbox", "--answers", "two/answers.csv", "--json").json
    assert [(team["name"], team["score"]) for team in teams] == [("old", 1), ("new", 1)]


@pytest.mark.parametrize("test", ["ask.csv.gz", "ASK.CSV.GZ"])
def test_a_contest_file_goes_along_with_its_own_names(podium, test):
    Path("own").mkdir()
    Path("own/contest.toml").write_text(
        'task = "binary"\nid = "key"\ntarget = "won"\nnumbers = ["size"]\n'
        f'train = "in/fit.csv"\ntest = "{test}"\n'
    )
    Path("own/in").mkdir()
    Path("own/in/fit.csv").write_text(
        "key;size;won\n" + "".join(f"k{n};{n},5;{'yes' if n % 2 else 'no'}\n" for n in range(40))
    )
    Path("own/sample_submission.csv").write_text("Key,Chance\nk99,0.5\n")
    assert podium("split", "own/contest.toml", "--out", "out").code == 0
    data = load("out/contest.toml")
    assert sorted([*data.train["size"], *data.test["size"]]) == [n + 0.5 for n in range(40)]
    assert submission_format(data).header == ("Key", "Chance")
    arguments = "out/sample_submission.csv", "--answers", "out/answers.csv", "--json"
    assert podium("score", "out/contest.toml", *arguments).json["score"] == 0.5

    with Path("own/contest.toml").open("a") as file:
        file.write('sample = "../outside.csv"\n')
    assert "cannot have a file named" in podium("split", "own", "--out", "again").err
    assert sorted(path.name for path in Path().iterdir()) == ["out", "own"]


def test_a_column_name_that_polars_would_misread_is_refused(podium):
    Path("in").mkdir()
    rows = "".join(f"{n},t,b,{n % 2},x\n" for n in range(40))
    Path("in/train.csv").write_text(f"id,title,body,sold,^a.*$\n{rows}")
    result = podium("split", "bikes", "--data", "in", "--out", "out")
    assert result.code == 2 and "cannot be named '^a.*$'" in result.err


@pytest.mark.parametrize(
    ("task", "metric", "suffix", "perfect"),
    [("regression", "rmsle", "parquet", 0), ("multiclass", "accuracy", "tsv", 1)],
)
def test_any_task_and_format_is_split_scored_and_ranked(podium, task, metric, suffix, perfect):
    train = pl.read_csv(example("made", task, rows=200) / "train.csv")
    train = train.rename({train.columns[-1]: "Usage"})
    Path("in").mkdir()
    file = f"in/train.{suffix}"
    train.write_parquet(file) if suffix == "parquet" else train.write_csv(file, separator="\t")
    podium("init", "in", "--target", "Usage", "--metric", metric)
    assert podium("split", "in", "--out", "out").code == 0
    answers = pl.read_csv("out/answers.csv")
    assert answers.columns == ["id", "Usage", "Usage_"]
    assert answers.join(train, on=["id", "Usage"]).height == 40
    answers.drop("Usage_").write_csv("perfect.csv")
    assert podium("check", "out", "perfect.csv").code == 0
    for file in ("out/sample_submission.csv", "perfect.csv"):
        podium("score", "out", file, "--answers", "out/answers.csv", "--name", Path(file).stem)
    teams = podium("standings", "out", "--answers", "out/answers.csv", "--private", "--json").json
    assert (teams[0]["name"], teams[0]["score"], teams[1]["rank"]) == ("perfect", perfect, 2)


def test_no_cell_is_handed_out_that_a_spreadsheet_would_run(podium):
    Path("in").mkdir()
    Path("in/contest.toml").write_text(
        'task = "binary"\nid = "id"\ntarget = "won"\npositive = "+"\nmetric = "accuracy"\n'
        'numbers = ["size"]\ntext = ["=note"]\n'
    )
    lines = (f"@{n},-{n}e-3,=1+{n},{'+-'[n % 2]}" for n in range(1, 41))
    Path("in/train.csv").write_text("\n".join(["id,size,=note,won", *lines]))
    assert podium("split", "in", "--out", "out").code == 0
    for file in Path("out").glob("*.csv"):
        cells = [cell for row in rows(file) for pair in row.items() for cell in pair]
        assert all(cell.endswith("e-3") for cell in cells if cell[0] in "=+-@"), file
    assert {row["size"][0] for row in rows("out/train.csv")} == {"-"}
    podium("submission", "out", "--model", "baseline", "--out", "s.csv")
    assert (
        podium("score", "out", "s.csv", "--answers", "out/answers.csv", "--json").json["score"]
        == 0.5
    )
