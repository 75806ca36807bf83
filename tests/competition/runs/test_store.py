import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition import from_frames
from competition.core.metrics import find_metric
from competition.runs.provenance import record
from competition.runs.store import Store

pytestmark = pytest.mark.usefixtures("few_resamples")

RUNS = Path("submissions/runs")
PODIUM = Path(sys.executable).with_name("podium")


@pytest.fixture
def cv(podium, small_log):
    def run(*more, data=small_log, model="query-nb"):
        return podium("cv", "xbox", "--data", data, "--model", model, "--folds", 2, "--json", *more)

    return run


def test_only_an_unchanged_run_is_reused(cv, small_log, monkeypatch):
    first, again = cv(), cv()
    assert again.json == first.json and "Reusing" in again.err and "Reusing" not in first.err
    shutil.copytree(small_log, "moved")
    assert cv(data="moved").json["run"] == first.json["run"]
    others = [cv("--set", "date=no"), cv("--seed", 1), cv("--split", "time"), cv("--repeats", 2)]
    for name in ("train.csv", "test.csv"):
        Path("moved", name).write_text(
            "".join((small_log / name).read_text().splitlines(True)[:-1])
        )
        others.append(cv(data="moved"))
    monkeypatch.setattr("competition.runs.cross_validation.kit_source", lambda: "edited")
    ids = [result.json["run"] for result in (first, *others, cv())]
    assert len(set(ids)) == len(ids)


def test_a_grid_makes_a_run_for_each_point(cv):
    runs = cv("--set", "neighbours=1,5", "--set", "date=yes,no").json
    points = [(run["parameters"]["neighbours"], run["parameters"]["date"]) for run in runs]
    assert points == [(1, True), (1, False), (5, True), (5, False)]
    assert len(Store(RUNS).runs("xbox")) == 4


def test_repeats_average_the_seeds(podium):
    def values(*more):
        made = podium("submission", "bikes", "--model", "random", "--json", *more).json
        return Store(RUNS).find("bikes", made["run"]).test.values

    assert values("--repeats", 2) == pytest.approx((values() + values("--seed", 1)) / 2)


def test_a_submission_takes_the_cross_validated_runs_predictions(cv, podium, small_log):
    run, arguments = (
        cv().json["run"],
        ("xbox", "--data", small_log, "--model", "query-nb", "--json"),
    )
    assert podium("submission", *arguments, "--out", "kept.csv").json["run"] == run
    podium("submission", *arguments, "--out", "fresh.csv", "--runs", "elsewhere")
    assert Path("kept.csv").read_bytes() == Path("fresh.csv").read_bytes()
    assert "other data" in podium("submission", "xbox", "--forget", "--run", run).err


@pytest.mark.parametrize("file", ["run.json", "oof.parquet"])
def test_a_damaged_run_is_named_skipped_and_made_again(cv, podium, file):
    run, whole = cv().json["run"], cv(model="popular").json["run"]
    (RUNS / run / file).write_bytes((RUNS / run / file).read_bytes()[:100])
    board = podium("leaderboard", "xbox", "--json")
    assert [entry["run"] for entry in board.json] == [whole]
    assert run in board.err and "damaged" in board.err
    assert cv().json["run"] == run
    assert len(Store(RUNS).runs("xbox")) == 2


def test_a_newer_run_is_refused_and_left_alone(cv, podium, small_log):
    run = cv().json["run"]
    (RUNS / run / "run.json").write_text(json.dumps({"format": 99}))
    for result in (cv(), podium("submission", "xbox", "--data", small_log, "--run", run)):
        assert result.code == 2 and "format 99" in result.err and "Upgrade" in result.err
    assert json.loads((RUNS / run / "run.json").read_text()) == {"format": 99}


def test_a_full_disk_leaves_earlier_work_whole(cv, podium, small_log, monkeypatch):
    run = cv().json["run"]
    Path("out.csv").write_text("earlier")

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        remake = podium(
            "submission", "xbox", "--data", small_log, "--run", run, "--out", "out.csv", "--force"
        )
        for result in (cv(model="popular"), remake):
            assert result.code == 2 and "No space left" in result.err
    assert Path("out.csv").read_text() == "earlier"
    assert {path.name for path in RUNS.iterdir()} == {run, "options"} and not list(
        Path().glob(".*.part")
    )
    assert cv(model="popular").code == 0


