import numpy as np
import polars as pl
import pytest

from competition.data.infer.contest import infer_contest, infer_tables
from competition.data.sources import Sources
from competition.readers.frames import NamedFrame
from models.errors import InputError

won, size = pl.col("won"), pl.col("size")
WORDS = won.replace_strict({0: "stayed", 1: "left"})
THREE = (pl.col("id") % 3).replace_strict({0: "red", 1: "green", 2: "blue"})
GRADES = pl.col("id") % 5 + 3
THIRDS = dict.fromkeys(["won_blue", "won_green", "won_red"], 1 / 3)
CASES = {
    "probabilities": (won, {"won": 0.5}, None, "binary", "auc"),
    "no sample": (won, None, None, "binary", "auc"),
    "both labels": (won, {"won": won}, None, "binary", "accuracy"),
    "booleans": (won == 1, {"won": False}, None, "binary", "accuracy"),
    "words": (WORDS, {"won": pl.lit("stayed")}, None, "binary", "accuracy"),
    "one and two": (won + 1, {"won": 1}, "accuracy", "binary", "accuracy"),
    "an alias": (won, {"Predicted": 0}, "ROC_AUC", "binary", "auc"),
    "class columns": (THREE, THIRDS, None, "multiclass", "logloss"),
    "one label": (THREE, {"won": pl.lit("red")}, None, "multiclass", "accuracy"),
    "lists": (THREE, {"won": pl.lit("red blue")}, None, "multiclass", "map@2"),
    "lists, and no k": (THREE, {"won": pl.lit("red blue")}, "map", "multiclass", "map@2"),
    "grades by kappa": (GRADES, {"won": 5}, "kappa", "multiclass", "kappa"),
    "grades by rmse": (GRADES, {"won": 5}, "rmse", "regression", "rmse"),
    "grades and their mean": (GRADES, {"won": 5.1}, None, "regression", "rmse"),
    "zeros and ones by mae": (won, {"won": 0}, "mae", "regression", "mae"),
    "counts": (pl.col("id") % 50, {"won": 0}, None, "regression", "rmse"),
    "fractions": (size * 2, None, None, "regression", "rmse"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_metric_or_else_the_sample_decides_the_task(table, write, infer, case):
    target, sample, given, task, metric = CASES[case]
    folder = write(table.with_columns(won=target), sample=sample and {"id": "id", **sample})
    inferred = infer(folder, metric=given)
    assert [inferred.keys[key] for key in ("task", "target", "metric")] == [task, "won", metric]
    assert all(word in inferred.summary for word in (task, "won", metric))


@pytest.mark.parametrize("target", [won, won + 1])
def test_a_sample_of_one_number_leaves_the_metric_open(table, write, target):
    with pytest.raises(InputError, match=r"labels or probabilities.*--metric"):
        infer_contest(write(table.with_columns(won=target), sample={"id": "id", "won": 1}))


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        ("Absence", "Presence"),
        ("<=50K", ">50K"),
        ("unsatisfied", "satisfied"),
        ("lost", "won"),
        ("-1", "1"),
        ("1", "2"),
    ],
)
def test_the_positive_label_is_the_one_that_its_words_suggest(table, write, infer, no, yes):
    labels = pl.when(pl.col("id") % 4 == 0).then(pl.lit(no)).otherwise(pl.lit(yes))
    assert infer(write(table.with_columns(won=labels))).keys["positive"] == yes


@pytest.mark.parametrize(("rate", "positive"), [(0.25, "b"), (0.75, "a")])
def test_other_labels_go_by_the_samples_rate(table, write, infer, rate, positive):
    labels = pl.when(pl.col("id") % 4 == 0).then(pl.lit("b")).otherwise(pl.lit("a"))
    folder = write(table.with_columns(won=labels), sample={"id": "id", "won": rate})
    assert infer(folder).keys["positive"] == positive


def test_one_stray_word_among_zeros_and_ones_is_a_fault_and_no_class(table, write, infer):
    labels = pl.when(pl.col("id") == 0).then(pl.lit("(0/1)")).otherwise(won.cast(pl.String))
    with pytest.raises(InputError, match=r"line 2: won '\(0/1\)' is not a label"):
        infer(write(table.with_columns(won=labels)))


def test_several_targets(table, write, infer):
    folder = write(
        table.with_columns(gap=size.abs()), ["won", "gap"], {"id": "id", "gap": 1, "won": 1}
    )
    assert [infer(folder).keys[key] for key in ("task", "target")] == ["regression", ["gap", "won"]]
    with pytest.raises(InputError, match="another --metric: rmse"):
        infer_contest(folder, metric="auc")


def test_one_hot_targets_are_classes(table, write, infer):
    hot = {name: (pl.col("id") % 3 == at).cast(pl.Int8) for at, name in enumerate("abc")}
    folder = write(
        table.drop("won").with_columns(**hot), list(hot), {"id": "id", **dict.fromkeys(hot, 1 / 3)}
    )
    assert [infer(folder).keys[key] for key in ("task", "target")] == ["multiclass", list(hot)]


@pytest.mark.parametrize(
    "sample", [dict.fromkeys(["blue", "green", "red", "unseen"], 0), {"Guess": pl.lit("red")}]
)
def test_of_several_training_columns_the_sample_shows_the_target(table, write, infer, sample):
    table = table.with_columns(won=THREE, detail=pl.col("id") % 7)
    inferred = infer(write(table, ["won", "detail"], {"id": "id", **sample}))
    assert inferred.keys["target"] == "won"
    assert inferred.notes == ["Left out 'detail': test.csv has no values there."]


@pytest.mark.parametrize("placeholder", [None, "?", 0])
def test_a_test_file_may_carry_an_empty_target(table, write, infer, placeholder):
    folder = write(table, sample={"id": "id", "won": 0.5})
    table[300:].with_columns(won=pl.lit(placeholder)).write_csv(folder / "test.csv")
    assert infer(folder).keys["target"] == "won"


def test_an_unclear_target_is_asked_for(table, write, infer):
    folder = write(table, ["won", "size"])
    with pytest.raises(InputError, match="--target: one of size, won"):
        infer_contest(folder)
    assert infer(folder, target="WON").keys["target"] == "won"


def test_a_search_log(table, write, infer, days):
    log = table.select(
        item=pl.col("id") % 7,
        search=pl.format("thing {}", "id"),
        user=pl.col("id") % 50,
        category="plan",
        search_time=days,
        clicked=days,
    )
    folder = write(log, ["item"])
    (folder / "benchmark.csv").write_text("item\n" + "1 2 3\n" * 100)
    (folder / "shop.xml").write_text("<p><product><sku>1</sku></product></p>")
    assert infer(folder).keys == {
        **{"task": "ranking", "metric": "map@3", "target": "item", "query": "search"},
        **{"group": "user", "category": "category", "time": "clicked", "query_time": "search_time"},
        **{"sample": "benchmark.csv", "catalog": "shop.xml", "split": "time"},
    }


@pytest.mark.parametrize("pandas", [False, True])
def test_frames_give_the_keys_that_their_files_give(table, write, days, pandas):
    table = table.with_columns(born=days.shuffle(seed=0), flag=size > 0, shop_id=np.arange(400) % 9)
    frames = [table[:300], table[300:].drop("won")]
    frames = [frame.to_pandas() if pandas else frame for frame in frames]
    sources = Sources(*(NamedFrame(frame, "rows") for frame in frames))
    assert infer_tables(sources, {"target": "won"}).keys == infer_contest(write(table)).keys
