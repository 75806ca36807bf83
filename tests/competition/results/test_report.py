import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from lxml import html

from competition import blend, cv, example
from competition.data.load import load
from competition.results.report.columns import profiles
from competition.runs import kept_features
from competition.runs.store import Store
from competition.tasks import TASKS
from competition.tasks.diagnostics import residuals
from tests.competition.made_runs import STORE, make_data, make_run

pytestmark = pytest.mark.usefixtures("one_penalty")

MARKUP = '</td></svg><script>alert("$x$")</script><img src=x>{{ 7 * 7 }}'


def page_of(podium, contest):
    return html.parse(podium("report", contest, "--json").json["file"]).getroot()


@pytest.mark.parametrize(("contest", "column"), [("xbox", "query"), ("bikes", "title")])
def test_the_page_stands_alone_and_text_stays_text(podium, contest, column):
    make_data("data", contest, 200)
    train = pl.read_csv("data/train.csv", infer_schema=False)
    train.with_columns(pl.lit(MARKUP).alias(column)).write_csv("data/train.csv")
    data = load(contest, "data")
    best, _ = make_run(data, MARKUP, 1), make_run(data, "other", 0.5)
    podium("blend", contest)
    page = page_of(podium, contest)
    assert not page.xpath("//script | //img | //link | //*[@src or @href]")
    sections = {part.find("h2").text: part for part in page.xpath("//section[h2]")}
    assert ("Out-of-fold predictions" in sections) == (contest == "bikes")
    assert {"By fold and by slice", "Columns"} < set(sections)
    assert f"{best.score:.4f}" in sections["Leaderboard"].text_content()
    assert sections["Blend weights"].xpath(".//td/text()")[0].startswith("</td></svg><scr")
    assert MARKUP in page.xpath("//*[@id='misses']//bdi/text()")
    assert str(Path.cwd()) not in page.text_content()


def test_the_data_must_be_that_of_the_runs(podium):
    make_run(make_data("data", "bikes", 100), "a")
    shutil.copytree("data", "moved")
    make_data("data", "bikes", 100, seed=1)
    assert "has moved or changed" in podium("report", "bikes").err
    assert "other data" in podium("report", "bikes", "--data", "data").err
    assert podium("report", "bikes", "--data", "moved").code == 0
    assert "inputs" in podium("report", "bikes", "--data", "moved", "--out", "moved/test.csv").err


def test_misses_name_the_products(podium):
    podium("cv", "xbox", "--model", "popular")
    page, names = page_of(podium, "xbox"), load("xbox").catalog.products
    clicked = page.xpath("//*[@id='misses']//tr/td[2]/bdi/text()")
    assert clicked and set(clicked) <= {f"{name} ({item})" for item, name, *_ in names.rows()}
    assert "generated demo data" in page.text_content()


def test_the_worst_miss_is_the_surest_wrong_row(tmp_path):
    data = make_data(tmp_path, "bikes", 200)
    run = make_run(data, "a", split="time", keep=False)
    worst = abs(run.oof.values - run.rows["label"].to_numpy()).argmax()
    rows, metric = run.rows["row"].to_numpy(), data.contest.find_metric()
    _, shown = TASKS["binary"].diagnostics.worst_rows(
        data, rows, run.rows["label"], run.oof, metric
    )
    assert shown["id"][0] == data.train["id"][run.rows["row"][int(worst)]]


def test_drift_finds_the_columns_that_changed(tmp_path):
    make_data(tmp_path, "bikes", 300)
    test = pl.read_csv(tmp_path / "train.csv", infer_schema=False).drop("sold")
    changed = test.with_columns(pl.col("id") + "t", pl.col("seller") + "t", price=None)
    changed.write_csv(tmp_path / "test.csv")
    found = {column.name: column for column in profiles(load("bikes", tmp_path))}
    price, seller = found["price"], found["seller"]
    assert (price.drift, price.summary(price.test)) == (pytest.approx(1), "100% empty")
    assert "100% of rows new" in seller.summary(seller.test)
    assert found["posted"].drift == found["title"].drift == 0
    assert price.has_drifted and not found["title"].has_drifted


