from datetime import date

import polars as pl
import pytest

from competition import from_frames, load, recommend
from models.search.rerank.model import Rerank


@pytest.fixture(scope="module")
def data():
    return load("xbox")


@pytest.fixture(scope="module")
def title(data):
    """The commonest query that is a product's title, with that product."""
    for query in (
        data.train["query"].value_counts().sort("count", "query", descending=True)["query"]
    ):
        for item, name in data.catalog.products.select("item", "name").iter_rows():
            if name.lower() == f"{query} - xbox 360" and query[-1].isdigit():
                return query, item


def test_five_named_products_with_reasons(podium, title):
    query, item = title
    found = podium("recommend", "xbox", query[:2] + "é" + query[2:], "--json").json
    assert len({product["item"] for product in found}) == 5
    assert found[0]["item"] == item and found[0]["name"].lower().startswith(query)
    assert found[0]["reasons"][0] == f'corrected spelling to "{query}"'
    assert 0.5 < sum(product["probability"] for product in found) <= 1
    assert all(product["reasons"] for product in found)


def test_a_trend_is_a_reason_and_the_model_is_fitted_once(data, monkeypatch):
    recommend(data, "")
    monkeypatch.setattr(Rerank, "fit", None)
    late = recommend(data, "", at="2012-01-01")
    assert any("trend" in reason for product in late for reason in product.reasons)


def test_later_clicks_change_nothing_in_the_past():
    days = pl.date_range(date(2020, 1, 1), date(2020, 4, 9), eager=True)
    log = pl.DataFrame({"query": ["halo", "forza"] * 50, "sku": ["101", "202"] * 50, "time": days})
    sequel = log.with_columns(sku=pl.when(pl.col("time") < days[30]).then("sku").otherwise(303))
    logs = [from_frames(rows, target="sku", metric="map@5") for rows in (log, sequel)]
    first, second = (recommend(data, "halo", at="2020-01-31") for data in logs)
    assert first == second and first[0].item == "101"
    assert recommend(logs[1], "halo")[0].item == "303"


def test_a_users_features_get_a_model_of_their_own(small_log):
    def unreadable(rows):
        return rows.assign(query="?")

    plain = load("xbox", small_log, runs=None)
    query = plain.train["query"].mode().sort()[0]
    best = recommend(plain, query)[0]
    changed = load("xbox", small_log, features=unreadable, runs=None)
    assert changed.fingerprint == plain.fingerprint
    assert recommend(changed, query)[0] != best


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["xbox", "q", "--at", "soon"], "--at"),
        (["xbox", "q", "--category", "games"], "Did you mean 'demo-games'"),
        (["xbox", "q", "--at", "2001-01-01"], "The log starts"),
        (["bikes", "q"], "podium appraise"),
    ],
)
def test_mistakes(podium, arguments, message):
    result = podium("recommend", *arguments)
    assert result.code == 2 and message in result.err
