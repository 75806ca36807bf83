from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition.runs.folds import make_folds
from tests.competition.made_runs import STORE, make_data, make_run

pytestmark = pytest.mark.usefixtures("few_resamples")


def export(podium, contest, *options):
    made = podium("folds", contest, "--data", "data", *options, "--json").json
    return pl.read_csv(
        made["file"], schema_overrides={"id": pl.String} if contest == "bikes" else {}
    )


def add(podium, contest, table, *options):
    table.write_csv("mine.csv")
    return podium("add", contest, "--data", "data", "--oof", "mine.csv", *options)


@pytest.mark.parametrize("split", ["random", "group", "time"])
def test_the_exported_folds_are_those_of_cv(podium, split):
    data = make_data("data", "bikes", 100)
    table = export(podium, "bikes", "--split", split, "--folds", 3, "--seed", 4)
    folds = make_folds(data, 3, split, 4)
    assert table["id"].equals(data.train["id"])
    for at in range(3):
        assert np.array_equal(table["fold"] == at + 1, folds.valid_mask(at))
        assert np.array_equal(table[f"train_{at + 1}"], folds.train_mask(at))


def test_probabilities_come_back_in_any_order_and_join_the_other_runs(podium):
    data = make_data("data", "bikes", 200)
    run = make_run(data, "kit", split="time")
    said = np.full(200, np.nan)
    said[run.rows["row"]] = run.oof.values
    # The labels beside the predictions, and none for the rows that the time split never scores.
    table = export(podium, "bikes").with_columns(sold=data.labels, prediction=said).fill_nan(None)
    pl.DataFrame({"id": data.test["id"], "sold": run.test.values}).reverse().write_csv("test.csv")
    added = add(podium, "bikes", table.reverse(), "--test", "test.csv", "--json").json
    assert (added["score"], added["doubts"]) == (run.score, [])
    assert np.array_equal(STORE.find("bikes", "mine").test.values, run.test.values)
    again = add(podium, "bikes", table.drop_nulls(), "--test", "test.csv", "--json").json
    assert again["run"] == added["run"]
    assert podium("blend", "bikes", "--json").json["score"] == pytest.approx(run.score)


def test_ranked_items_come_back_with_or_without_scores(podium):
    data = make_data("data", "xbox", 200)
    run = make_run(data, "kit")
    words = run.oof.to_frame().select(pl.all().cast(pl.List(pl.String)).list.join(" "))
    table = export(podium, "xbox").with_columns(sku=words["items"], scores=words["scores"])
    run.test.top(5).list.join(" ").to_frame("sku").write_csv("test.csv")
    assert add(podium, "xbox", table.reverse(), "--test", "test.csv").code == 0
    kept = STORE.find("xbox", "mine")
    assert kept.oof.to_frame().equals(run.oof.to_frame())
    assert kept.test.top(5).equals(run.test.top(5))
    plain = add(
        podium, "xbox", table.drop("scores").cast({"row": float}), "--name", "plain", "--json"
    ).json
    assert plain["score"] == run.score
    assert "plain) has no test predictions" in podium("blend", "xbox").err
    assert "no test predictions" in podium("blend", "xbox", "kit", "plain", "--out", "b.csv").err
    for scores, message in [
        ("0.5", "one for each"),
        ("0 " * 7 + "1", "rise"),
        ("2 " * 8, "0 to 1"),
    ]:
        assert message in add(podium, "xbox", table.with_columns(scores=pl.lit(scores))).err
    assert (
        "row '200' is not in train.csv"
        in add(podium, "xbox", table.with_columns(pl.col("row") + 1)).err
    )
    Path("test.csv").write_text(",sku\n" + "".join(f"{at},100\n" for at in reversed(range(40))))
    assert "extra first column" in add(podium, "xbox", table, "--test", "test.csv").err


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t[1:], "1 of 100 rows of train.csv are missing"),
        (lambda t: pl.concat([t, t[:1]]), "line 102: duplicate id"),
        (lambda t: pl.concat([t, t[:1].with_columns(id=pl.lit("x"))]), "line 102: id 'x' is not"),
        (lambda t: t.with_columns(pl.col("fold").reverse()), "the same --folds, --split"),
        (lambda t: t.drop("prediction"), "'prediction' is missing"),
        (lambda t: t.with_columns(prediction=1.5), "line 2: '1.5' is not a probability"),
        (lambda t: t.with_columns(prediction=None), "line 2: the prediction is empty"),
    ],
)
def test_faulty_predictions_are_refused(podium, spoil, message):
    make_data("data", "bikes", 100)
    table = export(podium, "bikes", "--split", "random").with_columns(prediction=0.5)
    refused = add(podium, "bikes", spoil(table), "--split", "random")
    assert refused.code == 2 and message in refused.err
    assert not STORE.infos("bikes")


def test_predictions_that_are_too_good_are_pointed_out_wherever_they_show(podium):
    data = make_data("data", "bikes", 300)
    table, noise = export(podium, "bikes"), np.random.default_rng(0).random(300)
    labels = table.with_columns(sold=data.labels, guess=noise)
    assert "holds the true labels" in add(podium, "bikes", labels).err
    perfect = table.select("id", pred=0.9 * data.labels)
    assert "no fold column" in add(podium, "bikes", perfect).err
    assert "nearly perfect" in podium("leaderboard", "bikes").out
    make_run(data, "kit", 0.5, "time")
    leaky = table.with_columns(prediction=0.4 * data.labels + 0.6 * noise)
    assert "is far above kit" in add(podium, "bikes", leaky, "--name", "leaky").err
    assert "leaky: auc" in podium("leaderboard", "bikes").out
    assert "too good to be out of fold" in podium("blend", "bikes", "kit", "leaky").err


def test_predictions_of_the_earliest_rows_show_other_folds(podium):
    make_data("data", "bikes", 100)
    table = export(podium, "bikes").with_columns(prediction=np.random.default_rng(0).random(100))
    unchecked = add(podium, "bikes", table.drop("fold"), "--name", "shuffled", "--json").json
    assert "may have learnt from later rows" in unchecked["doubts"][0]
    assert "shuffled: it has no fold column" in podium("leaderboard", "bikes").out
    filled = table.select("id", prediction=pl.col("prediction") * (pl.col("fold") > 0))
    for honest in (table, filled):
        assert add(podium, "bikes", honest, "--name", "shuffled", "--json").json["doubts"] == []
