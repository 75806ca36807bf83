import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition.core.bootstrap import PairedBootstrap
from competition.core.metrics import find_metric
from competition.core.validation import Validation
from competition.results.groups import RunGroup
from competition.results.leaderboard import rank
from competition.runs.provenance import record
from tests.competition.made_runs import STORE, guesses, make_data, make_run, with_metric


def make_newer(run):
    path = STORE.folder / run.info.id / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))


@pytest.mark.parametrize(
    ("contest", "metric"), [("xbox", "map@5"), ("bikes", "auc"), ("bikes", "logloss")]
)
def test_the_best_run_leads_and_only_real_gaps_are_significant(podium, contest, metric):
    data = with_metric(make_data("data", contest), metric)
    for name, skill in [("poor", 0.2), ("good", 1.5), ("twin", 1.5)]:
        make_run(data, name, skill)
    best, second, last = podium("leaderboard", contest, "--metric", metric, "--json").json
    assert last["name"] == "poor"
    assert [one["beyond_noise"] for one in (best, second, last)] == [False, False, True]
    assert last["gap"] == pytest.approx(last["score"] - best["score"])
    assert (last["gap"] > 0) == (metric == "logloss")
    assert best["interval"][1] - best["score"] == pytest.approx(1.97 * best["se"], rel=0.01)
    compared = podium("compare", contest, "--metric", metric, "poor", best["run"], "--json").json
    assert (compared["winner"], compared["difference"]) == ("b", pytest.approx(last["gap"]))
    assert compared["b"]["rows_won"] > compared["a"]["rows_won"] > 0
    assert compared["parts"]["fold 2"]["scores"][0] == pytest.approx(last["folds"][1]["score"])
    assert (
        "good is better, and the"
        in podium("compare", contest, "--metric", metric, "good", "poor").out
    )
    assert (
        "is not significant" in podium("compare", contest, "--metric", metric, "good", "twin").out
    )


@pytest.mark.parametrize(("contest", "guess"), [("xbox", 137 / 60 / 30), ("bikes", 0.5)])
def test_the_top_of_fifty_noise_runs_has_the_corrected_score_of_a_guess(podium, contest, guess):
    data = make_data("data", contest)
    runs = [make_run(data, f"noise{at}", 0, keep=False) for at in range(50)]
    leaderboard = rank(RunGroup(runs, data.contest.find_metric()))
    inflation = leaderboard.rows[0].score.value - guess
    assert inflation > 0.01
    assert abs(leaderboard.adjusted_score - guess) < inflation / 2
    assert {one.significance for one in leaderboard.rows[:30]} == {"best", "not significant"}


def test_copies_of_a_users_row_do_not_narrow_the_interval():
    random = np.random.default_rng(0)
    rows = Validation(pl.Series(random.integers(0, 2, 200)), np.zeros(200), np.arange(200))
    oofs, copies = [guesses(rows.y, 1, random) for _ in "ab"], np.repeat(np.arange(200), 9)
    once = PairedBootstrap(find_metric("auc"), rows, oofs).difference(0, 1)
    often = PairedBootstrap(find_metric("auc"), rows, oofs, copies)
    assert often.difference(0, 1).high == pytest.approx(once.high)


def test_runs_on_other_data_or_folds_stand_apart(podium):
    data, other = make_data("data", "bikes", 200), make_data("other", "bikes", 200, seed=1)
    make_run(other, "elsewhere", 3)
    make_run(data, "three", 3, folds=3)
    make_run(data, "a", 0.5)
    make_run(data, "b", 1.5)
    make_run(make_data("demo", "bikes", 200, seed=2), "generated", 3, demo=True)
    listed = [(one["name"], one["group"]) for one in podium("leaderboard", "bikes", "--json").json]
    assert listed == [("b", 1), ("a", 1), ("three", 2), ("elsewhere", 3), ("generated", 4)]
    assert podium("leaderboard", "bikes").out.count("Not comparable with the above") == 3
    chosen = podium("leaderboard", "bikes", "--data", "other", "--json").json
    assert chosen[0]["name"] == "elsewhere"
    for command in ("compare", "blend"):
        for name in ("three", "elsewhere"):
            refused = podium(command, "bikes", "a", name)
            assert refused.code == 2 and "other data or folds" in refused.err
    assert podium("compare", "bikes", "a", "b", "--data", "other").code == 2
    assert [one["name"] for one in podium("blend", "bikes", "--json").json["members"]] == ["a", "b"]


