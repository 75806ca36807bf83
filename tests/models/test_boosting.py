import numpy as np
from sklearn.model_selection import KFold

from models.boosting import fit_booster, lightgbm

PARAMS = {"objective": "l2", "learning_rate": 0.1, "verbosity": -1, "num_threads": 1}
X = np.random.default_rng(0).normal(size=(300, 2))
SPLITS = list(KFold(3).split(X))


def fit(*args, **options):
    return fit_booster(PARAMS, lightgbm().Dataset(X[:, :1], X.sum(axis=1)), *args, **options)


def test_the_refit_has_a_fifth_more_trees_than_the_inner_folds_chose():
    for speedup in (1, 3):
        booster, folds = fit(500, SPLITS, speedup=speedup)
        assert len(folds) == 3
        assert booster.num_trees() == round(1.2 * speedup * folds[0].best_iteration) < 100


def test_max_trees_is_a_limit_with_splits_and_exact_without():
    assert fit(5, SPLITS)[0].num_trees() == 5
    assert fit(120)[0].num_trees() == 120
