"""The product XML, streamed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO, TYPE_CHECKING

import polars as pl

from competition.core.contest import CatalogFormat
from competition.core.parallel import Workers, cores
from competition.readers.archives import Source
from competition.readers.columns import Column, type_columns
from features.catalog import DETAILS_LIMIT, Catalog
from features.libraries import needed
from models.errors import InputError

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

COLUMNS = (
    Column("item", "item"),
    Column("name", "text", empty=True),
    Column("category", "category", empty=True),
    Column("price", "number", empty=True),
    Column("rank", "number", empty=True),
    Column("released", "time", empty=True),
)
SCHEMA = {
    **{column.name: pl.String for column in COLUMNS},
    "file": pl.Categorical,
    "line": pl.Int64,
}
BATCH = 20_000
Details = dict[str, dict[str, str]]


def read_catalog(source: Source, format: CatalogFormat) -> Catalog:
    """One row an item, sorted by id. Of a product's repeats, the first counts."""
    details: Details = {}
    parts, waiting = [pl.DataFrame(schema=SCHEMA)], source.parts(".xml")
    while waiting and len(details) <= DETAILS_LIMIT:
        parts.append(_read_part(format, waiting.pop(0), details=details))
    # Only a large catalog has files left, which are worth starting processes for.
    parts += Workers(cores()).map(_read_part, format, waiting)
    text = pl.concat(parts).unique("item", keep="first", maintain_order=True)
    if text.is_empty():
        raise InputError(
            f"{source.label} holds no <{format.product}> elements. Correct or remove the file."
        )
    typed = type_columns(
        text, COLUMNS, lambda row: f"{text['file'][row]}, line {text['line'][row]}"
    )
    products = typed.drop("file", "line").sort("item")
    if len(details) > DETAILS_LIMIT:
        return Catalog(products)
    fields = [details[item] for item in text["item"].sort()]
    names = dict.fromkeys(name for product in fields for name in product)
    return Catalog(products, pl.DataFrame(fields, dict.fromkeys(names, pl.String)))


def _read_part(
    format: CatalogFormat, part: Source, threads: int = 1, details: Details | None = None
) -> pl.DataFrame:
    """The products' columns as text. Adds their fields to `details`, until that is over full."""
    batches: list[pl.DataFrame] = []
    rows: list[tuple[str | int | None, ...]] = []
    paths = [["{*}" + tag for tag in getattr(format, c.name).split("/")] for c in COLUMNS]
    for file, stream in part.streams(".xml"):
        for product in _products(stream, replace(part, label=file), format.product):
            item, *others = _texts(product, paths)
            if not item:
                raise InputError(
                    f"{file}, line {product.sourceline}: this <{format.product}> has no "
                    f"<{format.item}>. Add one, or remove the product."
                )
            rows.append((item, *others, file, product.sourceline))
            if details is not None and len(details) <= DETAILS_LIMIT and item not in details:
                details[item] = _fields(product)
            if len(rows) == BATCH:
                batches.append(pl.DataFrame(rows, SCHEMA, orient="row"))
                rows = []
    return pl.concat([*batches, pl.DataFrame(rows, SCHEMA, orient="row")])


def _products(stream: IO[bytes], file: Source, tag: str) -> Iterator["Element"]:
    """Each product that is not inside another. It is freed when the next is asked for."""
    with needed("lxml", f"Reading {file.label}"):
        from lxml import etree

    tag = f"{{*}}{tag}"
    # libxml2's own limits hold: 256 levels, 10 MB of text in a node, and bounded entities.
    elements = etree.iterparse(
        stream,
        tag=tag,
        resolve_entities="internal",
        remove_comments=True,
        remove_pis=True,
        remove_blank_text=True,  # the indentation would double the nodes to build
    )
    try:
        with file.reading():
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


def _texts(product: "Element", paths: list[list[str]]) -> Iterator[str | None]:
    """Each column's text. One pass over the children is quicker than a `find` for each path."""
    children: dict[str, list[Element]] = {}
    for child in product.iterchildren([path[0] for path in paths]):
        children.setdefault("{*}" + child.tag.rpartition("}")[2], []).append(child)
    for column, (first, *rest) in zip(COLUMNS, paths, strict=True):
        elements = children.get(first, [])
        for step in rest:
            elements = [child for element in elements for child in element.iterchildren(step)]
        yield _text(elements[-1 if column.name == "category" else 0]) if elements else None


def _text(element: "Element") -> str:
    if not len(element):
        return (element.text or "").strip()
    return " ".join(filter(None, map(str.strip, element.itertext())))


def _fields(product: "Element") -> dict[str, str]:
    fields: dict[str, str] = {}
    for child in product.iterchildren("{*}*"):
        fields.setdefault(child.tag.rpartition("}")[2], _text(child))
    return fields