def texts(page, heading, path):
    return [one.text_content() for one in page.xpath(f"//section[h2='{heading}']//{path}")]


def warnings_of(page):
    return " ".join(one.text_content() for one in page.find_class("warning"))


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ("multiclass", "speed: 3 classes"),
        ("multilabel", "Labels: 3 in all"),
        ("regression", "hours: from"),
        ("forecast", "country Spain, carrier"),
        ("recommendation", "by their shares of the interactions"),
    ],
)
def test_before_any_run_the_page_is_a_first_look(podium, task, words):
    example("c", task, rows=600)
    page = page_of(podium, "c")
    assert words in texts(page, "The target", "self::section")[0]
    assert "podium cv" in page.get_element_by_id("summary").text_content()
    assert warnings_of(page) == ""


def test_the_first_look_shows_roles_gaps_links_and_leaks(podium):
    example("c", rows=300, tables=True)
    train, test = pl.read_csv("c/train.csv"), pl.read_csv("c/test.csv")
    paid = pl.col("late") * 5.5 + pl.col("to_x") / 100
    gaps = pl.when(pl.col("id") % 4 > 0).then("to_y")
    train.with_columns(gaps, paid.alias(MARKUP), after=paid).write_csv("c/train.csv")
    test.with_columns((pl.col("to_x") / 100).alias(MARKUP)).write_csv("c/test.csv")
    page = page_of(podium, "c")
    assert not page.xpath("//script | //img")
    assert f"Suspected leak. {MARKUP!r} predicts the target: AUC 1.000" in warnings_of(page)
    late = train["late"].mean()
    assert texts(page, "The target", "td[2]") == [f"{1 - late:.0%}", f"{late:.0%}"]
    role, trained = texts(page, "Columns", "tr[td='to_y']/td")[1:3]
    assert role == "number" and trained.endswith("25% empty")
    assert "Left out 'after'" in " ".join(texts(page, "Columns", "li"))
    assert texts(page, "Side tables", "tr[td='regions']/td[3]") == ["region_id in depots"]


LEAK = """
import pandas as pd
open("ran", "w").close()

def add(rows):
    late = pd.read_csv("c/train.csv")["late"]
    return rows.drop(columns="carrier").assign(peek=late.reindex(rows.index).astype(float))
"""


@pytest.mark.parametrize("kept", [400, 200])
def test_the_top_runs_features_are_shown_and_never_run(podium, monkeypatch, kept):
    monkeypatch.setattr(kept_features, "MAX_CELLS", kept)
    monkeypatch.setattr(kept_features, "MIN_ROWS", 1)
    example("c", rows=300)
    Path("leak.py").write_text(LEAK)
    podium("cv", "c", "--model", "linear", "--folds", 2, "--features", "leak.py:add")
    Path("ran").unlink()
    page = page_of(podium, "c")
    assert not Path("ran").exists()
    assert "Suspected leak. 'peek'" in warnings_of(page)
    assert texts(page, "Feature importance", "td")[:2] == ["peek", "leak.py:add"]
    assert "peek" in page.xpath("//*[@id='misses']//th/text()")
    assert texts(page, "Columns", "tr[2]/td[4]") == ["100% empty"]
    assert "carrier" not in texts(page, "Columns", "td")
    assert ("Only a sample" in page.text_content()) == (kept < 400)
    shutil.rmtree("submissions/runs/features")
    assert "The columns of leak.py:add were not kept" in warnings_of(page_of(podium, "c"))


