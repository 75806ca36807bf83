from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition.core.metrics import find_metric
from competition.core.validation import Validation
from competition.ensemble.blend import blend
from competition.ensemble.greedy import greedy
from competition.ensemble.methods import FIXED, LEARNT, Method, Weights
from competition.results.groups import RunGroup
from competition.tasks import TASKS
from models.errors import InputError
from models.predictions import Candidates, Probabilities, mean
from tests.competition.made_runs import STORE, guesses, make_data, make_run, with_metric

CHANCE = {"xbox": 137 / 60 / 30, "bikes": 0.5}
LEARNING = list(LEARNT)


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr("competition.core.bootstrap.RESAMPLES", 30)


def group(runs):
    return RunGroup(runs, find_metric(runs[0].info.metric))


def method_of(name, task="ranking", metric="map@5"):
    return Method(name, TASKS[task], find_metric(metric))


def members(data, skills, split="random"):
    return [make_run(data, f"m{at}", skill, split, keep=False) for at, skill in enumerate(skills)]


@pytest.mark.parametrize(("contest", "split"), [("xbox", "random"), ("bikes", "time")])
def test_fifty_noise_runs_blend_to_chance(tmp_path, contest, split):
    found = {method: [] for method in LEARNING}
    for seed in range(3):  # one draw alone is now and then lucky
        data = make_data(tmp_path, contest, 300, seed)
        board = group(members(data, [0] * 50, split))
        for method, draws in found.items():
            scores = blend(data, board, method).info.scores
            assert not scores["better"]
            draws.append((scores["score"], scores["se"], scores["best_member"]["score"]))
    for draws in found.values():
        score, error, luckiest = np.mean(draws, axis=0)
        assert abs(score - CHANCE[contest]) < 2 * error
        assert score < luckiest


@pytest.mark.parametrize(("contest", "split"), [("xbox", "random"), ("bikes", "time")])
def test_fifty_noise_runs_do_not_harm_a_good_one(tmp_path, contest, split):
    data = make_data(tmp_path, contest, 900)
    *noise, good = members(data, [0] * 50 + [1], split)
    for method in LEARNING:
        together = blend(data, group([*noise, good]), method).info.scores
        weighted = slice(1 if split == "time" else 0, None)  # the first has no weights to learn
        ours = np.mean([fold["score"] for fold in together["folds"][weighted]])
        assert ours > good.score - 2 * together["se"]
        assert together["rows"] == len(good.rows)
        weights = [member["weight"] for member in together["members"]]
        assert weights[-1] > 0.8 * sum(weights)


@pytest.mark.parametrize("method", LEARNING)
@pytest.mark.parametrize("split", ["random", "time"])
@pytest.mark.parametrize("contest", CHANCE)
def test_a_row_is_blended_the_same_whatever_its_own_and_later_labels(
    tmp_path, contest, split, method
):
    data = make_data(tmp_path, contest, 300)
    runs = members(data, [1, 1, 1], split)
    choosing, watched = list(runs[0].validation.meta_folds())[3]
    rows, y = runs[0].rows, runs[0].rows["label"].to_numpy().copy()
    others = np.setdiff1d(np.arange(len(y)), choosing)[::4]
    y[others] = y[others[::-1]]
    changed = rows.with_columns(label=pl.Series(y.tolist(), dtype=rows["label"].dtype))
    before = blend(data, group(runs), method)
    after = blend(data, group([replace(run, rows=changed) for run in runs]), method)
    assert before.oof.take(watched).to_frame().equals(after.oof.take(watched).to_frame())
    if method == "stacker":  # greedy's weights are too coarse to be sure to move
        assert not before.oof.to_frame().equals(after.oof.to_frame())


@pytest.mark.parametrize("split", ["random", "time"])
def test_every_row_is_scored_once_with_weights_from_other_or_earlier_folds(tmp_path, split):
    validation = make_run(make_data(tmp_path, "bikes"), "a", split=split, keep=False).validation
    folds = list(validation.meta_folds())
    assert sorted(np.concatenate([valid for _, valid in folds])) == list(range(len(validation.y)))
    for at, (train, _) in enumerate(folds):
        expected = set(range(at)) if split == "time" else set(range(5)) - {at}
        assert set(validation.fold[train]) == expected


@pytest.mark.parametrize("method", LEARNING)
@pytest.mark.parametrize("metric", ["auc", "accuracy", "logloss"])
def test_a_blend_is_never_significantly_worse_than_its_best_member(tmp_path, metric, method):
    data = with_metric(make_data(tmp_path, "bikes"), metric)
    scores = blend(data, group(members(data, [3, 0.4, 0.3, 0.3, 0.3])), method).info.scores
    low, high = scores["difference_interval"]
    assert low <= 0 if metric == "logloss" else high >= 0


