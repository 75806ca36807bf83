"""What describes a contest. `xbox` and `bikes` are two values of it."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from competition.core.links import Link
from competition.core.metrics import Metric, find_metric
from competition.core.options import Extra, Options
from features.roles import Roles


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


# The keys of contest.toml that name the catalog's elements, and the fields that they set.
CATALOG_KEYS = {f"catalog_{f.name}": f.name for f in fields(CatalogFormat) if f.name != "files"}


@dataclass(frozen=True)
class Contest:
    name: str
    task: str
    metric: str
    roles: Roles
    model: str  # the default one
    split: str = "random"  # the default one; random is used where its column is absent
    given_split: str | None = None  # in its place: the user's own folds, or a --split
    folds: int | None = None  # the default number; None leaves it to the split
    time_parts: tuple[str, ...] = ()  # columns that make up the time, such as year and month
    frequency: str | None = None  # of a forecast's steps; by default it is measured
    horizon: int | None = None  # how many of them are forecast; by default the test rows tell
    id_parts: tuple[str, ...] = ()  # the test columns that the sample's id is made of, in order
    weight: str | None = None  # the column of row weights; "" if the user said that there is none
    k: int = 5
    positive: str | None = None  # the label that counts as 1
    guessed_positive: str | None = None  # the same, but no metric or file may depend on it
    probability: str | None = None  # of a sample's two predicted columns, the one that is no label
    classes: tuple[str, ...] = ()  # in their order, where that is not the usual one
    list_format: str = ""  # how a cell of the target lists the labels a and b
    optional: frozenset[str] = frozenset()  # columns that the files may lack
    train: str = "train.csv"
    labels: str | None = None  # the file of the targets, if they are not in the training file
    test: str = "test.csv"
    sample: str = "sample_submission.csv"
    encoding: str = "utf-8"
    catalog: CatalogFormat | None = None
    tables: tuple[Link, ...] = ()  # its side tables
    cutoff: str | None = None  # the column before which side rows count; by default the time
    log_horizon: str | None = None  # the horizon of a log of users and items, such as "14d"
    value: str | None = None  # the column of a log's ratings or quantities
    extra: "Extra | None" = field(default=None, compare=False)  # rows that only train
    options: Options = field(default_factory=Options, compare=False)  # that the user gave
    kaggle: str | None = None  # the contest's name in Kaggle's addresses

    # A user's contest
    path: Path | None = None  # its contest.toml, if it has one
    data: Path | None = None  # its folder or zip
    keys: tuple[str, ...] = ()  # those that were set, and not left to their defaults
    features: tuple[str, ...] = ()  # each "FILE.py:Name"
    custom_metric: Metric | None = None
    notes: tuple[str, ...] = field(default=(), compare=False)  # from inferring it, if it was

    # A built-in contest names these as "module:function", so that they load only when needed.
    demo: str | None = None  # writes a generated contest into a folder
    study: str | None = None  # runs a report's experiments
    feature_sets: str | None = None  # gives a report's features
    references: str | None = None  # gives the published scores that go with a Dataset
    portfolio: str | None = None  # what `auto` tries, in place of the task's

    def find_metric(self, name: str | None = None) -> Metric:
        """The contest's metric, or another by name."""
        name, own = name or self.metric, self.custom_metric
        metric = own if own and own.name == name else find_metric(name)
        # A factor tuned on a forecast's few windows would carry their luck over to the test rows.
        return metric if self.roles.series is None else replace(metric, tune=None)
