"""The product XML, streamed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import polars as pl
from lxml import etree

from competition.contest import CatalogFormat
from competition.reading.columns import Column, type_columns
from competition.reading.sources import Source
from models.catalog import DETAILS_LIMIT, Catalog
from models.errors import InputError

COLUMNS = (
    Column("item", "item"),
    Column("name", "text", empty=True),
    Column("category", "category", empty=True),
    Column("price", "number", empty=True),
    Column("rank", "number", empty=True),
    Column("released", "time", empty=True),
)
SCHEMA = {**{column.name: pl.String for column in COLUMNS}, "file": pl.Int32, "line": pl.Int64}
BATCH = 20_000


def read_catalog(source: Source, layout: CatalogFormat) -> Catalog:
    """One row an item, sorted by id. Of a product's repeats, the first counts."""
    files: list[str] = []
    batches: list[pl.DataFrame] = []
    rows: list[tuple[str | int | None, ...]] = []
    details: dict[str, dict[str, str]] | None = {}
    paths = [_any_namespace(getattr(layout, column.name)) for column in COLUMNS]
    for file, stream in source.streams(".xml"):
        files.append(file)
        for product in _products(stream, replace(source, label=file), layout.product):
            item, *others = (
                _find(product, path, last=column.name == "category")
                for column, path in zip(COLUMNS, paths, strict=True)
            )
            if not item:
                raise InputError(
                    f"{file}, line {product.sourceline}: this <{layout.product}> has no "
                    f"<{layout.item}>. Add one, or remove the product."
                )
            rows.append((item, *others, len(files) - 1, product.sourceline))
            if details is not None and item not in details:
                details[item] = _fields(product)
                details = details if len(details) <= DETAILS_LIMIT else None
            if len(rows) == BATCH:
                batches.append(pl.DataFrame(rows, SCHEMA, orient="row"))
                rows = []
    text = pl.concat([*batches, pl.DataFrame(rows, SCHEMA, orient="row")])
    if text.is_empty():
        raise InputError(
            f"{source.label} holds no <{layout.product}> elements. Mend the catalog, or remove it."
        )
    text = text.unique("item", keep="first", maintain_order=True)
    typed = type_columns(
        text, COLUMNS, lambda row: f"{files[text['file'][row]]}, line {text['line'][row]}"
    )
    products = typed.drop("file", "line").sort("item")
    if details is None:
        return Catalog(products)
    fields = [details[item] for item in text["item"].sort()]
    names = dict.fromkeys(name for product in fields for name in product)
    return Catalog(products, pl.DataFrame(fields, dict.fromkeys(names, pl.String)))


def _products(stream: IO[bytes], file: Source, tag: str) -> Iterator[Any]:
    """Each product that is not inside another. It is freed when the next is asked for."""
    tag = _any_namespace(tag)
    # libxml2's own limits hold: 256 levels, 10 MB of text in a node, and bounded entities.
    elements = etree.iterparse(
        stream, tag=tag, resolve_entities="internal", remove_comments=True, remove_pis=True
    )
    try:
        with file.faults():
            for _, element in elements:
                if next(element.iterancestors(tag), None) is None:
                    yield element
                    element.clear()
                    while element.getprevious() is not None:
                        del element.getparent()[0]
    except etree.XMLSyntaxError as error:
        # The exception may hold a later, vaguer error than the log's first.
        first = next(iter(elements.error_log.filter_from_errors()), None)
        line, cause = (first.line, first.message) if first else (error.lineno, error.msg)
        raise InputError(
            f"{file.label}, line {max(line, 1)}: the XML cannot be read: {cause.strip()}. "
            "It must be well formed, in UTF-8 or the encoding that it declares, at most 256 levels "
            "deep, and use no entities from other files."
        ) from error


def _any_namespace(path: str) -> str:
    return "/".join(f"{{*}}{step}" for step in path.split("/"))


def _find(product: Any, path: str, last: bool) -> str | None:
    # iterchildren is several times as fast as findall, which counts over a million products.
    found = [product]
    for step in path.split("/"):
        found = [child for element in found for child in element.iterchildren(step)]
    return _text(found[-1 if last else 0]) if found else None


def _text(element: Any) -> str:
    if not len(element):
        return (element.text or "").strip()
    return " ".join(filter(None, map(str.strip, element.itertext())))


def _fields(product: Any) -> dict[str, str]:
    fields: dict[str, str] = {}
    for child in product.iterchildren("{*}*"):
        fields.setdefault(child.tag.rpartition("}")[2], _text(child))
    return fields