def test_a_label_means_the_run_that_can_be_compared(podium):
    data = make_data("data", "bikes", 200)
    first, _, _ = make_run(data, "a"), make_run(data, "b"), make_run(data, "a", folds=3)
    assert podium("compare", "bikes", "a", "b", "--json").json["a"]["run"] == first.info.id
    assert "named twice" in podium("compare", "bikes", "b", "b").err
    assert "Did you mean 'b'" in podium("compare", "bikes", "a", "bb").err


def test_a_run_of_older_code_is_told_apart(podium):
    data = make_data("data", "bikes", 200)
    old, new = make_run(data, "mine", 2, source="1"), make_run(data, "mine", 0.5, source="2")
    listed = {one["name"]: one["run"] for one in podium("leaderboard", "bikes", "--json").json}
    assert listed == {"mine (older code)": old.info.id, "mine": new.info.id}
    assert podium("compare", "bikes", "mine", old.info.id, "--json").json["winner"] == "b"


@pytest.mark.parametrize("references", [{}, {"contest winner": 0.789}])
def test_published_figures_go_with_the_runs_own_data(podium, references):
    run = make_run(make_data("data", "xbox", 200), "a", references=references)
    Path("sent.csv").write_text("sku\n100\n")
    record(STORE, Path("sent.csv"), run=run.info.id, public=0.6125)
    shown = podium("leaderboard", "xbox").out
    assert ("measured on other rows: contest winner 0.789" in shown) == bool(references)
    assert "0.6125" in shown


def test_damaged_runs_are_skipped_and_newer_ones_too(podium):
    data = make_data("data", "bikes", 200)
    damaged, *_, newer = (make_run(data, name) for name in ("broken", "a", "b", "future"))
    (STORE.folder / damaged.info.id / "oof.parquet").write_bytes(b"cut")
    assert len(podium("blend", "bikes", "--json").json["members"]) == 3
    make_run(data, "future", draw=1, created="2000-01-01")
    make_newer(newer)
    shown = podium("leaderboard", "bikes")
    assert shown.code == 0 and damaged.info.id not in shown.out and newer.info.id not in shown.out
    assert f"{damaged.info.id} is damaged" in shown.err and "Upgrade podium" in shown.err
    refused = podium("compare", "bikes", "a", newer.info.id)
    assert refused.code == 2 and "Error: The run in" in refused.err
    assert podium("blend", "bikes", "a", "b").code == 0
    assert "is damaged" in podium("compare", "bikes", "a", "broken").err


def test_without_runs_the_way_to_make_one_is_named(podium):
    assert podium("leaderboard", "xbox", "--json").json == []
    for command in ("leaderboard", "blend"):
        assert "podium cv" in podium(command, "xbox").err


@pytest.mark.parametrize(
    "damage", [{"scores": {}}, {"scores": None}, {"changed": []}, {"seed": "x"}]
)
def test_a_record_with_wrong_fields_is_a_damaged_run(podium, damage):
    data = make_data("data", "bikes", 100)
    path = STORE.folder / make_run(data, "a").info.id / "run.json"
    record = json.loads(path.read_text())
    path.write_text(json.dumps(record | {"run": record["run"] | damage}))
    shown = podium("leaderboard", "bikes", "--json")
    assert shown.json == [] and "is damaged" in shown.err