def test_a_blend_shows_the_features_of_its_members(podium):
    class Mean:
        def fit(self, rows, y):
            self.means = y.groupby(rows["carrier"].to_numpy()).mean()

        def transform(self, rows):
            return rows.assign(usual=rows["carrier"].map(self.means).astype(float))

    def far(rows):
        return rows.assign(far=(rows["to_x"] - rows["from_x"]).abs())

    folder = example("c", "regression", rows=200)
    runs = [cv(load(folder, features=one), "linear", folds=2) for one in (Mean, far)]
    both, store = blend(data := load(folder), runs, method="mean"), Store(Path("submissions/runs"))
    own = kept_features.features_of(both, runs, data, store)
    assert own.made == {"usual": "Mean", "far": "far"}
    assert {"usual", "far", "weight"} < set(own.data.contest.roles.numbers)
    assert own.data.train["usual"].null_count() == 0


def test_many_runs_are_folded_away(podium):
    data = make_data("data", "bikes", 100)
    for number in range(14):
        make_run(data, f"run {number}", number / 10)
    page = page_of(podium, "bikes")
    assert len(page.xpath("//section[h2='Leaderboard']/table/tr[td]")) == 10
    assert texts(page, "Leaderboard", "summary") == ["4 more runs"]


def test_columns_that_contest_toml_leaves_out_are_named(podium):
    example("my data", rows=100)
    pl.read_csv("my data/train.csv").with_columns(after=1).write_csv("my data/train.csv")
    podium("init", "my data")
    text = page_of(podium, "my data").text_content()
    assert "does not name them: 'after'." in text
    assert "podium cv './my data/contest.toml'" in text


@pytest.mark.parametrize(("columns", "shown"), [(4, ["time", "value"]), (2, [])])
def test_a_log_is_described_by_its_own_columns(podium, columns, shown):
    example("c", "recommendation", rows=600)
    kept = ["customer", "article", "bought", "quantity"][:columns]
    pl.read_csv("c/purchases.csv", infer_schema=False).select(kept).write_csv("c/purchases.csv")
    podium("init", "c")
    page = page_of(podium, "c")
    assert sorted(texts(page, "Columns", "td[2]")) == shown
    assert "does not name" not in page.text_content()


def test_runs_may_have_other_slices(podium):
    data = make_data("data", "bikes", 100)
    make_run(data, "a", 2)
    other = make_run(data, "b", 0.5)
    STORE.remove(other.info.id)
    STORE.save(other.with_scores(slices={}))
    page = page_of(podium, "bikes")
    assert texts(page, "By fold and by slice", "tr[td='b']/td")[-2:] == ["", ""]


def test_a_baseline_on_top_is_the_submission(podium):
    data = make_data("data", "bikes", 100)
    best, _ = make_run(data, "baseline", 2), make_run(data, "a", 0.1)
    assert f"--run {best.info.id}" in page_of(podium, "bikes").text_content()


def test_the_first_look_says_what_is_guessed_and_expects_later_years(podium):
    example("c", "forecast")
    for name, year in (("train", 2023), ("test", 2024)):
        rows = pl.read_csv(f"c/{name}.csv")
        rows.with_columns(year=year + pl.int_range(pl.len()) // 999).write_csv(f"c/{name}.csv")
    page = page_of(podium, "c")
    assert "a guess: --metric" in page.text_content()
    assert "year" in texts(page, "Columns", "td") and warnings_of(page) == ""


def test_the_residuals_include_the_worst_row():
    y = np.zeros(5000)
    y[1] = 9
    assert residuals("y", y, np.zeros(5000)).y_range == (-9, 9)


def test_the_next_commands_name_a_chosen_folder_of_runs(podium, tmp_path_factory):
    def commands(*options):
        file = podium("report", "c", *options, "--json").json["file"]
        return html.parse(file).xpath("//*[@id='summary']//li/code/text()")

    example("c", rows=100)
    assert commands()[0] == "podium cv ./c"
    assert commands("--runs", "my runs")[0] == "podium cv ./c --runs './my runs'"
    assert commands("--runs", tmp_path_factory.mktemp("outer"))[0] == "podium cv ./c --runs RUNS"
