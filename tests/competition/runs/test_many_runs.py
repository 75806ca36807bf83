"""With hundreds of runs, few are read or resampled, and the results are as honest as with all."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from competition import add, folds
from competition.ensemble import shortlist
from competition.ensemble.blend import blend
from competition.results import top_runs
from competition.results.groups import RunGroup
from competition.runs.format import StoredRun
from models.predictions import Probabilities
from tests.competition.made_runs import STORE, guesses, make_data, make_run, quick_scores


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr("competition.core.bootstrap.RESAMPLES", 60)


@pytest.fixture
def reads(monkeypatch):
    """The ids of the stored runs whose tables were parsed."""
    ids, tables = set(), StoredRun._tables
    monkeypatch.setattr(
        StoredRun, "_tables", lambda run, files: ids.add(run.info.id) or tables(run, files)
    )
    return ids


def group_with(data, oofs, split="random"):
    like, metric = make_run(data, "like", split=split, keep=False), data.contest.find_metric()
    runs = []
    for at, oof in enumerate(oofs(like.rows["label"])):
        scores = quick_scores(metric, like.validation, oof)
        info = replace(like.info, id=f"{at:010}", model=f"m{at}", scores=scores)
        runs.append(replace(like, info=info, oof=oof))
    return RunGroup(runs, metric)


def noise(count, seed):
    random = np.random.default_rng(seed)
    return lambda y: [guesses(y, 0, random) for _ in range(count)]


def test_the_best_of_500_noise_runs_is_corrected_to_chance(tmp_path):
    data = make_data(tmp_path, "bikes", 300)
    groups = [group_with(data, noise(500, seed)) for seed in range(3)]
    tops = [top_runs.TopRuns(group) for group in groups]
    inflation = np.mean([top.scores[0] for top in tops]) - 0.5
    assert inflation > 0.08
    assert abs(np.mean([top.adjusted_score() for top in tops]) - 0.5) < inflation / 5


@pytest.mark.parametrize("split", ["random", "time"])
def test_500_noise_runs_blend_to_chance(tmp_path, split):
    data = make_data(tmp_path, "bikes", 300)
    blends = [blend(data, group_with(data, noise(500, seed), split)) for seed in range(4)]
    assert not any(one.info.scores["better"] for one in blends)
    # One such score has a standard deviation of 0.06. The 40 luckiest runs' mean scores over 0.8.
    assert abs(np.mean([one.score for one in blends]) - 0.5) < 3 * 0.06 / np.sqrt(len(blends))


@pytest.mark.parametrize("split", ["random", "time"])
@pytest.mark.parametrize("contest", ["bikes", "xbox"])
def test_a_folds_shortlist_ignores_its_own_labels(tmp_path, monkeypatch, contest, split):
    monkeypatch.setattr(shortlist, "MAX_MEMBERS", 6)
    group = group_with(make_data(tmp_path, contest, 300), noise(30, 0), split)
    choosing, _ = list(group.validation.meta_folds())[2]
    order = np.arange(len(group.rows))
    others = np.setdiff1d(order, choosing)
    order[others] = others[::-1]
    rows = group.rows.with_columns(pl.col("label").gather(order))
    changed = [replace(run, rows=rows) for run in group.runs]
    changed = [
        run.with_scores(**quick_scores(group.metric, run.validation, run.oof)) for run in changed
    ]
    before, after = (
        [[listed.members.runs[at].info.id for at in one] for one in listed.by_fold]
        for runs in (group.runs, changed)
        for listed in [shortlist.shortlist(RunGroup(runs, group.metric), "")]
    )
    assert before[2] == after[2] and len(before[2]) == 6 and before[4] != after[4]


def test_the_weakest_run_joins_if_it_knows_what_the_others_do_not(tmp_path):
    random = np.random.default_rng(0)

    def oofs(y):
        shared = guesses(y, 1.2, random).values
        copies = [shared * random.uniform(0.97, 1, len(y)) for _ in range(60)]
        return [*map(Probabilities, copies), guesses(y, 0.8, random)]

    data = make_data(tmp_path, "bikes")
    group = group_with(data, oofs)
    assert np.argmin([run.score for run in group.runs]) == 60
    scores = blend(data, group).info.scores
    assert scores["better"] and scores["members"][-1]["name"] == "m60"
    assert scores["members"][-1]["weight"] > 0.3 and len(scores["members"]) < 61


def test_the_leaderboard_lists_all_runs_and_reads_the_top_ones(podium, monkeypatch, reads):
    data = make_data("data", "bikes", 300)
    for at, skill in enumerate([2, 2, 2, 2, 2, 0]):
        make_run(data, f"m{at}", skill, folds=2)
    every = podium("leaderboard", "bikes", "--json").json
    monkeypatch.setattr(top_runs, "MAX_PAIRED", 2)
    reads.clear()
    few = podium("leaderboard", "bikes", "--json").json
    assert len(reads) <= 3 and few[-1]["beyond_noise"]
    for key in ("run", "interval", "gap", "beyond_noise"):
        assert [one[key] for one in few] == [one[key] for one in every]
    assert podium("leaderboard", "bikes").out.count(" ?\n") == 3


def test_add_reads_only_the_best_whole_reference_and_still_finds_a_leak(podium, reads):
    data = make_data("data", "bikes", 300)
    *_, second, best = (make_run(data, "stack", skill, "time") for skill in (0, 0.2, 0.7, 1.4))
    (STORE.folder / best.info.id / "oof.parquet").write_bytes(b"cut")
    oof = folds(data)[["id", "fold"]].assign(prediction=0.1 + 0.8 * data.labels.to_numpy())
    [doubt] = add(data, oof, name="leaky").doubts
    assert f"stack ({second.score:.4f})" in doubt and reads <= {second.info.id}
