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
    outcome: str | None = None  # what a positive label means, to follow "Chance of"
    caveat: str | None = None  # what it does not mean


XBOX = Contest(
    name="xbox",
    task="ranking",
    metric="map@5",
    roles=Roles(
        target="sku",
        group="user",
        category="category",
        query="query",
        time="click_time",
        query_time="query_time",
    ),
    model="rerank",
    sample="popular_skus.csv",
    catalog=CatalogFormat(),
    kaggle="acm-sf-chapter-hackathon-small",
    references={"contest winner": 0.789, "third place": 0.774, "the report": 0.753},
    demo="competition.demo.xbox:write",
)

BIKES = Contest(
    name="bikes",
    task="binary",
    metric="auc",
    roles=Roles(
        target="sold",
        id="id",
        text=("title", "body"),
        numbers=("price", "images"),
        categories=("region",),
        time="posted",
        group="seller",
    ),
    model="stack",
    split="time",
    optional=frozenset({"price", "images", "posted", "region", "seller"}),
    demo="competition.demo.bikes:write",
    outcome="going within four weeks",
    caveat="Taken down is not the same as sold: an ad may be withdrawn, or posted again.",
)

CONTESTS = {contest.name: contest for contest in (XBOX, BIKES)}
