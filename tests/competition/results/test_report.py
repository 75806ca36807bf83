import shutil
from pathlib import Path

import polars as pl
import pytest
from lxml import html

from competition.data.load import load
from competition.results.report.drift import drift
from competition.tasks import TASKS
from tests.competition.made_runs import make_data, make_run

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
    sections = {part.find("h2").text: part for part in page.xpath("//section")}
    assert ("Out-of-fold predictions" in sections) == (contest == "bikes")
    assert {"By fold and by slice", "Drift between train and test"} < set(sections)
    assert f"{best.score:.4f}" in sections["Leaderboard"].text_content()
    assert MARKUP in sections["Blend weights"].xpath(".//td/text()")
    assert MARKUP in page.xpath("//section[last()]//bdi/text()")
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
    clicked = page.xpath("//section[last()]//tr/td[2]/bdi/text()")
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
    found = {column.column: column for column in drift(load("bikes", tmp_path))}
    assert (found["price"].distance, found["price"].test) == (pytest.approx(1), "100% empty")
    assert "100% of rows new" in found["seller"].test
    assert found["posted"].distance == found["title (letters)"].distance == 0
