"""LightGBM with its defaults, or AutoGluon, on one contest. It imports nothing of podium.

Usage: python rivals.py lightgbm|autogluon FOLDER ABOUT_JSON SECONDS OUT
"""

import json
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

AUTOGLUON_METRICS = {"auc": "roc_auc", "logloss": "log_loss", "map@3": "log_loss"}
AUTOGLUON_METRICS |= {"kappa": "quadratic_kappa", "rmsle": "rmse"}


def lightgbm(train: Any, y: Any, test: Any, about: Any, seconds: float) -> tuple[Any, Any]:
    """The predicted labels or values, and the classes' probabilities if there are classes."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    both = pd.concat([train, test])
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    both.columns, rows = range(both.shape[1]), len(train)
    if about["task"] == "regression":
        return LGBMRegressor(verbosity=-1).fit(both[:rows], y).predict(both[rows:]), None
    model = LGBMClassifier(verbosity=-1).fit(both[:rows], y)
    probabilities = pd.DataFrame(model.predict_proba(both[rows:]), columns=model.classes_)
    return model.predict(both[rows:]), probabilities


def autogluon(train: Any, y: Any, test: Any, about: Any, seconds: float) -> tuple[Any, Any]:
    metric = AUTOGLUON_METRICS.get(about["metric"], about["metric"])
    with tempfile.TemporaryDirectory() as folder:
        model = import_module("autogluon.tabular").TabularPredictor(
            y.name, about["task"], metric, path=folder, verbosity=0
        )
        model.fit(
            train.join(y),
            presets="best_quality_v150",
            time_limit=seconds,
            num_bag_folds=5,
            dynamic_stacking=False,
        )
        probabilities = None if about["task"] == "regression" else model.predict_proba(test)
        return model.predict(test).to_numpy(), probabilities


def main(name: str, folder: str, about_json: str, seconds: str, out: str) -> None:
    about, rival = json.loads(about_json), {"lightgbm": lightgbm, "autogluon": autogluon}[name]
    train, test = (pd.read_csv(Path(folder, file)) for file in ("train.csv", "test.csv"))
    sample = pd.read_csv(Path(folder, about["sample"]), dtype=str)
    features, metric = [column for column in test if column != about["id"]], about["metric"]
    for at, target in enumerate(about["targets"], 1):
        y, share = train[target], float(seconds) / len(about["targets"])
        predicted, probabilities = rival(
            train[features], np.log1p(y) if metric == "rmsle" else y, test[features], about, share
        )
        if metric == "rmsle":
            predicted = np.maximum(np.expm1(predicted), 0)
        elif metric == "auc":
            predicted = probabilities.iloc[:, -1]
        elif metric == "map@3":
            predicted = probabilities.apply(lambda row: " ".join(row.nlargest(3).index), axis=1)
        if metric == "logloss":
            for column in sample.columns[1:]:
                sample[column] = probabilities[column.removeprefix(f"{target}_")]
        else:
            sample[sample.columns[at]] = predicted
    sample.to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
