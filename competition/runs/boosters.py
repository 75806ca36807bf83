"""A user's XGBoost, LightGBM or CatBoost estimator, with native categories and early stopping."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from competition.runs.booster_libraries import Library, Params
from competition.runs.column_parameters import named_constraints
from competition.tasks.estimators import Estimator
from features.arrays import Array, Splits
from features.context import Context
from features.roles import ROW
from features.tabular.plain import PlainEncoder
from features.tabular.text_columns import Pair
from models.boosting import REFIT_FACTOR
from models.errors import InputError, unknown

PATIENCE = 50
MIN_HELD_OUT = 500  # rows; on fewer, the best number of trees is mostly luck
BLIND_TREES = 100  # where early stopping is asked for, and no rows can be held out


class BoosterFrames:
    """Rows as a pandas frame of categories and unscaled numbers, under their columns' names."""

    def __init__(self, library: Library, params: Params, pairs: tuple[Pair, ...]) -> None:
        self.declared = _column_names(params, library.categories)
        self.texts = _column_names(params, ("text_features",))
        self.constrained = [name for given in named_constraints(params).values() for name in given]
        self.encoder = PlainEncoder(pairs, native=library.reads_categories(params))

    def fit(self, rows: pl.DataFrame, context: Context) -> Self:
        roles = context.roles
        for name in {*self.declared, *self.texts, *self.constrained}.difference(rows.columns):
            raise unknown("column", name, rows.drop(ROW).columns)
        coded = [name for name in self.declared if name not in (*roles.text, *roles.categories)]
        numbers = tuple(name for name in roles.numbers if name not in coded)
        roles = replace(roles, numbers=numbers, categories=(*roles.categories, *coded))
        self.encoder.fit(rows, context=replace(context, roles=roles))
        kept = {*roles.numbers, *roles.dates, roles.time}.intersection(self.encoder.sources)
        for name in self.constrained:  # on a category, LightGBM would abort the process
            if name not in kept.difference(roles.categories) and rows[name].n_unique() > 1:
                raise InputError(
                    f"Only numbers take a monotone constraint, and {name!r} is none, or repeats "
                    "another column. Leave it out, or list it under numbers in contest.toml."
                )
        return self

    def transform(self, rows: pl.DataFrame) -> pd.DataFrame:
        matrix, columns = self.encoder.transform(rows), dict[str, object]()
        for name in self.texts:
            columns[name] = rows[name].cast(pl.String).fill_null("").to_numpy()
        for i, values in enumerate(matrix.T):
            source = self.encoder.sources[i] if i < len(self.encoder.sources) else "feature"
            name = _feature_name(source)
            if i < len(self.encoder.sizes):
                values = pd.Categorical.from_codes(values.astype(int), range(self.encoder.sizes[i]))
            columns[f"{name}#{i}" if name in columns else name] = values
        return pd.DataFrame(columns)


def _feature_name(column: str) -> str:
    """Without the signs that XGBoost or LightGBM refuses."""
    return re.sub(r'[][{}<":,\s]', "_", column)


def _column_names(params: Params, keys: tuple[str, ...]) -> list[str]:
    key = next((key for key in keys if params.get(key) is not None), "")
    given = params.get(key, [])
    names = given.removeprefix("name:").split(",") if isinstance(given, str) else list(given)
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{key} must name its columns, since podium sets their positions.")
    return [] if names == ["auto"] else names


@dataclass(repr=False, eq=False)
class EarlyStopping(BaseEstimator):  # type: ignore[misc]
    """Finds the number of trees on inner folds of `rows`, and then fits all of them."""

    library: Library
    kind: type
    params: Params
    rows: Array  # the ROW of each row that `fit` gets
    context: Context

    def __sklearn_clone__(self) -> Self:
        """A copy for each target or label. They share the context, which is large."""
        return replace(self)

    def fit(self, x: pd.DataFrame, y: Any, sample_weight: Array | None = None) -> Self:
        library, y = self.library, np.asarray(y)
        params, asked = library.without_stopping(self.params)
        params = library.completed(params, x, self.context)
        for key, given in named_constraints(params).items():
            signs = {_feature_name(name): sign for name, sign in given.items()}
            params[key] = library.sequence(signs.get(name, 0) for name in x)
        trees = library.spelling(params, library.trees)
        most = params.get(trees, library.default_trees)
        if asked != 0 and library.can_stop(self.kind, params):
            probes = [
                self._probe(params, asked or PATIENCE, x, y, sample_weight, split)
                for split in self._splits(y)
            ]
            if probes:
                needed = REFIT_FACTOR * np.mean([library.best_trees(probe) for probe in probes])
                params |= {trees: min(most, round(needed))} | library.chosen(probes[0], params)
            elif asked:
                params |= {trees: min(most, BLIND_TREES)}
        self.model_ = self.kind(**params).fit(x, y, sample_weight=sample_weight)
        return self

    def predict(self, x: pd.DataFrame) -> Any:
        return self.model_.predict(x)

    def _probe(
        self,
        params: Params,
        patience: int,
        x: pd.DataFrame,
        y: Array,
        weights: Array | None,
        split: tuple[Array, Array],
    ) -> Estimator:
        train, valid = split
        model = self.kind(**params, early_stopping_rounds=patience)
        fit_weights, held_weights = (None if weights is None else weights[part] for part in split)
        held_out = self.library.held_out(model, x.iloc[valid], y[valid], held_weights)
        return model.fit(x.iloc[train], y[train], sample_weight=fit_weights, **held_out)

    def _splits(self, y: Array) -> Splits:
        """Inner folds, until they hold out enough rows. Every class trains in each."""
        strata = y.astype(int) if isinstance(self, ClassifierMixin) else None
        splits: Splits = []
        for train, valid in self.context.tuning_folds(self.rows, y[:, None].astype(float), strata):
            if strata is not None:
                lacking = np.flatnonzero(~np.isin(strata, strata[train]))
                train, valid = np.union1d(train, lacking), np.setdiff1d(valid, lacking)
            has_enough = sum(len(held) for _, held in splits) >= MIN_HELD_OUT
            if not has_enough and len(valid) and np.ptp(y[train]) and np.ptp(y[valid]):
                splits.append((train, valid))
        return splits


class StoppedRegressor(RegressorMixin, EarlyStopping):  # type: ignore[misc]
    pass


class StoppedClassifier(ClassifierMixin, EarlyStopping):  # type: ignore[misc]
    def predict_proba(self, x: pd.DataFrame) -> Any:
        return self.model_.predict_proba(x)


def with_early_stopping(
    library: Library, estimator: Estimator, rows: pl.DataFrame, context: Context
) -> EarlyStopping:
    stopped = StoppedClassifier if hasattr(estimator, "predict_proba") else StoppedRegressor
    return stopped(library, type(estimator), estimator.get_params(), rows[ROW].to_numpy(), context)
