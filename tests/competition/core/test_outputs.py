"""--out replaces only an earlier output of the same kind, and no write leaves anything behind."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import competition
from competition.core.atomic import staging_dir, write_file

pytestmark = pytest.mark.usefixtures("few_resamples")

SUBMISSION = ("submission", "xbox", "--model", "popular")
WRITERS = {
    "submission": SUBMISSION,
    "folds": ("folds", "xbox"),
    "report": ("report", "xbox"),
    "blend": ("blend", "xbox", "--method", "mean"),
}


@pytest.fixture
def run(podium, small_log):
    shutil.copytree(small_log, "data")
    return lambda *arguments: podium(*arguments, "--data", "data")


@pytest.mark.parametrize("command", WRITERS)
def test_a_command_replaces_its_own_output_and_nothing_else(run, command):
    run("cv", "xbox", "--model", "popular", "--model", "query-exact-nb", "--folds", 2)
    write, out = [*WRITERS[command], "--out"], Path("out.csv")
    run(*WRITERS["folds" if command != "folds" else "submission"], "--out", out)
    other = out.read_bytes()
    refused = run(*write, out)
    assert (refused.code, "--force" in refused.err, out.read_bytes()) == (2, True, other)
    assert run(*write, out, "--force").code == 0 and out.read_bytes() != other
    assert run(*write, out).code == 0

    edited = out.read_bytes() + b"\n"
    out.write_bytes(edited)
    assert (run(*write, out).code, out.read_bytes()) == (2, edited)

    for kept in (Path("data/train.csv"), next(Path("submissions/runs").glob("*/oof.parquet"))):
        before = kept.read_bytes()
        assert (run(*write, kept, "--force").code, kept.read_bytes()) == (2, before)


@pytest.mark.parametrize(
    ("command", "name"), [("study", "eigenvalues.png"), ("features", "letters-columns.json")]
)
def test_a_folder_of_outputs_keeps_a_users_file_of_the_same_name(run, command, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert "--force" in run(command, "xbox", "--out", "out").err
    assert [(file.name, file.read_text()) for file in Path("out").iterdir()] == [(name, "mine")]


@pytest.mark.parametrize("content", ['{"run": 7, "format": "csv"}', "[]", "not JSON"])
def test_another_tools_run_json_does_not_protect_its_folder(run, content):
    out = Path("2026123109/folds.csv")  # a name that could be a run's id
    out.parent.mkdir()
    out.with_name("run.json").write_text(content)
    out.write_text("old")
    assert run("folds", "xbox", "--out", out, "--force").code == 0
    assert run("folds", "xbox", "--out", out, "--seed", 1).code == 0
    assert out.read_text() != "old"


def test_a_different_output_of_the_same_kind_takes_the_place(run):
    run("folds", "xbox", "--out", "folds.csv")
    first = Path("folds.csv").read_text()
    assert run("folds", "xbox", "--seed", 1, "--out", "folds.csv").code == 0
    assert Path("folds.csv").read_text() != first


def test_a_valid_submission_that_podium_did_not_write_is_kept_and_nothing_is_fitted(run):
    shutil.copy("data/popular_skus.csv", "mine.csv")
    assert run("check", "xbox", "mine.csv").code == 0
    assert run(*SUBMISSION, "--out", "mine.csv").code == 2
    with pytest.raises(competition.InputError, match="force=True"):
        competition.submission(competition.load("xbox", "data"), "popular", out="mine.csv")
    assert not list(Path("submissions").rglob("run.json"))


def test_a_submission_is_known_without_the_cache_but_not_its_copy(run, monkeypatch, tmp_path):
    run(*SUBMISSION, "--out", "a.csv")
    shutil.copy("a.csv", "best.csv")
    other = ("submission", "xbox", "--model", "query-exact-nb", "--out")
    assert run(*other, "best.csv").code == 2
    monkeypatch.setenv("PODIUM_CACHE", str(tmp_path / "new"))
    assert run(*other, "a.csv").code == 0


def test_the_next_write_removes_what_a_killed_command_left_and_no_live_ones(tmp_path):
    script = (
        "import os, pathlib; from competition.core.atomic import write_file\n"
        f"os.fsync = lambda _: os._exit(9); write_file(pathlib.Path({str(tmp_path)!r}, 'a'), 'x')"
    )
    (tmp_path / ".mine.part").touch()
    with staging_dir(tmp_path) as live:
        assert subprocess.run([sys.executable, "-c", script]).returncode == 9
        assert len(list(tmp_path.glob(".*.part"))) == 3
        write_file(tmp_path / "b", "y")
        assert set(tmp_path.glob(".*.part")) == {live, tmp_path / ".mine.part"}
    assert sorted(path.name for path in tmp_path.iterdir()) == [".mine.part", "b"]
