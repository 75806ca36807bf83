"""Writing, checking and scoring submission files."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import competition
from competition.contests.bikes import BIKES
from competition.contests.xbox import XBOX
from competition.data.submission import read_submission, submission_frame
from competition.tasks import TASKS
from models.predictions import Candidates, Probabilities

ANSWERS = {"xbox": "sku\n1\n02\n3\n", "bikes": "id,sold\n007,1\n7,0\na,1\n"}


def score(podium, contest, text):
    Path("answers.csv").write_text(ANSWERS[contest])
    Path("file.csv").write_bytes(text.encode())
    return podium("score", contest, "file.csv", "--answers", "answers.csv", "--json")


@pytest.mark.parametrize(
    ("contest", "text", "expected"),
    [
        ("xbox", "sku\n1 2\n2 02\n9 8 7 6 3\n", (1 + 1 / 2 + 1 / 5) / 3),
        ("xbox", '\ufeff"sku"\r\n"1 2"\r\n2  02 \r\n9\r\n\r\n', (1 + 1 / 2) / 3),
        ("xbox", "sku\n1 1 1\n1 1 02\n9", (1 + 1 / 3) / 3),
        ("bikes", "id,sold\na,0.4\n7,4e-1\n007,1\n", 0.75),
    ],
)
def test_known_scores(podium, contest, text, expected):
    assert score(podium, contest, text).json["score"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("contest", "text", "message"),
    [
        ("xbox", "", "line 1: the file or its first line is empty"),
        ("xbox", "sku\n", "no rows"),
        ("xbox", "1 2\n1 2\n1 2\n", "line 1: the header is missing"),
        ("xbox", "SKU\n1\n1\n1\n", "line 1: the header is 'SKU'"),
        ("xbox", ",sku\n0,1\n1,1\n2,1\n", "line 1: there is an extra first column"),
        ("xbox", "sku\n1\n1,2\n1\n", "line 3: 2 comma-separated fields"),
        ("xbox", 'sku\n1\n"1,2"\n1\n', "line 3: the ids in '1,2' are not separated by spaces"),
        ("xbox", "sku\n1\t2\n1\n1\n", "line 2: the ids in '1\\t2' are not separated by spaces"),
        ("xbox", "sku\n1\n1\n[1 2]\n", "line 4: '[1 2]' is a printed list"),
        ("xbox", "sku\n1\n1 2.0\n1\n", "line 3: the ids in '1 2.0' were written as floats"),
        ("xbox", "sku\n9.99917E+15\n1\n1\n", "line 2: the ids in '9.99917E+15' were written as"),
        ("xbox", "sku\n1\n1\n", "has 2 rows, and 3 are expected"),
        ("xbox", "sku\n1\n1\n1\n1\n", "line 5: the file has 4 rows"),
        ("xbox", "sku\n1\n\n1\n1\n", "line 3: the line is blank"),
        ("xbox", 'sku\n1\n""\n1\n', "line 3: the row is empty"),
        ("xbox", "sku\n1\n1 2 3 4 5 6\n1\n", "line 3: '1 2 3 4 5 6' has more than 5 ids"),
        ("bikes", "id;sold\n007;0,5\n", "not comma-separated"),
        ("bikes", "id,sold\n7,.1\n7,.1\na,.1\n", "line 3: the id '7' appears twice"),
        ("bikes", "id,sold\n007,.1\n7,.1\n", "1 of 3 ids missing, such as 'a'"),
        ("bikes", "id,sold\n007,.1\n7,.1\na,.1\nb,.1\n", "line 5: the id 'b' is not one of"),
        ("bikes", "id,sold\n007,.1\n7,inf\na,.1\n", "line 3: 'inf' is not a number"),
        ("bikes", "id,sold\n007,.1\n7,\na,.1\n", "line 3: '' is not a number"),
        ("bikes", "id,sold\n007,.1\n7,55\na,.1\n", "line 3: '55' is not a probability"),
    ],
)
def test_a_misformatted_file_gets_no_score(podium, contest, text, message):
    result = score(podium, contest, text)
    assert (result.code, result.out) == (2, "")
    assert "file.csv" in result.err and message in result.err


ID = st.text(st.characters(exclude_categories=("C", "Z")), min_size=1, max_size=6)


@given(st.lists(st.lists(ID, min_size=1, max_size=5, unique=True), min_size=1, max_size=6))
def test_ranking_round_trip(tmp_path_factory, rows):
    file, format = (
        tmp_path_factory.getbasetemp() / "ranking.csv",
        TASKS["ranking"].submissions.format(XBOX, (), None),
    )
    written = Candidates.from_frame(pl.DataFrame({"items": rows}))
    submission_frame(TASKS["ranking"], format, len(rows), written).write_csv(file)
    read, _ = read_submission(file, TASKS["ranking"], format, len(rows), written.names)
    assert read.top(5).to_list() == rows


@given(st.dictionaries(ID, st.floats(0, 1), min_size=1, max_size=6))
def test_binary_round_trip_by_id(tmp_path_factory, rows):
    file, format = (
        tmp_path_factory.getbasetemp() / "binary.csv",
        TASKS["binary"].submissions.format(
            BIKES, ("0", "1"), pl.DataFrame({"p": ["1"], "Id": ["1"]})
        ),
    )
    ids, values = pl.Series(list(rows)), np.array(list(rows.values()))
    submission_frame(TASKS["binary"], format, ids, Probabilities(values)).write_csv(file)
    read, _ = read_submission(file, TASKS["binary"], format, ids.reverse(), pl.Series([0, 1]))
    assert read.values.tolist() == values[::-1].tolist()


def test_the_demo_is_marked_and_its_file_is_traced(podium):
    made = podium("submission", "xbox", "--model", "query-nb", "--json")
    assert "DEMO" in made.err and Path(made.json["file"]).name.startswith("demo-")
    shutil.copy(made.json["file"], "renamed.csv")
    assert podium("check", "xbox", "renamed.csv", "--json").json["run"] == made.json["run"]
    podium("submission", "xbox", "--run", made.json["run"], "--out", "again.csv")
    assert Path("again.csv").read_bytes() == Path("renamed.csv").read_bytes()


def test_data_xbox_is_used_when_it_is_there(podium, small_log):
    shutil.copytree(small_log, "data/xbox")
    made = podium("submission", "xbox", "--model", "popular", "--json")
    assert "demo" not in (made.err + made.json["file"]).lower()
    assert made.json["rows"] == len(pl.read_csv(small_log / "test.csv"))


@pytest.mark.parametrize("name", ["train.csv", "test.csv", "popular_skus.csv"])
def test_an_input_is_never_overwritten(podium, small_log, name):
    shutil.copytree(small_log, "in")
    Path("link.csv").symlink_to(f"in/{name}")
    result = podium("submission", "xbox", "--data", "in", "--model", "popular", "--out", "link.csv")
    assert result.code == 2 and "one of the inputs" in result.err
    assert Path("in", name).read_bytes() == (small_log / name).read_bytes()


def test_check_in_the_light_of_the_data(podium, tmp_path):
    log = pl.DataFrame({"sku": ["012", "13", "14"], "query": list("abc")}).with_columns(
        user=pl.lit("u"), category=pl.lit("c"), click_time=None, query_time=None
    )
    data, file = competition.from_frames("xbox", log, log[:2].drop("sku")), tmp_path / "file.csv"
    file.write_text("sku\n012 13 14\n13 13 99\n")
    repeated, short, strange = competition.check(data, file).remarks
    assert "repeat an id" in repeated and "line 3" in repeated
    assert "2 of 2 rows have fewer" in short and "neither the training rows" in strange
    for text, message in [("13\n12 13", "line 3.*leading zeros"), ("0 1\n2 1", "none of its ids")]:
        file.write_text(f"sku\n{text}\n")
        with pytest.raises(competition.InputError, match=message):
            competition.check(data, file)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_frames_give_the_commands_bytes(podium, small_log, read):
    podium("submission", "xbox", "--data", small_log, "--model", "query-nb", "--out", "a.csv")
    train, test = (read(small_log / name) for name in ("train.csv", "test.csv"))
    data = competition.from_frames("xbox", train, test, small_log / "small_product_data.xml")
    made = competition.submission(data, "query-nb", out="b.csv", runs=None)
    assert made.file.read_bytes() == Path("a.csv").read_bytes()
    assert isinstance(competition.predict(data, "popular"), pd.DataFrame)


def test_help_imports_nothing_heavy():
    code = "import sys, competition.cli.main as m; m.build(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "typer" in loaded.split()
    assert not {"numpy", "polars", "pandas", "sklearn", "requests"} & set(loaded.split())


def test_shared_cases(podium, shared):
    good = {"good": 0.425, "windows": 0.425, "quoted": 0.425, "fewer-than-five": 0.425}
    expected = {
        ("xbox", "ranking"): good | {"repeats": 0.38333333, "answers": 1},
        ("bikes", "binary"): {"good": 0.75, "other-order": 0.75, "answers": 1},
    }
    for (contest, kind), scores in expected.items():
        folder = shared / "input-cases" / kind
        for file in folder.glob("*.csv"):
            result = podium("score", contest, file, "--answers", folder / "answers.csv", "--json")
            if file.stem in scores:
                assert result.json["score"] == pytest.approx(scores[file.stem])
            else:
                assert (result.code, result.out) == (2, "")
                assert f"{file.name}, line" in result.err


@pytest.mark.parametrize("model", ["query-nb", "rerank"])
def test_shared_clicks(podium, shared, model):
    folder = shared / "input-cases" / "clicks"
    podium("submission", "xbox", "--data", folder, "--model", model, "--out", "out.csv")
    rows = [line.split() for line in Path("out.csv").read_text().splitlines()[1:]]
    assert [row[0] for row in rows[:7]] == (folder / "first-choice.txt").read_text().split()
    assert [len(set(row)) for row in rows] == [5] * 9


def test_the_real_main_job(podium, shared):
    data = shared / "xbox"
    made = podium("submission", "xbox", "--data", data, "--model", "query-nb", "--json").json
    assert made["rows"] == 28_241
    for file in (made["file"], data / "popular_skus.csv"):
        assert podium("check", "xbox", file, "--data", data, "--json").json["rows"] == 28_241


@pytest.mark.parametrize(
    ("metric", "sample", "header", "values"),
    [
        ("auc", "Chance,Key\n0.5,21\n0.5,22\n", "Chance,Key", None),
        ("auc", "Chance,Key\n0.3,21\n0.4,22\n", "Chance,Key", None),
        ("accuracy", "id,y\n21,0.5\n22,0.5\n", "id,y", None),
        ("accuracy", "id,y\n21,0\n22,0\n", "id,y", ["1", "0"]),
        ("accuracy", "id,y\n21,False\n22,False\n", "id,y", ["True", "False"]),
        ("accuracy", None, "id,y", ["1", "0"]),
    ],
)
def test_the_sample_decides_the_columns_and_the_labels(podium, metric, sample, header, values):
    Path("in").mkdir()
    keys = f'task = "binary"\nmetric = "{metric}"\nid = "id"\ntarget = "y"\ntext = ["title"]'
    Path("contest.toml").write_text(keys)
    rows = "".join(f"{n},{['slow', 'fast'][n % 2]},{n % 2}\n" for n in range(20))
    Path("in/train.csv").write_text(f"id,title,y\n{rows}")
    Path("in/test.csv").write_text("id,title\n21,fast\n22,slow\n")
    Path("answers.csv").write_text("id,y\n21,1\n22,0\n")
    if sample:
        Path("in/sample_submission.csv").write_text(sample)
    podium("submission", "contest.toml", "--data", "in", "--model", "nb-title", "--out", "out.csv")
    written = pl.read_csv("out.csv", infer_schema=False)
    assert ",".join(written.columns) == header
    assert written["Key" if "Key" in header else "id"].to_list() == ["21", "22"]
    assert written["y"].to_list() == values if values else "0.9" in written.write_csv()
    scored = podium(
        "score", "contest.toml", "out.csv", "--answers", "answers.csv", "--data", "in", "--json"
    )
    assert scored.json["score"] == 1


@pytest.mark.parametrize("row", ["{key},{y}", "{y},{key}"], ids=["id first", "id last"])
def test_rows_are_matched_by_an_id_that_only_the_sample_names(podium, row):
    def write(name, *rows):
        lines = [row.format(key=key, y=y) for key, y in [("Key", "y"), *rows]]
        Path(name).write_text("\n".join(lines))

    Path("contest.toml").write_text('task="regression"\nmetric="mae"\ntarget="y"\nnumbers=["x"]')
    write("sample_submission.csv", (1, 0.5), (2, 0.5), (3, 0.5))
    write("answers.csv", (1, 10), (2, 20), (3, 30))
    write("file.csv", (3, 33), (1, 10), (2, 20))
    scored = podium("score", "contest.toml", "file.csv", "--answers", "answers.csv", "--json")
    assert scored.json["score"] == 1


@pytest.mark.parametrize("name", ["answers.csv", "model.py", "out.csv.gz"])
def test_a_slip_in_the_outputs_name_loses_nothing(podium, name):
    Path(name).write_text("precious")
    assert podium("submission", "xbox", "--model", "popular", "--out", name).code == 2
    assert Path(name).read_text() == "precious"


def test_score_doubts_lost_zeros_and_takes_frames(podium):
    assert "'2' lost its leading zeros" in score(podium, "xbox", "sku\n1\n2\n3\n").err
    frame, answers = pd.DataFrame({"sku": ["1 2"]}), pl.DataFrame({"sku": ["2"]})
    assert competition.score("xbox", frame, answers)["score"] == 0.5


def test_the_api_explains_wrong_arguments(small_log):
    with pytest.raises(competition.InputError, match="load or from_frames"):
        competition.cv({"a": 1})
    with pytest.raises(competition.InputError, match="repeats must be"):
        competition.cv(competition.load("xbox", small_log), repeats=0)


def test_a_file_far_too_long_is_not_read_to_its_end(podium):
    refused = score(podium, "bikes", "id,sold\n" + "7,0.5\n" * 200_000 + '"never closed')
    assert refused.code == 2 and "far more rows than the 3" in refused.err
