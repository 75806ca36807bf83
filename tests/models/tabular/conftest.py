from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest

from features.context import Context
from features.roles import ROW, Roles
from models.registry import create

QUICK = {
    "lightgbm": {"learning_rate": 0.1},
    "extra-trees": {"n_estimators": 25},
    "mlp": {"hidden_size": 24, "epochs": 15, "learning_rate": 0.01},
    "gaussian-process": {"steps": 6},
}


@dataclass
class Problem:
    """Generated rows, of which the last third are held out."""

    rows: pl.DataFrame
    y: pl.Series
    context: Context

    @property
    def cut(self):
        return max(2 * len(self.rows) // 3, 1)

    @property
    def answers(self):
        return self.y[self.cut :].to_numpy()

    def fit(self, name, **params):
        model = create(self.context.task, name).with_params(QUICK.get(name, {}) | params)
        context = replace(self.context, unlabelled=self.rows[self.cut :])
        return model.fit(self.rows[: self.cut], self.y[: self.cut], context)

    def predict(self, name, **params):
        return self.fit(name, **params).predict(self.rows[self.cut :]).values

    def loss(self, name, **params):
        """Log loss or mean squared error on the held-out rows."""
        values, y = self.predict(name, **params), self.answers
        if self.context.task == "regression":
            return np.mean((values - y.reshape(len(y), -1)) ** 2)
        if self.context.task == "multilabel":
            return -np.log(np.where(y, values, 1 - values)).mean()
        proba = np.column_stack([1 - values, values]) if values.ndim == 1 else values
        return -np.log(proba[np.arange(len(y)), y]).mean()

    def gain(self, name, **params):
        """The share of the baseline's loss that the model removes."""
        return 1 - self.loss(name, **params) / self.loss("baseline")


@pytest.fixture
def problem():
    """Makes a Problem from columns, whose types give their roles, and a score or labels."""

    def make(task, columns, score=None, y=None, text=(), roles=None, classes=3, **context):
        rows = pl.DataFrame(columns)
        kinds = Roles(
            "y",
            numbers=tuple(name for name in rows.columns if rows[name].dtype.is_numeric()),
            dates=tuple(name for name in rows.columns if rows[name].dtype.is_temporal()),
            categories=tuple(
                n for n in rows.columns if rows[n].dtype == pl.String and n not in text
            ),
            text=text,
        )
        count = {"binary": 2, "multiclass": classes, "multilabel": 3, "regression": 0}[task]
        if y is None and task == "multilabel":
            y = (score[:, None] > np.quantile(score, [0.3, 0.5, 0.8])).astype(np.int8)
        if y is None:
            y = (
                np.digitize(score, np.quantile(score, np.arange(1, count) / count))
                if count
                else score
            )
        context = {"loss": "log" if count else "squared"} | context
        names = tuple(map(str, range(count)))
        made = Context(replace(kinds, **roles or {}), rows[:0], task=task, classes=names, **context)
        return Problem(rows.with_row_index(ROW), pl.Series(y), made)

    return make


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def mixed(random):
    """Columns of each kind, and a score that depends on all but `noise`."""
    size, shop, mood = (
        random.normal(size=360),
        random.integers(20, size=360),
        random.integers(2, size=360),
    )
    filler = random.choice([f"word{at}" for at in range(40)], (360, 8))
    columns = {
        "size": pl.Series(size).scatter(np.arange(0, 360, 30), None),
        "noise": random.normal(size=360),
        "shop": [f"shop {at}" for at in shop],
        "review": [
            " ".join([*words, ("awful", "lovely")[at]])
            for words, at in zip(filler, mood, strict=True)
        ],
    }
    return columns, size + random.normal(size=20)[shop] + 2 * mood + random.normal(0, 0.2, 360)
