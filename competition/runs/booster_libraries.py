"""What XGBoost, LightGBM and CatBoost each call things. None is imported before a user's is."""

import inspect
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from competition.tasks.estimators import Estimator
from features.arrays import Array
from features.context import Context
from models.params import Range, Space

if TYPE_CHECKING:
    import pandas as pd

Params = dict[str, Any]
Names = tuple[str, ...]  # of one parameter: the usual one, and its synonyms
RATE, SHARE, PENALTY = Range(0.02, 0.3, log=True), Range(0.3, 1.0), Range(0.1, 50.0, log=True)


class Library(ABC):
    trees: Names = ("n_estimators",)
    default_trees = 100
    patience: Names = ("early_stopping_rounds",)
    categories: Names = ()  # the parameter that lists them
    sequence: type = list  # in which it takes a value for each column
    ranges: ClassVar[dict[Names, Range]]

    @abstractmethod
    def completed(self, params: Params, x: "pd.DataFrame", context: Context) -> Params:
        """The parameters for a quiet, seeded fit on this frame. The user's own choices stand."""

    @abstractmethod
    def held_out(
        self, model: Estimator, x: "pd.DataFrame", y: Array, weights: Array | None
    ) -> Params:
        """The keywords by which `fit` takes validation rows."""

    @abstractmethod
    def best_trees(self, stopped: Estimator) -> int: ...

    def chosen(self, stopped: Estimator, params: Params) -> Params:
        """What else the library chose for that fit, on which its number of trees depends."""
        return {}

    def can_stop(self, kind: type, params: Params) -> bool:
        return True

    def reads_categories(self, params: Params) -> bool:
        return True

    def without_stopping(self, params: Params) -> tuple[Params, int | None]:
        """The parameters that are set, less those of early stopping, and the patience if any."""
        others = {key: value for key, value in params.items() if value is not None}
        patience = others.get(self.spelling(others, self.patience))
        return {k: v for k, v in others.items() if k not in self.patience}, patience

    def space(self, params: Params) -> Space:
        return {self.spelling(params, names): limits for names, limits in self.ranges.items()}

    @staticmethod
    def spelling(params: Params, names: Names) -> str:
        """A synonym that the user has set overrides the usual name, or clashes with it."""
        return next((name for name in reversed(names) if name in params), names[0])

    @staticmethod
    def _unless_set(params: Params, defaults: dict[Names, object]) -> Params:
        return params | {k[0]: v for k, v in defaults.items() if params.keys().isdisjoint(k)}


class XGBoost(Library):
    sequence = tuple
    ranges: ClassVar = {
        ("learning_rate", "eta"): RATE,
        ("max_depth",): Range(2, 10),
        ("min_child_weight",): Range(0.5, 50.0, log=True),
        ("subsample",): Range(0.5, 1.0),
        ("colsample_bytree",): SHARE,
        ("reg_lambda", "lambda"): PENALTY,
    }

    def completed(self, params: Params, x: "pd.DataFrame", context: Context) -> Params:
        params = self._unless_set(params, {("n_jobs", "nthread"): context.threads})
        return params | {"enable_categorical": self.reads_categories(params)}

    def held_out(
        self, model: Estimator, x: "pd.DataFrame", y: Array, weights: Array | None
    ) -> Params:
        return {"eval_set": [(x, y)], "sample_weight_eval_set": [weights], "verbose": False}

    def best_trees(self, stopped: Estimator) -> int:
        return int(stopped.best_iteration) + 1

    def can_stop(self, kind: type, params: Params) -> bool:
        is_forest = any(base.__name__.startswith("XGBRF") for base in kind.__mro__)
        return not is_forest and params.get("booster") != "gblinear"

    def reads_categories(self, params: Params) -> bool:
        return params.get("booster") != "gblinear" and params.get("tree_method") != "exact"

    def without_stopping(self, params: Params) -> tuple[Params, int | None]:
        others, patience = super().without_stopping(params)
        callbacks = others.get("callbacks", ())
        stops = [each for each in callbacks if type(each).__name__ == "EarlyStopping"]
        others["callbacks"] = [each for each in callbacks if each not in stops] or None
        return others, stops[0].rounds if stops else patience


