"""A log of users and items: its metrics, its inference, and every command."""

import math
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition import example, load
from competition.core.metrics import find_metric
from competition.core.validation import Validation
from competition.data.example_log import shop_log
from competition.ensemble.greedy import _ranking_objective
from models.predictions import Candidates

OWN = """
class Latest:
    def fit(self, rows, y, log):
        assert list(rows) == ["customer", "bought", "earlier interactions"] and y[0]
        self.latest = list(log.sort_values("time")["item"][::-1].unique()[:10])
        self.now = log["time"].max()

    def predict(self, rows):
        assert self.now <= rows["bought"].min().timestamp()
        return [self.latest] * len(rows)
"""


def reference(name, right, guesses, k):
    hits = [i for i, item in enumerate(guesses[:k]) if item in right and item not in guesses[:i]]
    best = min(len(right), k)
    return {
        "map": sum((n + 1) / (i + 1) for n, i in enumerate(hits)) / best,
        "ndcg": sum(1 / math.log2(i + 2) for i in hits)
        / sum(1 / math.log2(i + 2) for i in range(best)),
        "recall": len(hits) / len(right),
    }[name]


def lists(random, lengths, replace=False):
    return [random.choice(list("abcdefghij"), n, replace).tolist() for n in lengths]


@pytest.mark.parametrize("name", ["map", "ndcg", "recall"])
def test_metrics_match_their_definitions_and_skip_users_without_items(name):
    random = np.random.default_rng(0)
    right, guesses = lists(random, random.integers(7, size=200)), lists(random, [6] * 200, True)
    ranked = Candidates.from_frame(pl.DataFrame({"items": guesses}))
    scores = [reference(name, r, g, 4) for r, g in zip(right, guesses, strict=True) if r]
    y = pl.Series(right, dtype=pl.List(pl.String))
    assert find_metric(f"{name}@4").score(y, ranked) == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("name", ["map@4", "ndcg@4", "recall@4"])
def test_greedy_scores_a_mix_as_the_metric_does(name):
    random, metric = np.random.default_rng(0), find_metric(name)
    y = pl.Series(lists(random, random.integers(1, 6, size=100)))
    scores = -np.sort(-random.random((3, 100, 6)))
    frames = (
        pl.DataFrame({"items": lists(random, [6] * 100), "scores": s.tolist()}) for s in scores
    )
    parts = Candidates.align(list(map(Candidates.from_frame, frames)))
    members, score = _ranking_objective(parts, Validation(y, np.zeros(100), np.arange(100)), metric)
    mix = Candidates.mean(parts, [2, 1, 0])
    assert score(2 * members[0] + members[1], 3) == pytest.approx(metric.score(y, mix))


def test_every_command_on_a_zip(podium):
    example("shop", "recommendation", 2_000)
    shutil.move("shop/answers/answers.csv", "answers.csv")
    shop = shutil.make_archive("shop", "zip", "shop")
    first = podium("cv", shop, "--model", "popular", "--json")
    assert "Assuming that the host asks for the next" in first.err and first.json["split"] == "time"
    Path("own.py").write_text(OWN)
    models = ("--model", "two-stage", "--model", "popular", "--model", "own.py:Latest")
    runs = podium("cv", shop, "--horizon", "14d", *models, "--json").json
    assert podium("compare", shop, "two-stage", "popular", "--json").json["difference"] > 0
    assert podium("leaderboard", shop, "--json").json[0]["score"] == runs[0]["score"]
    assert podium("cv", shop, "--model", "repeat", "--split", "random", "--json").json["score"] > 0
    assert podium("submission", shop, "--split", "random", "--model", "repeat").code == 0

    assert podium("folds", shop, "--out", "folds.csv").code == 0
    folds = pl.read_csv("folds.csv", infer_schema=False)
    assert {"row", "customer", "bought", "held_out", "fold"} <= set(folds.columns)
    folds.select("row", "fold", prediction=pl.lit("0000029 0000059")).write_csv("oof.csv")
    added = podium(
        "add", shop, "--oof", "oof.csv", "--test", "shop/sample_submission.csv", "--json"
    )
    assert 0 < added.json["score"] < runs[0]["score"]

    quick = ("--model", "popular", "--model", "repeat", "--jobs", 1, "--time", 3)
    assert podium("auto", shop, *quick, "--out", "auto.csv").code == 0
    assert podium("blend", shop, "two-stage", "popular", "--out", "blend.csv").code == 0
    assert podium("check", shop, "blend.csv").code == 0
    given = dict(pl.read_csv("blend.csv", infer_schema=False).rows())
    answers = pl.read_csv("answers.csv", infer_schema=False).rows()
    expected = np.mean([reference("map", a.split(), given[u].split(), 10) for u, a in answers])
    scored = podium("score", shop, "blend.csv", "--answers", "answers.csv", "--json").json
    assert (scored["score"], scored["rows"]) == (pytest.approx(expected), len(answers))

    for user in (answers[0][0], "nobody"):
        offered = podium("recommend", shop, user, "--json").json
        assert len({one["item"] for one in offered}) == 10 and all(o["reasons"] for o in offered)
    assert podium("init", shop, "--out", "mine.toml").code == 0
    assert load("mine.toml").fingerprint == load(shop).fingerprint


