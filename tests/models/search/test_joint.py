from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from competition import load
from features.roles import ROW
from models.search.embedding.model import Embedding
from models.search.joint import MAX_CLICKS, JointAssignment
from models.search.rerank.model import Rerank

# What a model gives each row alone, for the items 0, 1 and 2.
ALONE = np.array([[0.9, 0.06, 0.04], [0.5, 0.4, 0.1], *[[0.5, 0.3, 0.2]] * 20], np.float32)


def clicks(users, queries=None):
    return pl.DataFrame(
        {ROW: range(len(users)), "user": users, "query": queries or ["halo"] * len(users)},
        schema_overrides={"user": pl.String},
    )


def rank_alone(rows):
    return np.tile(np.arange(3, dtype=np.int32), (len(rows), 1)), ALONE[rows[ROW].to_numpy()]


def fitted(unlabelled, repeats=False):
    """On 600 users who click twice: on two different items, or on one."""
    first = np.arange(600) % 3
    codes = np.column_stack([first, first if repeats else (first + 1) % 3]).ravel()
    return JointAssignment(clicks([str(row // 2) for row in range(1200)]), codes, unlabelled)


def test_two_clicks_get_the_marginals_of_all_assignments_without_a_repeat():
    rows = clicks(["a", "a"])
    both = np.outer(ALONE[0], ALONE[1]) * (1 - np.eye(3))
    both /= both.sum()
    proba = fitted(rows).rank(rows, rank_alone)[1]
    assert proba == pytest.approx(np.array([both.sum(axis=1), both.sum(axis=0)]), abs=0.02)
    assert proba[1].argmax() == 1


def test_a_row_gets_the_same_whether_or_not_its_rivals_are_asked_for(monkeypatch):
    rows = clicks(["a", "a", "b", "a", "b"])
    joint = fitted(rows)
    together = joint.rank(rows, rank_alone)[1]
    assert not np.allclose(together, ALONE[:5])
    monkeypatch.setattr("models.search.joint.BATCH", 2)
    for at in ([1], [4, 0], [3, 3], [0, 1, 2, 3, 4]):
        codes, proba = joint.rank(rows[at], rank_alone)
        assert len(codes) == len(at)
        assert proba == pytest.approx(together[at])


@pytest.mark.parametrize(
    "rows",
    [
        clicks(["a", "b"]),
        clicks(["a", "a"], ["halo", "fifa"]),
        clicks([None, None]),
        clicks(["robot"] * (MAX_CLICKS + 1)),
    ],
    ids=["two users", "two queries", "no user", "a robot"],
)
def test_rows_that_do_not_compete_stay_as_they_are(rows):
    assert (fitted(rows).rank(rows, rank_alone)[1] == ALONE[: len(rows)]).all()


def test_a_log_in_which_users_do_repeat_a_click_is_left_alone():
    rows = clicks(["a", "a"])
    assert fitted(rows, repeats=True).rank(rows, rank_alone)[1] == pytest.approx(ALONE[:2])


@pytest.mark.parametrize("model", [Rerank(), Embedding(size=32)], ids=["rerank", "embedding"])
def test_the_models_share_an_item_between_two_like_clicks(model, small_log, monkeypatch):
    data = load("xbox", small_log)
    twice = pl.concat([data.test[:1]] * 2).with_columns(data.test[ROW][:2])
    model.fit(data.train, data.labels, replace(data.context(), unlabelled=twice))

    def best_proba(repeat_ratio):
        monkeypatch.setattr(model.assignment, "repeat_ratio", repeat_ratio)
        return model.predict(twice[1:]).scores[0, 0]

    assert best_proba(0.0) < best_proba(1.0)