class LightGBM(Library):
    trees = (
        *("n_estimators", "max_iter", "n_iter", "nrounds", "num_round", "num_rounds", "num_tree"),
        *("num_trees", "num_boost_round", "num_iteration", "num_iterations"),
    )
    patience = "early_stopping_rounds", "early_stopping", "n_iter_no_change", "early_stopping_round"
    categories = ("categorical_feature", "cat_feature", "categorical_column")
    ranges: ClassVar = {
        ("learning_rate", "eta"): RATE,
        ("num_leaves",): Range(4, 128, log=True),
        ("min_child_samples", "min_data_in_leaf"): Range(3, 100, log=True),
        ("colsample_bytree", "feature_fraction"): SHARE,
        ("reg_lambda", "lambda_l2"): PENALTY,
    }

    def completed(self, params: Params, x: "pd.DataFrame", context: Context) -> Params:
        defaults: dict[Names, object] = {
            ("n_jobs", "num_threads"): context.threads,
            ("verbose", "verbosity"): -1,
            ("deterministic",): True,
            # Its own 100 would keep it from splitting any category of a small table.
            ("min_data_per_group",): min(100, len(x) // 50 + 1),
            ("force_col_wise", "force_row_wise"): True,
        }
        params = {key: value for key, value in params.items() if key not in self.categories}
        return self._unless_set(params, defaults)

    def held_out(
        self, model: Estimator, x: "pd.DataFrame", y: Array, weights: Array | None
    ) -> Params:
        is_new = "eval_X" in inspect.signature(model.fit).parameters  # from 4.7 on
        rows = {"eval_X": x, "eval_y": y} if is_new else {"eval_set": [(x, y)]}
        return {**rows, "eval_sample_weight": [weights]}

    def best_trees(self, stopped: Estimator) -> int:
        return int(stopped.best_iteration_ or stopped.n_estimators_)

    def can_stop(self, kind: type, params: Params) -> bool:
        method = params.get("boosting", params.get("boosting_type"))
        has_metric = "metric" in params or not callable(params.get("objective"))
        return method not in ("dart", "rf") and has_metric


class CatBoost(Library):
    trees = ("iterations", "n_estimators", "num_boost_round", "num_trees")
    default_trees = 1000
    patience = ("early_stopping_rounds", "od_wait")
    categories = ("cat_features",)
    ranges: ClassVar = {
        ("learning_rate", "eta"): RATE,
        ("depth", "max_depth"): Range(3, 8),
        ("l2_leaf_reg", "reg_lambda"): Range(1.0, 30.0, log=True),
        ("random_strength",): Range(0.1, 10.0, log=True),
        ("one_hot_max_size",): Range(2, 32, log=True),
    }

    def completed(self, params: Params, x: "pd.DataFrame", context: Context) -> Params:
        defaults: dict[Names, object] = {
            ("thread_count",): context.threads,
            ("random_seed", "random_state"): context.seed,
            ("verbose", "silent", "logging_level"): False,
            ("allow_writing_files", "train_dir"): False,
        }
        categories = list(x.select_dtypes("category"))
        return self._unless_set(params, defaults) | {"cat_features": categories}

    def held_out(
        self, model: Estimator, x: "pd.DataFrame", y: Array, weights: Array | None
    ) -> Params:
        from catboost import Pool

        columns = {key: model.get_param(key) for key in ("cat_features", "text_features")}
        return {"eval_set": Pool(x, y, weight=weights, **columns)}

    def best_trees(self, stopped: Estimator) -> int:
        return int(stopped.get_best_iteration()) + 1

    def chosen(self, stopped: Estimator, params: Params) -> Params:
        """CatBoost would pick another learning rate for fewer trees."""
        return {self.spelling(params, ("learning_rate", "eta")): stopped.learning_rate_}

    def without_stopping(self, params: Params) -> tuple[Params, int | None]:
        others, patience = super().without_stopping(params)
        detector = ("use_best_model", "od_type", "od_pval")
        return {key: value for key, value in others.items() if key not in detector}, patience


LIBRARIES = {"xgboost": XGBoost(), "lightgbm": LightGBM(), "catboost": CatBoost()}


def booster_library(estimator: Estimator) -> Library | None:
    """That of a classifier or regressor whose `fit` is the library's own."""
    package = (getattr(estimator.fit, "__module__", None) or "").partition(".")[0]
    is_plain = getattr(estimator.fit, "__qualname__", "") != "CatBoost.fit"  # it takes one dict
    return LIBRARIES.get(package) if is_plain else None
