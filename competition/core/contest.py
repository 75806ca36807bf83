"""What describes a contest. `xbox` and `bikes` are two values of it."""

from dataclasses import dataclass, field
from typing import Literal

from models.roles import Roles


@dataclass(frozen=True)
class CatalogFormat:
    """Where the product XML is, and which of a product's elements hold what."""

    # Files, or folders of XML files. The first that exists is read.
    files: tuple[str, ...] = ("small_product_data.xml", "product_data")
    product: str = "product"
    item: str = "sku"
    name: str = "name"
    category: str = "categoryPath/category/id"  # the last match is the narrowest category
    price: str = "salePrice"
    rank: str = "bestSellingRank"
    released: str = "releaseDate"


@dataclass(frozen=True)
class Contest:
    name: str
    task: Literal["ranking", "binary"]
    metric: str
    roles: Roles
    model: str  # the default one
    split: str = "random"  # the default one; random is used where its column is absent
    k: int = 5
    optional: frozenset[str] = frozenset()  # columns that the files may lack
    train: str = "train.csv"
    test: str = "test.csv"
    sample: str = "sample_submission.csv"
    catalog: CatalogFormat | None = None
    kaggle: str | None = None  # the contest's name in Kaggle's addresses
    references: dict[str, float] = field(default_factory=dict)  # published, on other rows
    demo: str | None = None  # "module:function" that writes a generated contest into a folder
    study: str | None = None  # "module:function" that runs a report's experiments
    feature_sets: str | None = None  # "module:function" that gives a report's features
