import ctypes
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.stack_tables import compare
from competition.core.contest import Contest
from competition.data.load import from_frames, load
from competition.runs.cross_validation import Fit, evaluate, fit_and_predict
from competition.runs.folds import make_folds
from competition.runs.model_spec import make_spec
from features.ads import encoder
from features.roles import Roles
from models import registry
from models.ads.stack import Stack

SWITCHES = [name for name, value in Stack().parameters().items() if isinstance(value, bool)]


def keeping(data, rows):
    return replace(data, train=data.train.filter(rows), labels=data.labels.filter(rows))


def test_earlier_unlabelled_ads_are_history(ads, fit):
    last = ads.test.filter(pl.col("seller").str.starts_with("dealer")).sort("posted")[-1:]
    alone = fit("stack", replace(ads, test=last)).predict(last).values
    assert alone != fit("stack", ads).predict(last).values


def test_without_a_time_there_is_no_history(ads, fit):
    contest = replace(ads.contest, roles=replace(ads.contest.roles, time=None))
    timeless = replace(ads, contest=contest)
    model = fit("stack", timeless)
    assert list(model.inputs.transform(ads.test).encoded.groups) == [
        "style",
        "depreciation",
        "topics",
    ]
    alone = fit("stack", replace(timeless, test=None))
    assert (alone.predict(ads.test).values == model.predict(ads.test).values).all()


@pytest.mark.parametrize("delay", [28, 5])
def test_an_outcome_is_known_only_after_the_delay(ads, fit, delay):
    inputs = fit("stack", ads, delay=delay, trees=False).inputs
    dealer = ads.train.filter(seller="dealer0").sort("posted")
    ripe = pl.col("posted") + timedelta(days=delay)
    asked = pl.concat(dealer[-1:].with_columns(ripe + timedelta(seconds=s)) for s in (-1, 0, 10**8))
    known = inputs.encoder.transform(asked).groups["outcomes"]["seller's known outcomes"]
    assert known.to_list() == [len(dealer) - 1, len(dealer), len(dealer)]


def test_words_of_unlabelled_rows_stay_unknown(ads, fit):
    odd = replace(ads, test=ads.test.with_columns(title=pl.lit("zeppelin")))
    titles = fit("stack", odd, trees=False).inputs.encoder.words[0]
    vectors = titles.transform(pl.DataFrame({"text": ["kestrova", "zeppelin"]}))
    assert vectors.sum(axis=1).tolist() == [1, 0]


def test_a_rare_category_prints_nothing(ads, fit, capfd):
    region = pl.when(pl.col("id") == ads.train["id"][0]).then(pl.lit("Rare")).otherwise("region")
    rare = replace(ads, train=ads.train[:100].with_columns(region=region), labels=ads.labels[:100])
    fit("stack", rare, threads=2).predict(rare.test)
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == ""


def test_the_three_models_and_their_trials_share_one_encoding(ads, fit, monkeypatch):
    data = replace(ads)
    fit("stack", data, trees=False).predict(ads.test)
    monkeypatch.setattr(encoder, "History", None)  # encoding the ads again would fail
    for name, settings in (("ad-kernel", {}), ("ad-lightgbm", {}), ("stack", {"market": False})):
        assert len(fit(name, data, seed=1, **settings).predict(ads.test)) == len(ads.test)
    with pytest.raises(TypeError):
        fit("stack", replace(data, labels=ads.labels.reverse()))


@pytest.mark.parametrize("name", ["stack", "ad-kernel"])
def test_a_time_that_is_a_number_counts_days(ads, fit, name):
    days = pl.col("posted").dt.epoch("us") / 86_400e6
    numeric = replace(ads, train=ads.train.with_columns(days), test=ads.test.with_columns(days))
    expected = fit(name, ads).predict(ads.test).values
    assert fit(name, numeric).predict(numeric.test).values == pytest.approx(expected, abs=0.02)


