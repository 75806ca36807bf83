"""Leaks of several kinds are marked, and honest features of the same strength are not."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from competition import cv, example, load
from competition.runs.leak_warnings import marked
from models.predictions import Probabilities
from tests.competition.made_runs import make_data, make_run

ROWS = 1500
# From the honest signal, the rest of the label's logit and noise: the test rows' logit.
TEST_ROWS = {
    "honest": lambda signal, rest, noise: signal + rest,
    "noise on the test rows": lambda signal, rest, noise: 0.6 * signal + 1.3 * noise,
    "absent on the test rows": lambda signal, rest, noise: signal,
    "memorised by an in-sample fit": lambda signal, rest, noise: 1.2 * signal + 0.6 * noise,
}


@pytest.fixture
def data(tmp_path):
    return make_data(tmp_path, "bikes", ROWS)


def runs_of(data, kind, **facts):
    """A reference that knows the signal, and a run whose folds know the rest too."""
    draws = np.random.default_rng(0).normal(size=(2, 3, ROWS))
    (signal, rest, noise), test = draws
    template = make_run(data, "a", keep=False)
    rows = template.rows.with_columns(label=pl.Series(signal + rest + noise / 2 > 0).cast(pl.Int8))

    def run(id, oof, test, **facts):
        oof, test = (Probabilities(1 / (1 + np.exp(-logit))) for logit in (oof, test))
        info = replace(template.info, **{"id": id, "model": "linear", **facts})
        return replace(template, info=info, rows=rows, oof=oof, test=test)

    suspect = run(kind, signal + rest, TEST_ROWS[kind](*test), **facts)
    return run("reference", signal, test[0]), suspect


@pytest.mark.parametrize("kind", TEST_ROWS)
def test_only_a_leak_is_marked(data, kind):
    reference, run = marked(runs_of(data, kind, features="f.py:add"), data.contest)
    assert not reference.doubts and bool(run.doubts) == (kind != "honest")


@pytest.mark.parametrize(("model", "spreads"), [("linear", True), ("m.py:M", False)])
def test_features_are_blamed_only_for_a_leak_in_podiums_own_model(data, model, spreads):
    features = {"features": "f.py:add", "trained_on": {"features": "content"}}
    reference, honest = runs_of(data, "honest", **features)
    _, leaky = runs_of(data, "absent on the test rows", model=model, **features)
    _, honest, leaky = marked([reference, honest, leaky], data.contest)
    assert leaky.doubts and bool(honest.doubts) == spreads


@pytest.mark.parametrize(("task", "rows"), [("binary", 2000), ("multiclass", 600)])
def test_a_reference_that_learns_more_from_all_rows_is_no_sign_of_a_leak(tmp_path, task, rows):
    def distance(rows):
        return rows.assign(distance=np.hypot(rows.to_x - rows.from_x, rows.to_y - rows.from_y))

    data = load(example(tmp_path / "c", task, rows), features=distance, runs=None)
    assert not cv(data, "linear", folds=2, runs=None).doubts
