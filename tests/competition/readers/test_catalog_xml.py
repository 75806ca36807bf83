from datetime import datetime

import pytest

from competition.core.contest import CatalogFormat
from competition.readers import catalog_xml as products
from competition.readers.archives import Source
from features.catalog import PRODUCT_SCHEMA
from models.errors import InputError

XML = """<products>
<product>
  <related><sku>5</sku><product><sku>6</sku><name>Inner</name></product></related>
  <sku> 007 </sku><name>Poké<!-- x -->mon &amp; co</name><salePrice>19.99</salePrice>
  <categoryPath><category><id>all</id></category><category><id>games</id></category></categoryPath>
  <bestSellingRank/><releaseDate>2010-07-21</releaseDate>
</product>
<product><sku>12</sku></product>
<product><sku>007</sku><name>Again</name></product>
</products>"""
PRODUCTS = [
    ("007", "Pokémon & co", "games", 19.99, None, datetime(2010, 7, 21)),
    ("12", "", None, None, None, None),
]
ONE = "<products><product><sku>1</sku><name>{}</name></product></products>"


@pytest.fixture
def catalog(tmp_path):
    def run(text, encoding="utf-8"):
        (tmp_path / "p.xml").write_text(text, encoding)
        return products.read_catalog(Source.at(tmp_path / "p.xml"), CatalogFormat())

    return run


def test_repeats_and_nested_products_add_no_rows(catalog):
    found = catalog(XML)
    assert found.products.schema == PRODUCT_SCHEMA
    assert found.products.rows() == PRODUCTS
    assert found.details["sku"].to_list() == ["007", "12"]
    assert found.details["salePrice"].to_list() == ["19.99", None]


def test_namespaces_and_declared_encodings(catalog):
    assert (
        catalog(XML.replace("<products>", '<products xmlns="urn:x">')).products.rows() == PRODUCTS
    )
    declared = '<?xml version="1.0" encoding="ISO-8859-1"?>' + XML
    assert catalog(declared, "latin-1").products.rows() == PRODUCTS


def test_a_large_catalog_keeps_no_details(catalog, monkeypatch):
    monkeypatch.setattr(products, "DETAILS_LIMIT", 1)
    monkeypatch.setattr(products, "BATCH", 2)
    found = catalog(XML)
    assert (found.products.rows(), found.details) == (PRODUCTS, None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (XML.replace("&amp;", "&"), "p.xml, line 4: the XML cannot be read"),
        (XML[:-12], "p.xml, line 9: the XML cannot be read"),
        (XML.replace("19.99", "cheap"), "p.xml, line 2: price 'cheap' is not a number"),
        (XML.replace("<sku>12</sku>", ""), "p.xml, line 8: this <product> has no <sku>"),
        ("<items/>", "holds no <product>"),
        ("", "cannot be read"),
        (ONE.format("<a>" * 300 + "</a>" * 300), "(?i)excessive depth"),
    ],
    ids=range(7),
)
def test_faults(catalog, text, expected):
    with pytest.raises(InputError, match=expected):
        catalog(text)


def test_entities_are_not_read_from_files(catalog, tmp_path):
    (tmp_path / "own.txt").write_text("kept out")
    (tmp_path / "own.dtd").write_text('<!ENTITY x "kept out">')
    for doctype in (
        f'[<!ENTITY x SYSTEM "{(tmp_path / "own.txt").as_uri()}">]',
        f'SYSTEM "{(tmp_path / "own.dtd").as_uri()}"',
    ):
        with pytest.raises(InputError, match="Entity 'x' not defined"):
            catalog(f"<!DOCTYPE products {doctype}>" + ONE.format("&x;"))


def test_entities_cannot_multiply(catalog):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    doctype = f'<!DOCTYPE products [<!ENTITY e0 "ha">{entities}]>'
    assert catalog(doctype + ONE.format("&e1;")).products["name"][0] == "ha" * 10
    with pytest.raises(InputError, match="amplification"):
        catalog(doctype + ONE.format("&e9;"))


def test_the_organisers_catalog(shared):
    found = products.read_catalog(Source.at(shared / "xbox-catalog-sample"), CatalogFormat())
    assert len(found.products) == len(found.details) == 34
    assert found.products["name"].str.len_chars().min() > 0
    assert found.products["released"].count() > 30


def test_the_rest_of_a_large_folder_is_read_by_other_processes(tmp_path, monkeypatch, two_cores):
    for number in range(5):
        (tmp_path / f"{number}.xml").write_text(
            f"<p><product><sku>{number % 4}</sku><name>file {number}</name></product></p>"
        )
    monkeypatch.setattr(products, "DETAILS_LIMIT", 1)
    catalog = products.read_catalog(Source.at(tmp_path), CatalogFormat())
    assert catalog.products["name"].to_list() == [f"file {number}" for number in range(4)]
    (tmp_path / "3.xml").write_text("<p><product></p>")
    with pytest.raises(InputError, match=r"3\.xml, line 1"):
        products.read_catalog(Source.at(tmp_path), CatalogFormat())
