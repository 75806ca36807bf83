"""Loading LightGBM, and training it reproducibly with early stopping."""

from collections.abc import Mapping, Sequence
from math import ceil, inf
from types import ModuleType
from typing import TYPE_CHECKING, cast

import numpy as np

from features.arrays import Array
from features.context import Context
from models.errors import InputError

if TYPE_CHECKING:
    from lightgbm import Booster, Dataset

REFIT_FACTOR = 1.2  # the refit has more rows than any inner fold, so it can take more trees
BLOCK_TREES = 16  # so many stay in the processor's fastest cache


def lightgbm() -> ModuleType:
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        raise InputError(
            "This model needs LightGBM, which cannot load. It needs the OpenMP library: on macOS "
            "run `brew install libomp`, and on Debian or Ubuntu `apt install libgomp1`. "
            f"Or choose a model without trees from `podium models`. ({error})"
        ) from error
    return lightgbm


def deterministic_params(context: Context) -> dict[str, object]:
    """Parameters for quiet training that gives the same trees with any number of threads."""
    return {
        "deterministic": True,
        "force_col_wise": True,
        "seed": context.seed,
        "num_threads": context.threads,
        "verbosity": -1,
    }


def fit_booster(
    params: Mapping[str, object],
    data: "Dataset",
    max_trees: int,
    splits: Sequence[tuple[Array, Array]] = (),
    *,
    patience: int = 30,
    min_delta: float = 0.0,
    speedup: float = 1.0,
    affordable: float = inf,
) -> tuple["Booster", list["Booster"]]:
    """Find the number of trees by early stopping on inner folds, then fit all the rows.

    Args:
        params: LightGBM's parameters, with `learning_rate` if there are `splits`.
        data: The training rows.
        max_trees: The most boosting rounds. With no `splits`, exactly so many are fitted.
        splits: The training and validation indices of each inner fold.
        patience: Stop after so many rounds without a gain in the mean validation loss.
        min_delta: The smallest change that counts as a gain.
        speedup: The inner folds use so many times the learning rate, and so fewer trees.
        affordable: Where the refit would take more trees, it keeps some of that speed-up.

    Returns:
        The booster of all the rows, and that of each inner fold.
    """
    trees, fold_boosters = max_trees, []
    if splits:
        folds = lightgbm().cv(
            {**params, "learning_rate": cast(float, params["learning_rate"]) * speedup},
            data,
            ceil(max_trees / speedup),
            splits,
            callbacks=[lightgbm().early_stopping(patience, verbose=False, min_delta=min_delta)],
            return_cvbooster=True,
        )["cvbooster"]
        needed = REFIT_FACTOR * speedup * folds.best_iteration
        kept = min(speedup, max(1.0, needed / affordable))
        trees = min(max_trees, round(needed / kept))
        params = {**params, "learning_rate": cast(float, params["learning_rate"]) * kept}
        fold_boosters = [booster.free_dataset() for booster in folds.boosters]
    return lightgbm().train(dict(params), data, trees), fold_boosters


def raw_scores(booster: "Booster", matrix: Array, threads: int) -> Array:
    """The sum of the trees' outputs. A few trees at a time are quicker than all for each row."""
    # Each pass copies the rows, which must not cost more than its trees do.
    rounds = ceil(max(BLOCK_TREES, matrix.shape[1] / 2) / booster.num_model_per_iteration())
    end = booster.best_iteration or booster.current_iteration()
    blocks = (
        booster.predict(matrix, at, min(rounds, end - at), raw_score=True, num_threads=threads)
        for at in range(0, max(end, 1), rounds)
    )
    return np.asarray(sum(map(np.asarray, blocks)))