def test_without_support_for_mixing_the_blend_is_its_best_member(tmp_path):
    data = make_data(tmp_path, "bikes")
    good, noise = members(data, [2, 0])
    blurred = [replace(good, oof=mean([good.oof, noise.oof]), info=noise.info)]
    made = blend(data, group([*blurred, good]), "greedy")
    assert made.score == good.score and np.array_equal(made.test.values, good.test.values)


def test_a_tuned_member_does_not_score_the_folds_that_chose_it(tmp_path):
    data = make_data(tmp_path, "bikes")
    plain, tuned = members(data, [0.5, 3])
    tuned = replace(tuned, info=replace(tuned.info, tuned_on=[0, 1]))
    scores = blend(data, group([plain, tuned])).info.scores
    assert [fold["score"] > 0.9 for fold in scores["folds"]] == [False, False, True, True, True]


@pytest.mark.parametrize("metric", ["accuracy", "logloss", "f1"])
@pytest.mark.parametrize("method", ["rank", "rrf"])
def test_ranks_are_refused_where_the_metric_needs_probabilities(metric, method):
    with pytest.raises(InputError, match="Use mean"):
        method_of(method, "binary", metric)


def test_greedy_finds_what_a_search_by_the_plain_metric_finds(tmp_path):
    labels, metric = make_data(tmp_path, "xbox", 300).labels, find_metric("map@5")
    random = np.random.default_rng(0)
    parts = [guesses(labels, skill, random) for skill in (0.9, 0.7, 0.4)]
    counts, scores = np.zeros(3), []
    for _ in range(20):
        tried = [counts + step for step in np.eye(3)]
        found = [
            metric.score(labels, method_of("mean").combine(parts, Weights(one))) for one in tried
        ]
        counts, scores = tried[np.argmax(found)], [*scores, max(found)]
    weights = greedy(parts, Validation(labels, np.zeros(300), np.arange(300)), metric)
    assert metric.score(labels, mean(parts, weights)) == pytest.approx(max(scores))


@pytest.mark.parametrize(
    ("contest", "metric"), [("xbox", "map@5"), ("bikes", "auc"), ("bikes", "logloss")]
)
def test_each_method_gains_from_members_with_errors_of_their_own(tmp_path, contest, metric):
    data = with_metric(make_data(tmp_path, contest), metric)
    board = group(members(data, [1, 1, 1, 1]))
    for method in ["mean", *LEARNING] if metric == "logloss" else [*FIXED, *LEARNT]:
        scores = blend(data, board, method).info.scores
        assert scores["better"], method
        assert (scores["difference"] < 0) == (metric == "logloss")


def test_the_fixed_methods_by_hand():
    def fuse(name, parts, weights):
        method = method_of(name)
        return method.combine(method.prepare(parts), Weights(np.array(weights)))

    parts = [Probabilities(np.array(values)) for values in ([0.9, 0.2, 0.1], [0.4, 0.4, 0.5])]
    assert fuse("mean", parts, [3, 1]).values == pytest.approx([0.775, 0.25, 0.2])
    assert fuse("rank", parts, [1, 1]).values == pytest.approx([4.5 / 8, 3.5 / 8, 4 / 8])
    assert fuse("rrf", parts, [1, 1]).values[2] == pytest.approx((60 / 63 + 60 / 61) / 2)
    lists = [Candidates.from_frame(pl.DataFrame({"items": [list(x)]})) for x in ("abc", "dec")]
    assert fuse("mean", lists, [1, 2]).top(3).to_list() == [["d", "a", "e"]]
    assert fuse("rrf", lists, [1, 1]).top(3).to_list() == [["c", "a", "d"]]


