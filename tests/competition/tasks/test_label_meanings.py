"""A guess that changes what a file means has evidence, or is asked about."""

import shlex
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from competition import InputError, from_frames, load
from competition.tasks.ordinal import natural_order
from tests.competition.meaning import scored, submit, submitted, write_contest

pytestmark = pytest.mark.usefixtures("one_penalty")


def refused(result, *words):
    return result.code == 2 and all(w in result.err for w in words) and not Path("o.csv").exists()


@pytest.mark.parametrize("labels", [("Retained", "Churned"), ("good", "bad"), ("paid", "unpaid")])
def test_the_positive_label_is_asked_for(podium, labels):
    y = write_contest(labels, 0.5, shares=[0.3, 0.7])
    assert refused(submit(podium, "--metric", "auc"), f"--positive {labels[1]}")
    assert submit(podium, "--positive", labels[1]).code == 0
    assert roc_auc_score(y == labels[1], submitted()) > 0.85


@pytest.mark.parametrize(
    ("labels", "target", "shown"),
    [
        (("Retained", "Churned"), "churn", 0.5),
        (("Retained", "Churned"), "y", 0.69),
        (("not fraud", "fraud"), "y", 0.5),
    ],
)
def test_the_header_the_base_rate_or_a_negation_shows_it(podium, labels, target, shown):
    write_contest(labels, shown, shares=[0.3, 0.7], target=target)
    assert load("c").classes == labels


@pytest.mark.parametrize(
    ("labels", "target"), [(("Show", "No Show"), "no_show"), (("fraud", "legit"), "not_fraud")]
)
def test_a_negated_header_does_not_name_the_plain_label(podium, labels, target):
    write_contest(labels, 0.5, target=target)
    assert refused(submit(podium), "--positive")


def test_it_matters_to_f1_and_not_to_accuracy(podium):
    write_contest(("cat", "dog"), "cat")
    assert refused(submit(podium, "--metric", "f1"), "--positive")
    assert submit(podium, "--metric", "accuracy").code == 0


def test_it_matters_under_accuracy_if_the_host_wants_probabilities(podium):
    write_contest(("cat", "dog"), 0.5)
    assert refused(submit(podium, "--metric", "accuracy"), "--positive")


def test_a_guess_that_init_writes_is_not_trusted_under_another_metric(podium):
    write_contest(("cat", "dog"), "cat", shares=[0.3, 0.7])
    before = load("c", metric="accuracy")
    assert podium("init", "c", "--metric", "accuracy").code == 0
    assert load("c").fingerprint == before.fingerprint
    assert refused(submit(podium, "--metric", "f1"), "--positive")
    assert load("c", metric="f1", positive="dog").classes == ("cat", "dog")


def test_without_test_rows_it_matters_to_f1_and_not_to_auc():
    rows = pd.DataFrame({"x": range(40), "y": ["cat", "dog"] * 20})
    assert set(from_frames(rows, target="y", metric="auc").classes) == {"cat", "dog"}
    with pytest.raises(InputError, match="--positive"):
        from_frames(rows, target="y", metric="f1")


@pytest.mark.parametrize(
    "order",
    [
        "low|medium|high",
        "Very Low Risk|Low Risk|High Risk|Very High Risk",
        "strongly disagree|disagree|neutral|agree|strongly agree",
        "None|Mild|Moderate|Severe",
        "poor|fair|good|very good|excellent",
        "S|M|L|XL",
        "<5|5-10|10-20|100+",
        "0-10|11-20|91-100|More than 100 Days",
        "under $10k|$10k to $50k|$50,001 to $200,000|over $200k",
        "(-inf, -5]|(-5, 0]|(0, 10]|(10, inf]",
        "0|1-2 days|3+ days",
        "level_2|level_9|level_10",
        "1 - poor|2 - so so|10 - fine",
        "-2|-1|0|10",
    ],
)
def test_ordered_names(order):
    assert natural_order(sorted(order.split("|"))) == tuple(order.split("|"))


@pytest.mark.parametrize(
    "names",
    [
        "red|green|blue",
        "2 weeks|1 year|6 months",
        "low|high|unknown",
        "cat 1|dog 2|eel 3",
        "500K|1M|2M",
        "$0-$10k|$10k-$50k|$1M+",
        "0-500|500-1.000|1.000-2.000",
        "1/4|1/2|3/4",
    ],
)
def test_names_without_a_sure_order(names):
    assert natural_order(names.split("|")) is None


