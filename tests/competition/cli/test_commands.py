"""What holds for the command line as a whole."""

import json
import os
import pkgutil
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from competition import example
from competition.cli import commands
from competition.core.version import VERSION
from models.errors import unknown

NOISY = """
import os, subprocess
print("at import")

class Model:
    def fit(self, rows, y):
        print("from Python")
        os.write(1, b"as C would\\n")
        subprocess.run(["echo", "from a child"])

    def predict(self, rows):
        return [0.5] * len(rows)
"""


@pytest.fixture
def parcels(podium):
    return example("parcels", rows=240)


def test_the_help_lists_every_command_once_with_the_everyday_ones_first(podium):
    lines = podium("--help").out.partition("to a submission:")[2].splitlines()
    listed = [line.split()[0] for line in lines if line[:2] == "  " and line[2] != " "]
    assert sorted(listed) == sorted(one.name for one in pkgutil.iter_modules(commands.__path__))
    assert listed[0] == "auto"
    assert podium("--version").out == f"podium {VERSION}\n"


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_redirected_command_prints_only_its_json_and_no_progress_bar(parcels, two_cores, jobs):
    Path("noisy.py").write_text(NOISY)
    command = [Path(sys.executable).with_name("podium"), "cv", parcels, "--json", "--folds", "2"]
    command += ["--model", "noisy.py:Model", "--jobs", str(jobs)]
    done = subprocess.run(command, capture_output=True)
    assert json.loads(done.stdout)["score"] == 0.5
    assert done.stderr.count(b"as C would") == done.stderr.count(b"from a child") == 3
    assert b"\r" not in done.stderr


def test_a_file_that_own_code_leaves_open_is_flushed_at_exit(parcels):
    logged = 'class Model:\n    log = open("log.txt", "w")\n    log.write("written")\n'
    Path("own.py").write_text(NOISY.replace("class Model:\n", logged))
    command = [Path(sys.executable).with_name("podium"), "submission", parcels]
    subprocess.run([*command, "--model", "own.py:Model"], capture_output=True, check=True)
    assert Path("log.txt").read_text() == "written"


@pytest.mark.usefixtures("one_penalty")
def test_several_runs_are_one_ranked_table(podium, parcels):
    command = ("cv", parcels, "--model", "baseline", "--model", "linear", "--metric", "logloss")
    text = podium(*command).out
    assert [line.split()[:2] for line in text.splitlines()[2:]] == [
        ["1", "linear"],
        ["2", "baseline"],
    ]
    assert podium(*command, "--by-fold").out.count("fold 5") == 2


@pytest.mark.usefixtures("one_penalty")
def test_a_folders_metric_is_remembered_by_the_commands_that_read_runs(podium, parcels):
    podium("cv", parcels, "--model", "baseline", "--model", "linear", "--metric", "logloss")
    blended = podium("blend", parcels, "--json")
    for result in (blended, podium("check", parcels, blended.json["file"])):
        assert (result.code, "Metric: logloss." in result.err) == (0, True)


@pytest.mark.parametrize(
    ("name", "known", "near"),
    [
        ("f1", ["auc", "logloss"], None),
        ("titanic", ["xbox", "bikes"], None),
        ("AUC", ["auc"], "auc"),
    ],
)
def test_only_a_near_name_is_suggested(name, known, near):
    hint = str(unknown("name", name, known)).partition("Did you mean ")[2].partition("?")[0]
    assert hint == (repr(near) if near else "")


def test_init_writes_elsewhere_for_a_zip_and_keeps_an_edited_file(podium, parcels):
    shutil.make_archive("download", "zip", parcels)
    init = ("init", "download.zip", "--out", "work/contest.toml")
    assert podium(*init).code == podium(*init, "--metric", "logloss").code == 0
    run = podium("cv", "work", "--model", "baseline", "--json").json
    assert (run["contest"], run["metric"]) == ("download", "logloss")
    edited = Path("work/contest.toml").read_text() + "# mine\n"
    Path("work/contest.toml").write_text(edited)
    assert [podium(*init).code, podium("init", parcels).code, podium("init", parcels).code] == [
        2,
        0,
        2,
    ]
    assert Path("work/contest.toml").read_text() == edited
    assert "data" not in tomllib.loads(Path("parcels/contest.toml").read_text())


def test_a_read_only_folder_serves_as_the_data_and_as_the_working_folder(
    podium, parcels, monkeypatch, tmp_path
):
    # Permissions do not bind root, as whom tests often run.
    folder, access, before = parcels.resolve(), os.access, sorted(parcels.rglob("*"))
    monkeypatch.setattr(
        os,
        "access",
        lambda p, mode: access(p, mode) and (mode, Path(p).resolve()) != (os.W_OK, folder),
    )
    assert podium("init", parcels, "--json").json["file"] == "contest.toml"
    assert podium("submission", "contest.toml", "--model", "baseline").code == 0

    monkeypatch.chdir(folder)
    assert podium("cv", ".", "--model", "baseline").code == 0
    assert len(podium("leaderboard", ".", "--json").json) == 1
    assert "Give --out" in podium("submission", ".", "--model", "baseline").err
    assert podium("submission", ".", "--model", "baseline", "--out", tmp_path / "s.csv").code == 0
    monkeypatch.chdir(tmp_path)
    assert sorted(parcels.rglob("*")) == before


def test_a_tilde_is_the_home_folder_in_any_path(podium, parcels, monkeypatch, tmp_path):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    assert podium("split", parcels, "--out=~/practice").code == 0
    assert (tmp_path / "home/practice/answers.csv").exists() and not Path("~").exists()
    assert podium("folds", parcels, "--out=~no-such-user.csv").code == 0
    assert Path("~no-such-user.csv").exists()