@pytest.mark.parametrize(("signal", "code"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_signal_in_mid_write_damages_nothing(cv, small_log, signal, code):
    run = cv().json["run"]
    script = (
        "import os, signal; from competition.cli.main import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"os.fsync = lambda _: signal.raise_signal(signal.{signal})\n"
        f"main(['cv', 'xbox', '--data', {str(small_log)!r}, '--model', 'popular'])"
    )
    stopped = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert stopped.returncode == code and "Traceback" not in stopped.stderr
    assert [kept.info.id for kept in Store(RUNS).runs("xbox")] == [run]
    assert cv(model="popular").code == 0


def test_parallel_commands_keep_one_whole_run(tmp_path, small_log):
    command = [PODIUM, "cv", "xbox", "--data", small_log, "--model", "popular", "--runs", tmp_path]
    processes = [subprocess.Popen(command) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(Store(tmp_path).runs("xbox")) == 1 and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("contest", ["xbox", "bikes"])
def test_runs_of_format_1_open_whole(contest):
    [run] = Store(Path(__file__).with_name("format-1")).runs(contest)
    assert (len(run.rows), len(run.oof), len(run.test)) == (24, 24, 6)
    rescored = find_metric(run.info.metric).cv_score(run.validation, run.oof)
    assert 0 < rescored == pytest.approx(run.score)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_runs_of_format_2_open_whole(task):
    [run] = Store(Path(__file__).with_name("format-2")).runs(task)
    assert (len(run.rows), len(run.oof), len(run.test)) == (30, 30, 10)
    rescored = find_metric(run.info.metric).cv_score(run.validation, run.oof)
    assert 0 < rescored == pytest.approx(run.score)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_runs_of_format_3_open_whole(task):
    [run] = Store(Path(__file__).with_name("format-3")).runs(task)
    assert (len(run.rows), len(run.oof), len(run.test)) == (30, 30, 10)
    assert list(run.info.user_code) == ["features f.py:add", "f.py"]
    rescored = find_metric(run.info.metric).cv_score(run.validation, run.oof)
    assert 0 < rescored == pytest.approx(run.score)


def test_format_1_is_scored_within_folds_and_keeps_its_data_fingerprint():
    folder = Path(__file__).with_name("format-1")
    [run] = Store(folder).runs("bikes")
    pooled = json.loads((folder / run.info.id / "run.json").read_text())["run"]["scores"]["score"]
    by_fold = [fold["score"] for fold in run.info.scores["folds"]]
    assert run.score == pytest.approx(np.mean(by_fold)) != pytest.approx(pooled)
    ads = pl.DataFrame({"id": ["1", "2"], "title": ["a", "b"], "body": "c", "sold": [0, 1]})
    assert from_frames("bikes", ads).fingerprint.startswith("775fb529aba2")  # as in 0.1.0


def test_a_public_score_reaches_a_run_that_was_cross_validated_later(cv, podium, small_log):
    podium("submission", "xbox", "--data", small_log, "--model", "query-nb", "--out", "out.csv")
    record(Store(RUNS), Path("out.csv"), public=0.75)
    cv()
    assert [entry["public"] for entry in podium("leaderboard", "xbox", "--json").json] == [0.75]


def test_a_reused_run_is_the_latest_again(cv, podium):
    first = cv().json["run"]
    cv("--split", "time")
    cv()
    assert podium("leaderboard", "xbox", "--json").json[0]["run"] == first


def test_a_key_goes_to_the_models_that_have_it(cv):
    runs = cv("--model", "popular", "--set", "neighbours=1,5").json
    assert [run["model"] for run in runs] == ["query-nb", "query-nb", "popular"]
    assert "Did you mean 'neighbours'" in cv("--model", "popular", "--set", "neigbours=1").err


def test_a_submission_is_written_though_its_run_cannot_be_kept(podium, small_log):
    Path("taken").write_text("")
    arguments = ("--model", "popular", "--runs", "taken/runs", "--out", "out.csv")
    result = podium("submission", "xbox", "--data", small_log, *arguments)
    assert result.code == 0 and "Cannot store the run" in result.err
    assert Path("out.csv").read_text().startswith("sku\n")


def test_a_read_only_folder_is_refused_before_the_fit(cv, monkeypatch):
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)  # root can write anywhere
    monkeypatch.setattr("competition.runs.cross_validation.fit_and_predict", None)
    result = cv()
    assert result.code == 2 and "read-only" in result.err
