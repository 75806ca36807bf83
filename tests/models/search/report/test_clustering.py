import numpy as np
import polars as pl
import pytest

from competition.data.load import load
from features.catalog import Catalog
from models.search.report.clustering import cluster_products, eigengap


def catalog(names, **fields):
    products = pl.DataFrame({"item": [str(at) for at in range(len(names))], "name": names})
    return Catalog(products, products.rename({"item": "sku"}).with_columns(**fields))


def test_the_eigengap_finds_planted_clusters():
    random, planted = np.random.default_rng(0), np.arange(45) % 3
    fields = {
        f"measure{at}": pl.Series(10 * (planted == at % 3) + random.normal(size=45)).cast(pl.String)
        for at in range(12)
    }
    found = cluster_products(catalog([f"{at} games" for at in range(45)], **fields))
    assert found.eigenvalues[:3] == pytest.approx(0)
    assert len(set(zip(found.clusters, planted, strict=True))) == len(set(found.clusters)) == 3


def test_the_eigengap_is_within_its_bounds():
    eigenvalues = np.array([0, 0.5, 0.51, 0.7, 0.71, 2])
    assert [eigengap(eigenvalues, most) for most in (2, 4, 5)] == [2, 3, 5]


def test_similar_names_stay_together_whatever_their_fields():
    names = ["Ogre", "Fizz", "Quay", "Mud", "Yak", "Ogre II"]
    found = cluster_products(catalog(names, price=pl.Series(["1", "2", "3", "90", "91", "92"])))
    assert found.clusters[0] == found.clusters[5]
    assert found.clusters[1] == found.clusters[2] != found.clusters[3] == found.clusters[4]


@pytest.mark.parametrize("details", [True, False])
def test_names_alone_where_no_field_helps(details):
    given = catalog(["Fizz", "Ogre", "Ogre 2", "", "", "Yak"])
    found = cluster_products(given if details else Catalog(given.products))
    assert found.clusters[1] == found.clusters[2] == 0
    assert len(set(found.clusters)) == 5


def test_the_command_lists_every_product_by_name(podium):
    names = load("xbox").catalog.products["name"]
    clusters = podium("clusters", "xbox", "--json").json["clusters"]
    assert 1 < len(clusters) < len(names) / 2
    assert sorted(one["name"] for cluster in clusters for one in cluster["products"]) == sorted(
        names
    )
    assert names[0] in podium("clusters", "xbox").out


def test_the_command_needs_a_catalog(podium):
    result = podium("clusters", "bikes")
    assert result.code == 2
    assert "no product catalog" in result.err


@pytest.mark.parametrize(("folder", "count"), [("xbox", 437), ("xbox-catalog-sample", 34)])
def test_real_catalogs(podium, shared, folder, count):
    file = shared / folder / "small_product_data.xml"
    found = podium("clusters", "xbox", "--catalog", file, "--json").json
    assert sum(len(cluster["products"]) for cluster in found["clusters"]) == count
    assert 2 <= len(found["clusters"]) <= count / 2
    assert found["dropped"]["sku"] == "id"
    assert "regularPrice" in found["fields"]
    homes = [c for c in found["clusters"] if "Call of Duty" in str(c["products"])]
    assert len(homes) == 1
