"""Which models to try on a table, and in what order. It imports none of them."""

from collections.abc import Mapping

import polars as pl

from features.context import Context
from features.roles import Roles
from models.params import Member, Value
from models.tabular.size import MANY_CLASSES, Size

MAX_KERNEL_ROWS = 5_000
MAX_CELLS, MAX_UNLIKE_CELLS = 5_000_000, 15_000_000
MANY_ROWS = 50_000
MUCH_TEXT = 300_000  # characters

TREES: Member = ("lightgbm", {})
ENCODED_TREES: Member = (
    "lightgbm",
    {"encode_numbers": True, "formulas": 0, "colsample_bytree": 0.3, "learning_rate": 0.05},
)
# On many rows, long steps with small regularised trees do as well in half of the time.
QUICK_ENCODED_TREES: Member = (
    "lightgbm",
    {
        "encode_numbers": True,
        "formulas": 0,
        "colsample_bytree": 0.3,
        "subsample": 1.0,
        "num_leaves": 31,
        "reg_lambda": 20,
    },
)
LARGE_TREES: Member = (
    "lightgbm",
    {"num_leaves": 96, "min_child_samples": 30, "colsample_bytree": 0.35, "reg_lambda": 10},
)
LINEAR: Member = ("linear", {})
KERNEL: Member = ("gaussian-process", {})
NETWORK: Member = ("mlp", {})
FOREST: Member = ("extra-trees", {"n_estimators": 100})
# Other features add more to a blend than other settings do, so these go before the further ones.
UNLIKE: list[Member] = [
    ("mlp", {"subsets": 80, "shares": True, "pairs": 0, "formulas": 0, "bins": 0}),
    ("lightgbm", {"subsets": 60, "pairs": 0, "formulas": 0, "colsample_bytree": 0.2}),
    ("lightgbm", {"digits": True, "colsample_bytree": 0.3}),
    ("mlp", {"encode_numbers": True, "digits": True}),
]
FURTHER: list[Member] = [
    (
        "lightgbm",
        {
            "extra_trees": True,
            "colsample_bytree": 0.8,
            "min_child_samples": 5,
            "learning_rate": 0.05,
        },
    ),
    ("lightgbm", {"num_leaves": 4, "colsample_bytree": 0.3, "learning_rate": 0.06}),
    LARGE_TREES,
    ("mlp", {"bins": 48, "hidden_size": 256, "dropout": 0.3, "formulas": 0}),
    ("lightgbm", {"shares": True, "colsample_bytree": 0.2}),
]


def default_model(roles: Roles, classes: int = 0) -> str:
    """The quick model that suits a contest's columns, and its number of classes if known."""
    if not (roles.numbers or roles.categories or roles.text or roles.dates or roles.time):
        return "baseline"
    return "mlp" if classes > MANY_CLASSES else "lightgbm"


def portfolio(rows: pl.DataFrame, y: pl.Series, context: Context) -> list[Member]:
    """Models and their parameters, the cheap and promising ones first."""
    from models.tabular import text_members  # slow to import, and every command needs this file

    size = Size.of(rows, context)
    encoded = QUICK_ENCODED_TREES if size.rows > MANY_ROWS else ENCODED_TREES
    members = [TREES, encoded, NETWORK, KERNEL, LINEAR, *UNLIKE, FOREST]
    if size.outputs > MANY_CLASSES:
        members = [NETWORK, LINEAR, FOREST, KERNEL, TREES, *UNLIKE]
    if size.rows > MAX_KERNEL_ROWS:
        members.remove(KERNEL)
    members[1:1] = text_members.with_embeddings([members[0][0], "mlp", "linear"], rows, y, context)
    members += FURTHER
    if size.characters > MUCH_TEXT:  # the other models' text scores are quicker and better
        members.append(members.pop(members.index(LINEAR)))
    if size.rows * size.features > MAX_CELLS:  # the others would need too much memory
        members = [member for member in members if member[0] in ("lightgbm", "mlp")]
        # Fixed short steps would take minutes here. The default grows with the rows.
        members = [(name, _without(params, "learning_rate")) for name, params in members]
    if size.rows * size.features > MAX_UNLIKE_CELLS:  # their columns would take too much memory
        members = [m for m in members if not m[1].keys() & {"subsets", "digits", "shares"}]
    # Early, so that its long fits can finish. Quick models fill the cores that its last one leaves.
    members[3:3] = text_members.transformers(rows, y, context)
    return members


def _without(params: Mapping[str, Value], name: str) -> dict[str, Value]:
    return {key: value for key, value in params.items() if key != name}
