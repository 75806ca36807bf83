"""What a ranking model may know about the items."""

from dataclasses import dataclass

import polars as pl

PRODUCT_SCHEMA = pl.Schema(
    {
        "item": pl.String(),
        "name": pl.String(),
        "category": pl.String(),
        "price": pl.Float64(),
        "rank": pl.Float64(),
        "released": pl.Datetime("us"),
    }
)
DETAILS_LIMIT = 20_000


@dataclass(frozen=True)
class Catalog:
    # One row an item, in PRODUCT_SCHEMA. `name` is "" when unknown, and the rest are null.
    products: pl.DataFrame
    # The same rows with every top-level field as text, under the file's own names.
    # None above DETAILS_LIMIT products, where it would not fit in memory.
    details: pl.DataFrame | None = None
