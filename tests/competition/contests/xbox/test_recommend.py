import pytest

from competition import load, recommend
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


def test_the_date_moves_the_answer_and_the_model_is_fitted_once(data, monkeypatch):
    early = recommend(data, "", at="2011-08-12")
    monkeypatch.setattr(Rerank, "fit", None)
    late = recommend(data, "", at="2011-10-28")
    assert [product.item for product in early] != [product.item for product in late]
    assert any("trend" in reason for product in late for reason in product.reasons)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["xbox", "q", "--at", "soon"], "--at"),
        (["xbox", "q", "--category", "games"], "Did you mean 'demo-games'"),
        (["bikes", "q"], "podium appraise"),
    ],
)
def test_mistakes(podium, arguments, message):
    result = podium("recommend", *arguments)
    assert result.code == 2 and message in result.err