@pytest.mark.parametrize("split", ["time", "random"])
def test_a_practice_contest_hands_out_no_held_out_interaction(podium, split):
    log = pl.read_csv(example("shop", "recommendation") / "purchases.csv", infer_schema=False)
    assert podium("split", "shop", "--out", "class", "--split", split, "--json").json["test"] > 50
    handed = pl.read_csv("class/purchases.csv", infer_schema=False)
    held_out = log.join(handed, log.columns, "anti")
    answers = pl.read_csv("class/answers.csv", infer_schema=False)
    pairs = answers.select("customer", pl.col("prediction").str.split(" ")).explode("prediction")
    assert set(pairs.rows()) == set(held_out.select("customer", "article").rows())
    assert (held_out["bought"].min() > handed["bought"].max()) == (split == "time")
    data = load("class/handout.zip")
    assert data.splitter().name == split and data.log.item_attributes
    podium("submission", "class/handout.zip", "--model", "rp3beta", "--out", "team.csv")
    entry = ("team.csv", "--answers", "class/answers.csv", "--name", "team", "--json")
    assert podium("score", "class/handout.zip", *entry).json["score"] > 0.05


def test_matrices_as_triplets_are_told_apart_by_their_ids(podium):
    log = shop_log(3_000, 300, 120, repeats=0)[0]
    row, col = pl.col("customer").cast(pl.String).str.slice(1), pl.col("article").cast(pl.String)
    Path("c").mkdir()
    cells = log.select(row=row.cast(int), col=col.cast(int), data=1.0).unique()
    cells.sort("row", "col").write_csv("c/data_train.csv")
    for name, size in (("a", 300), ("b", 120)):
        table = pl.select(row=pl.int_range(size), col=pl.int_range(size) % 4, data=1.0)
        table.write_csv(f"c/data_{name}.csv")
    cells[:500].write_csv("c/more.csv")
    sample = "user_id, item_list\n" + "".join(f"{user},1 2 3\n" for user in range(305))
    Path("c/sample_submission.csv").write_text(sample)
    data = load("c")
    contest = data.contest
    assert (contest.roles.id, contest.roles.target, contest.metric) == ("row", "col", "map@3")
    assert {link.name: link.on for link in contest.tables} == {
        "data_a": ("row",),
        "data_b": ("col",),
    }
    assert data.splitter().name == "random" and data.log.item_attributes.tokens.shape[1] == 4
    assert podium("check", "c", "c/sample_submission.csv").code == 0
    podium("submission", "c", "--model", "als", "--out", "out.csv")
    Path("answers.csv").write_text("user_id,item_list\n304,7 8\n")
    assert podium("score", "c", "out.csv", "--answers", "answers.csv", "--json").json["rows"] == 1


def test_ratings_with_unix_times_and_no_file_named_train(podium):
    log, _, articles = shop_log(2_000, 100, 90)
    Path("c").mkdir()
    seconds = pl.col("bought").dt.epoch("s")
    log.select(what="article", stars="quantity", who="customer", at=seconds).write_csv("c/r.csv")
    last_sold = pl.int_range(pl.len()) + 1_700_000_000
    articles.rename({"article": "id"}).with_columns(last=last_sold).write_csv("c/films.csv")
    log.select(who="customer", day="bought", calls="quantity").write_csv("c/calls.csv")
    users = log["customer"].unique().cast(pl.String).to_frame("Id")
    users.with_columns(Expected=pl.lit("0000001 0000002")).write_csv("c/sample_submission.csv")
    data = load("c", metric="ndcg")
    roles = data.contest.roles
    assert (roles.id, roles.target, roles.time, data.contest.value) == (
        "who",
        "what",
        "at",
        "stars",
    )
    assert data.contest.metric == "ndcg@2" and [(t.on, t.ignore) for t in data.contest.tables] == [
        (("what",), ("last",))
    ]
    assert data.log.items[1] == "0000001" and data.test["at"][0] == log["bought"].max()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--horizon", "14"], "its unit"),
        (["--horizon", "0d"], "above 0"),
        (["--split", "group"], "has no group split"),
        (["--folds", 9], "too few for 9 folds"),
        (["--weight", "quantity"], "takes no --weight"),
        (["--model", "sk.py:Ridge"], "fit(rows, y, log)"),
    ],
)
def test_what_a_log_cannot_do_is_a_clear_error(podium, arguments, message):
    Path("sk.py").write_text("from sklearn.linear_model import Ridge")
    result = podium("cv", example("shop", "recommendation", 500), *arguments)
    assert result.code == 2 and message in result.err


def test_a_table_is_not_taken_for_a_log(podium):
    result = podium("cv", example("parcels", "multiclass", 200), "--metric", "ndcg@2")
    assert result.code == 2 and "--id" in result.err
    assert load("parcels", metric="map@2").contest.task == "multiclass"
    scans = example("scanned", "multiclass", 200, tables=True)
    assert load(scans, metric="map@2").contest.task == "multiclass"
