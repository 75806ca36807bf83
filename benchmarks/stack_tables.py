"""`stack` against a tuned LightGBM on generated tables: python -m benchmarks.stack_tables"""

import lightgbm
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from competition.core.contest import Contest
from competition.data.load import from_frames
from features.arrays import Array
from features.roles import Roles
from models import registry

KINDS = ("passengers", "products", "xor", "additive")
NUMBERS, CATEGORIES = tuple(f"x{n}" for n in range(8)), ("c0", "c1", "c2")
ROLES = Roles("y", text=("note",), numbers=NUMBERS, categories=CATEGORIES)
SCORED = 4000


def generate(kind: str, rows: int, seed: int) -> pd.DataFrame:
    """Eight numbers, of which one has gaps; three categories; and a note that is mostly empty."""
    random = np.random.default_rng(seed)
    x, c = random.normal(size=(rows, 8)).T, random.integers(0, [2, 3, 12], (rows, 3)).T
    level = random.normal(size=12)[c[2]]
    log_odds = {
        "passengers": c[0] * np.where(c[1] == 2, 1.3, 2.5) - c[1] + 1.8 * (x[0] < -1.2) - 0.6,
        "products": 1.5 * x[0] * x[1] + (2.4 * c[0] - 1.2) * x[2] + np.sin(2 * x[3]) + 0.7 * level,
        "xor": 2 * np.sign(x[0] * x[1]) + 0.5 * x[2],
        "additive": x[0] - 0.8 * x[1] + 0.6 * x[2] + 0.4 * x[3] + level - 2.5,
    }[kind]
    x[0, random.random(rows) < 0.1] = np.nan
    return pd.DataFrame(
        dict(zip(NUMBERS, x, strict=True))
        | {name: pd.Categorical(codes) for name, codes in zip(CATEGORIES, c, strict=True)}
        | {"note": random.choice(["", "call back", "see file"], rows, p=[0.95, 0.03, 0.02])}
        | {"y": random.binomial(1, expit(log_odds))}
    )


def tuned_lightgbm(train: pd.DataFrame, test: pd.DataFrame) -> Array:
    """The number of leaves and of trees are chosen by 5-fold cross-validation."""
    columns, results = [*NUMBERS, *CATEGORIES], []
    for leaves in (4, 12, 31):
        settings = {"objective": "binary", "learning_rate": 0.04, "num_leaves": leaves}
        settings |= {"min_data_in_leaf": 15, "min_data_per_group": 10, "feature_fraction": 0.9}
        settings |= {"bagging_fraction": 0.8, "bagging_freq": 1, "verbosity": -1, "num_threads": 1}
        rows = lightgbm.Dataset(train[columns], train["y"])
        stop = lightgbm.early_stopping(40, verbose=False)
        result = lightgbm.cv(settings, rows, 1500, callbacks=[stop])
        losses = np.asarray(result["valid binary_logloss-mean"])
        results.append((losses[-1], len(losses), settings))
    _, trees, settings = min(results, key=lambda one: one[0])
    booster = lightgbm.train(settings, lightgbm.Dataset(train[columns], train["y"]), trees)
    return np.asarray(booster.predict(test[columns]))


def compare(kind: str, rows: int, seed: int = 1) -> tuple[float, float]:
    """The AUC of `stack` and of LightGBM on fresh rows."""
    table = generate(kind, rows + SCORED, seed)
    train, test = table[:rows], table[rows:]
    data = from_frames(Contest("table", "binary", "auc", ROLES, "stack"), train, test)
    model = registry.create("binary", "stack").fit(data.train, data.labels, data.context())
    ours = model.predict(data.test_rows()).to_frame()["probability"]
    return roc_auc_score(test["y"], ours), roc_auc_score(test["y"], tuned_lightgbm(train, test))


if __name__ == "__main__":
    for kind in KINDS:
        for rows in (600, 3000):
            print(f"{kind}, {rows} rows: stack %.3f, LightGBM %.3f" % compare(kind, rows))