def numbers_only(frame, split="random", **roles):
    roles = Roles("y", numbers=tuple(name for name in frame.columns if name[0] == "x"), **roles)
    return from_frames(Contest("table", "binary", "logloss", roles, "stack", split), frame)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_learns_from_numbers_of_any_size(fit, scale):
    x = np.linspace(-1.5, 1.5, 100)
    data = numbers_only(pl.DataFrame({"x": x * scale, "y": 1 * (x > 0)}))
    assert roc_auc_score(x > 0, fit("stack", data).predict(data.train).values) > 0.99


def test_claims_nothing_about_new_groups_of_noise():
    random, group = np.random.default_rng(0), np.repeat(np.arange(120), 8)
    x = random.normal(size=(120, 4))[group] + random.normal(0, 0.01, (len(group), 4))
    y = random.integers(2, size=120)[group]
    frame = pl.DataFrame(x, [f"x{n}" for n in range(4)]).with_columns(y=y, patient=group)
    data = numbers_only(frame, "group", group="patient")
    [run] = evaluate(data, [make_spec(data.contest)], make_folds(data, 2))
    assert log_loss(y, run.oof.values) < 0.74


def test_probabilities_follow_the_latest_base_rate(ads, fit):
    late = (ads.train["posted"] > ads.train["posted"].quantile(0.7)).to_numpy()
    y = np.random.default_rng(0).random(len(late)) < np.where(late, 0.2, 0.7)
    drifting = replace(ads, labels=pl.Series(y).cast(pl.Int8))
    assert fit("stack", drifting).predict(ads.test).values.mean() == pytest.approx(0.2, abs=0.12)


def test_any_switch_may_be_the_only_one(ads, fit):
    small = keeping(ads, np.arange(len(ads.train)) < 120)
    for name in SWITCHES:
        only = {"trees": name == "topics", name: True}
        model = fit("stack", small, **dict.fromkeys(SWITCHES, False) | only)
        values = model.predict(ads.test).values
        assert np.isfinite(values).all()
        assert name in ("trees", "trend") or len(set(values)) > 1, name


def test_finds_the_signal_and_none_in_shuffled_labels(ads, fit):
    early = (ads.train["posted"] < ads.train["posted"].quantile(0.6)).to_numpy()
    for labels, least, most in ((ads.labels, 0.65, 1), (ads.labels.shuffle(0), 0.38, 0.62)):
        model = fit("stack", keeping(replace(ads, labels=labels), early))
        values = model.predict(ads.train.filter(~early)).values
        assert least < roc_auc_score(labels.filter(~early), values) < most


@pytest.mark.parametrize("kind", ["passengers", "products"])
def test_about_as_good_as_lightgbm_on_a_small_table(kind):
    ours, theirs = compare(kind, 600)
    assert ours > theirs - 0.01 > 0.65


def test_real_ads_last_fifth(shared):
    data = load("bikes", shared / "bikes")
    folds = make_folds(data, 4)
    job = Fit(registry.create("binary", "stack"), folds.train_mask(3), folds.valid_mask(3))
    values, y = fit_and_predict(data, job, 1)[0].values, data.labels.to_numpy()[job.valid_mask]
    assert roc_auc_score(y, values) > 0.76
    gaps = [(values - y)[fifth].mean() for fifth in np.array_split(np.argsort(values), 5)]
    assert np.abs(gaps).mean() < 0.04


@pytest.mark.parametrize("name", ["stack", "ad-lightgbm"])
def test_a_column_may_have_the_name_of_a_built_in_feature(fit, name):
    x = np.linspace(-1, 1, 100)
    frame = pl.DataFrame({"price": 1.0, "model year": x, "y": (x > 0).astype(int)})
    roles = Roles("y", numbers=("price", "model year"))
    data = from_frames(Contest("table", "binary", "logloss", roles, "stack"), frame)
    assert roc_auc_score(x > 0, fit(name, data).predict(data.train).values) > 0.95
