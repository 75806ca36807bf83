"""LightGBM with a softmax over each row's candidates, starting from the first stage."""

from typing import Any

import numpy as np

from models.base import Context
from models.boosting import deterministic_params, lightgbm
from models.predictions import Array
from models.search.rerank.pairs import Pairs

PARAMS = {
    "num_leaves": 31,
    "min_sum_hessian_in_leaf": 10,
    "lambda_l2": 30,
    "feature_fraction": 0.25,
    "max_bin": 63,
    "bin_construct_sample_cnt": 50_000,
    "feature_pre_filter": False,
    # The networks and the other slices of rows take the other cores.
    "num_threads": 1,
}
TOTAL_STEP = 11  # the learning rate times the number of trees


class Trees:
    def __init__(self, pairs: Pairs, clicked: Array, count: int, context: Context) -> None:
        def objective(scores: Array, _: Any) -> tuple[Array, Array]:
            proba = pairs.softmax(scores.astype(np.float32))
            return proba - clicked, np.maximum(proba * (1 - proba), 1e-6)

        rate = min(TOTAL_STEP / count, 0.2)
        params = (
            deterministic_params(context) | PARAMS | {"objective": objective, "learning_rate": rate}
        )
        data = lightgbm().Dataset(pairs.values, clicked, init_score=pairs.first.astype(float))
        self.booster = lightgbm().train(params, data, count)

    def adjust(self, pairs: Pairs) -> Array:
        """What to add to the first stage's log probabilities."""
        return np.asarray(self.booster.predict(pairs.values, raw_score=True, num_threads=1))
