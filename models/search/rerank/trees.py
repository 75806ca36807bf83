"""LightGBM with a softmax over each row's candidates, starting from the first stage."""

from collections.abc import Sequence

import numpy as np

from features.arrays import Array
from features.context import Context
from features.search.candidates.pairs import Pairs
from models.boosting import deterministic_params, fit_booster, lightgbm

PARAMS = {
    "num_leaves": 31,
    "min_sum_hessian_in_leaf": 10,
    "lambda_l2": 30,
    "feature_fraction": 0.2,
    "extra_trees": True,
    "max_bin": 63,
    "bin_construct_sample_cnt": 50_000,
    "feature_pre_filter": False,
}
TOTAL_STEP = 24  # the learning rate times the number of trees


class Trees:
    def __init__(self, parts: Sequence[Pairs], count: int, context: Context) -> None:
        y = np.concatenate([part.y for part in parts])
        first = np.concatenate([part.first for part in parts])
        ends = np.cumsum([len(part.row) for part in parts])[:-1]

        def objective(scores: Array, _: object) -> tuple[Array, Array]:
            by_part = zip(parts, np.split(scores.astype(np.float32), ends), strict=True)
            proba = np.concatenate([part.softmax(own) for part, own in by_part])
            return proba - y, np.maximum(proba * (1 - proba), 1e-6)

        rate = min(TOTAL_STEP / count, 0.3)
        params = deterministic_params(context) | PARAMS
        params |= {"objective": objective, "learning_rate": rate}
        values = np.concatenate([part.values for part in parts], dtype=np.float32)
        data = lightgbm().Dataset(values, y, init_score=first.astype(float))
        self.booster = fit_booster(params, data, count)[0]

    def adjust(self, pairs: Pairs) -> Array:
        """What to add to the first stage's log probabilities."""
        # Other slices of rows take the other cores.
        return np.asarray(self.booster.predict(pairs.values, raw_score=True, num_threads=1))
