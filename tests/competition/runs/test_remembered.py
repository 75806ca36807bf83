"""What the user has said about a contest holds for later commands."""

import shutil
from pathlib import Path

import pytest

from competition import InputError, cv, load
from competition.cli.main import build
from tests.competition.meaning import scored, submit, write_contest


def metric(podium, *options, contest="c"):
    return podium("cv", contest, "--model", "baseline", "--json", *options).json["metric"]


def test_the_metric_holds_until_it_is_replaced_or_forgotten(podium):
    write_contest(None, 0)
    assert metric(podium, "--metric", "rmsle") == "rmsle"
    assert "Remembered from earlier: --metric rmsle" in submit(podium).err
    assert scored(podium)["metric"] == load("c").contest.metric == metric(podium) == "rmsle"
    assert scored(podium, "--metric", "mae")["metric"] == metric(podium) == "mae"
    assert metric(podium, "--forget") == metric(podium) == "rmse"


def test_a_guess_or_a_refused_option_is_not_remembered(podium):
    write_contest(None, 0)
    cv("c", "baseline")
    assert submit(podium, "--metric", "nonsense").code == 2
    assert "(a guess" in submit(podium).err


def test_python_remembers_where_it_stores_runs(podium):
    write_contest(None, 0)
    cv(load("c", metric="mae"), "baseline", runs=None)
    assert not Path("submissions").exists()
    cv(load("c", metric="mae"), "baseline")
    assert metric(podium) == "mae"
    assert load("c", runs=None).contest.metric == "rmse"


def test_a_new_target_drops_the_positive_label_of_the_old(podium):
    write_contest(["cat", "dog"], 0.5, size=[1.5, 2.5, 4.0])
    assert metric(podium, "--target", "y", "--positive", "cat") == metric(podium) == "auc"
    assert load("c").classes == ("dog", "cat")
    assert metric(podium, "--target", "size") == metric(podium) == "rmse"


def test_a_later_edit_of_the_contest_file_wins(podium):
    write_contest(None, 0)
    assert podium("init", "c").code == 0
    assert metric(podium, "--metric", "mae") == metric(podium, contest="c/contest.toml") == "mae"
    file = Path("c/contest.toml")
    file.write_text(file.read_text().replace("rmse", "r2"))
    assert metric(podium) == "r2"


def test_a_moved_folder_keeps_its_options_and_a_namesake_does_not_get_them(podium):
    write_contest(None, 0)
    metric(podium, "--metric", "mae")
    shutil.copytree("c", "copy/c")
    assert load("copy/c").contest.metric == "rmse"
    shutil.rmtree("c")
    assert load("copy/c").contest.metric == "mae"


def test_runs_stored_without_options_tell_their_metric(podium):
    write_contest(None, 0)
    metric(podium, "--metric", "mae")
    shutil.rmtree("submissions/runs/options")
    assert metric(podium) == "mae"


def test_real_data_is_never_replaced_by_the_demo(podium, small_log):
    shutil.copytree(small_log, "log")
    assert (
        podium("submission", "xbox", "--data", "log", "--model", "popular", "--out", "o.csv").code
        == 0
    )
    assert podium("check", "xbox", "o.csv").code == 0
    Path("log").rename("elsewhere")
    moved = podium("check", "xbox", "o.csv")
    assert moved.code == 2 and "--data" in moved.err and "DEMO" not in moved.err


@pytest.mark.parametrize("command", [command.name for command in build().registered_commands])
def test_every_command_takes_the_shared_options(podium, command):
    shown = podium(command, "--help").out
    assert all(f"--{name} " in shown for name in ("metric", "target", "id", "positive", "classes"))


def test_init_replaces_what_was_remembered(podium):
    write_contest(None, 0)
    assert podium("init", "c", "--metric", "rmse").code == 0
    assert metric(podium, "--metric", "mae") == "mae"
    assert podium("init", "c", "--metric", "rmse", "--force").code == 0
    assert metric(podium) == "rmse"


def test_the_positive_label_belongs_to_an_inferred_target_too(podium):
    write_contest(["cat", "dog"], 0.5, size=[1.5, 2.5, 4.0])
    assert metric(podium, "--positive", "cat") == "auc"
    assert load("c", target="Y").classes == ("dog", "cat")
    assert metric(podium, "--target", "size") == metric(podium) == "rmse"


def test_a_metric_from_python_is_not_replaced_silently(podium):
    def worst_error(y_true, y_pred):
        return abs(y_true - y_pred).max()

    write_contest(None, 0)
    assert podium("init", "c").code == 0
    cv(load("c", metric=worst_error), "baseline")
    for result in (submit(podium), podium("score", "c", "s.csv", "--answers", "a.csv")):
        assert result.code == 2 and "worst_error, which cannot be remembered" in result.err
    with pytest.raises(InputError, match="Give it again"):
        load("c")
    assert podium("leaderboard", "c").code == 0
    assert "worst_error" not in submit(podium, "--metric", "mae").err + submit(podium).err


def test_another_target_in_the_contest_file_drops_the_positive_label(podium):
    write_contest([0, 1], 0.5, other=[0, 1, 1])
    file = Path("c/contest.toml")
    file.write_text('task = "binary"\nid = "id"\ntarget = "y"\nnumbers = ["x"]\n')
    assert metric(podium, "--positive", "0") == "auc"
    assert load("c").classes == ("1", "0")
    file.write_text(file.read_text().replace('"y"', '"other"'))
    assert load("c").classes == ("0", "1")