@pytest.mark.parametrize("labels", [("low", "medium", "high"), ("pup", "cub", "elder")])
def test_kappa_counts_the_classes_in_their_order(podium, labels):
    y = write_contest(labels, labels[0])
    options = ["--metric", "kappa"]
    if labels[0] == "pup":
        assert refused(submit(podium, *options), "--classes")
        options += ["--classes", ",".join(labels)]
    assert submit(podium, *options).code == 0
    true = cohen_kappa_score(y, submitted(), labels=labels, weights="quadratic")
    assert scored(podium)["score"] == pytest.approx(true) and true > 0.7


def test_an_ordered_categorical_gives_the_order(podium):
    order = ("pup", "cub", "elder")
    write_contest(order, "pup")
    train = pd.read_csv("c/train.csv").astype({"y": pd.CategoricalDtype(order, ordered=True)})
    assert from_frames(train, target="y", metric="kappa").classes == order
    Path("c/train.csv").unlink()
    train.to_parquet("c/train.parquet")
    assert load("c", metric="kappa").classes == order


@pytest.mark.parametrize(
    "labels", ["NA 0 1", "? 1 2 3", "None 0 1", "null no yes", "N/A cat dog", "unknown 0 1"]
)
def test_a_missing_label_is_no_class(podium, labels):
    write_contest(labels.split(), labels.split()[1])
    assert refused(submit(podium, "--metric", "accuracy"), "train.csv, line", "missing label")


@pytest.mark.parametrize("labels", ["NA EU AS AF", "None Mild Severe", "NA EU", "unknown no yes"])
def test_a_class_may_be_spelt_like_a_gap(podium, labels):
    write_contest(labels.split(), labels.split()[1])
    assert set(load("c").classes) == set(labels.split())


@pytest.mark.parametrize(("labels", "metric"), [("No Yes", "auc"), ("a b c", "logloss")])
def test_probabilities_are_not_scored_where_labels_are_written(podium, labels, metric):
    write_contest(labels.split(), labels.split()[0])
    assert refused(podium("cv", "c", "--metric", metric), "holds labels", "--metric")


def test_names_of_several_words_are_not_lists_of_labels(podium):
    write_contest(["flu", "bird flu", "heart attack", "gout"], "flu bird_flu gout")
    assert submit(podium, "--metric", "map@3").code == 0


def test_a_feature_is_not_the_target_for_its_name(podium):
    write_contest(["fine", "worn"], "fine", target="status")
    train = pl.read_csv("c/train.csv")
    for name in ("train", "test"):
        rows = pl.read_csv(f"c/{name}.csv").drop("status", strict=False)
        rows.with_columns((pl.col("id") % 2).alias("class")).write_csv(f"c/{name}.csv")
    assert refused(podium("auto", "c"), "--target")
    train.select("id", "status").write_csv("c/train_labels.csv")
    assert "Target: status" in submit(podium).err
    assert set(pl.read_csv("o.csv")["status"]) == {"fine", "worn"}


@pytest.mark.parametrize("name", ["class", "y"])
def test_without_a_test_file_such_a_name_counts_only_at_either_end(name):
    rows = pd.DataFrame({"x": range(40), name: [0, 1] * 20, "price": [1.5, 2.5, 4.0, 8.5] * 10})
    with pytest.raises(InputError, match="--target"):
        from_frames(rows)
    assert from_frames(rows[["x", "price", name]]).contest.roles.target == name


def test_of_two_columns_that_the_test_rows_lack_class_is_not_taken():
    rows = pd.DataFrame({"x": range(40), "price": [1.5, 2.5, 4.0, 8.5] * 10, "class": [0, 1] * 20})
    with pytest.raises(InputError, match="--target"):
        from_frames(rows, rows[["x"]])


def test_the_advice_on_classes_works_where_a_name_holds_a_comma(podium):
    write_contest(["cat", "dog, large", "eel"], "cat")
    advice = submit(podium, "--metric", "kappa").err.partition("as in ")[2].partition(" (this")[0]
    assert submit(podium, "--metric", "kappa", *shlex.split(advice)).code == 0


def test_a_positive_label_is_refused_for_three_classes(podium):
    write_contest(["cat", "dog", "eel"], "cat")
    assert refused(submit(podium, "--positive", "cat"), "multiclass contest takes no --positive")