@pytest.mark.parametrize("contest", CHANCE)
def test_a_blend_is_a_run_whose_submission_can_be_made_again(podium, contest):
    data = make_data("data", contest, 300)
    runs = [make_run(data, name, skill) for name, skill in [("a", 1), ("b", 1), ("c", 0)]]
    made = podium("blend", contest, "--method", "greedy", "--out", "first.csv", "--json").json
    weights = [member["weight"] for member in made["members"]]
    assert (made["method"], sum(weights), weights[2]) == ("greedy", pytest.approx(1), 0)
    kept = STORE.find(contest, "blend")
    assert kept.info.kind == "blend"
    assert kept.test.to_frame().equals(mean([r.test for r in runs[:2]], weights[:2]).to_frame())
    assert podium("leaderboard", contest, "--json").json[0]["score"] == made["score"]
    podium("submission", contest, "--data", "data", "--run", made["run"], "--out", "again.csv")
    assert Path("again.csv").read_bytes() == Path("first.csv").read_bytes()
    assert (
        podium("blend", contest, "--method", "greedy", "--json").json["run"] == made["run"]
    )  # and not of itself
    assert "Name its members instead" in podium("blend", contest, "blend", "a").err
    assert "the submission is a alone" in podium("blend", contest, "a", "c").out
    only = podium("blend", contest, "c", "a", "--weights", "0,2", "--json").json
    assert only["score"] == runs[0].score


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a", "two runs or more"),
        ("a b --method gredy", "Did you mean 'greedy'"),
        ("a b --weights 1", "1 weights for 2 members"),
        ("a b --weights 1,-1", "not negative"),
        ("a b --weights 1,nan", "must be finite"),
        ("a b --weights 1;2", "takes numbers"),
        ("--weights 1,2", "name them"),
        ("a b --weights 1,2 --method stacker", "chooses its own weights"),
        ("--out data/train.csv", "one of the inputs"),
        ("a gone.csv", "either files or runs"),
    ],
)
def test_bad_requests_are_refused(podium, arguments, message):
    data = make_data("data", "bikes", 60)
    make_run(data, "a", folds=2), make_run(data, "b", folds=2)
    refused = podium("blend", "bikes", *arguments.split())
    assert refused.code == 2 and message in refused.err


def test_submissions_are_blended_by_id_without_a_score(podium):
    ids = make_data("data", "bikes", 60).test["id"]
    first = pl.DataFrame({"id": ids, "sold": np.linspace(0, 1, len(ids))})
    first.write_csv("a.csv")
    first.with_columns(pl.col("sold") / 2).reverse().write_csv("b.csv")
    first[1:].write_csv("short.csv")
    for data in (["--data", "data"], []):
        command = ["blend", "bikes", *data, "a.csv"]
        made = podium(*command, "b.csv", "--weights", "3,1", "--json").json
        blended = pl.read_csv(made["file"], schema=first.schema)
        assert made["score"] is None and blended["id"].equals(ids)
        assert blended["sold"].to_numpy() == pytest.approx(first["sold"].to_numpy() * 0.875)
        assert "ids missing" in podium(*command, "short.csv").err
        assert "one of the inputs" in podium(*command, "b.csv", "--out", "./b.csv").err
        assert "needs labelled rows" in podium(*command, "b.csv", "--method", "greedy").err


def test_ranking_submissions_are_blended_by_place(podium):
    rows = len(make_data("data", "xbox", 200).test)
    for name, items in {"a": "101 102 103", "b": "102 104 105 106 107"}.items():
        Path(f"{name}.csv").write_text("sku\n" + f"{items}\n" * rows)
    shown = podium("blend", "xbox", "a.csv", "b.csv", "--data", "data", "--out", "c.csv")
    assert "There is no score" in shown.out
    assert Path("c.csv").read_text() == "sku\n" + "102 101 104 103 105\n" * rows


def test_runs_follow_the_metric_that_the_contest_has_now(podium):
    data = make_data("data", "bikes", 200)
    for name in "ab":
        make_run(data, name, 2, folds=2)
    ranks = podium("blend", "bikes", "--method", "rrf", "--json").json["run"]
    now = ["bikes", "--data", "data", "--metric", "accuracy"]
    listed = podium("leaderboard", *now, "--json").json
    assert [(one["metric"], one["group"]) for one in listed] == [("accuracy", 1)] * 2 + [("auc", 2)]
    assert "Use mean" in podium("blend", *now, "--method", "rrf").err
    assert "blend of ranks" in podium("submission", *now, "--run", ranks).err
    made = podium("blend", "bikes", "--metric", "accuracy", "--json").json
    assert made["metric"] == "accuracy" and set(pl.read_csv(made["file"])["sold"]) == {0, 1}


@pytest.mark.parametrize(
    ("limit", "size"),
    [("weighting.MAX_ROWS", 400), ("methods.MAX_SCREENED", 400), ("shortlist.MAX_SCORES", 2400)],
)
def test_labels_that_alternate_do_not_blind_a_blend_of_many_rows(
    tmp_path, monkeypatch, limit, size
):
    monkeypatch.setattr(f"competition.ensemble.{limit}", size)
    monkeypatch.setattr("competition.ensemble.shortlist.MAX_MEMBERS", 4)
    data = make_data(tmp_path, "bikes")
    data = replace(data, labels=pl.Series(np.arange(600) % 2, dtype=data.labels.dtype))
    good, unlike, *noise = members(data, [2, 1.2, 0, 0])
    copies = [replace(good, info=replace(good.info, id=f"copy{at}")) for at in range(3)]
    made = blend(data, group([good, *copies, unlike, *noise]))
    weights = {member["run"]: member["weight"] for member in made.info.scores["members"]}
    assert weights[unlike.info.id] > 0.3 and not any(weights.get(run.info.id) for run in noise)
