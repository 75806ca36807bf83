from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from competition.data.load import from_frames
from models import registry
from models.errors import InputError


def titled(titles, labels, asked):
    def frame(texts):
        return pl.DataFrame({"id": range(len(texts)), "title": texts, "body": ""})

    return from_frames("bikes", frame(titles).with_columns(sold=pl.Series(labels)), frame(asked))


def test_naive_bayes_by_hand(fit):
    data = titled(["red red bike", "blue bike", "blue"], [1, 0, 0], ["red bikes unheard"])
    sold, unsold = 1 / 3 * 3 / 6 * 2 / 6, 2 / 3 * 1 / 6 * 2 / 6
    assert fit("nb-title", data).predict(data.test).values == pytest.approx(sold / (sold + unsold))


def test_the_seed_decides_the_guess(ads, fit):
    first, second = (fit("random", ads, seed).predict(ads.test).values for seed in (0, 1))
    assert (first != second).all()


@pytest.mark.parametrize(
    "settings", [{"kernel": "gaussian"}, {"kernel": "poly"}, {"kernel": "poly", "degree": 3}]
)
def test_kernels_learn_what_a_line_cannot(fit, settings):
    pairs = ["red bike", "blue frame", "red frame", "blue bike"]
    data = titled(pairs * 15, [1, 1, 0, 0] * 15, pairs)
    assert fit("svm-title", data, **settings).predict(data.test).values.round().tolist() == [
        1,
        1,
        0,
        0,
    ]


def test_the_l1_penalty_drops_terms(ads, fit):
    dense, thin = (fit("svm-body", ads, C=0.05, penalty=p).fitted.estimator for p in ("l2", "l1"))
    assert np.count_nonzero(thin.coef_) < np.count_nonzero(dense.coef_) / 2


def test_pruning_keeps_the_telling_term(fit):
    random = np.random.default_rng(0)
    noise = ["".join(random.choice(list("bcdfghklmn"), 5)) for _ in range(600)]
    labels = random.integers(2, size=300)
    y_pred = labels ^ (random.random(300) < 0.15)
    titles = [" ".join([["rust", "mint"][s], *random.choice(noise, 6)]) for s in y_pred]
    data = titled(titles, labels, ["mint", "rust"])
    assert fit("svm-title-ig", data).n_terms < fit("svm-title", data).n_terms
    model = fit("svr-title-ig", data, terms=2)
    assert list(model.vectors.get_feature_names_out()[model.fitted.columns]) == ["mint", "rust"]


def test_margins_are_calibrated_on_rows_not_fitted(ads, fit):
    own = (
        pl.int_range(pl.len())
        .cast(pl.String)
        .str.replace_many(list("0123456789"), list("bcdfghklmn"))
    )
    data = replace(ads, train=ads.train.with_columns(title="q" + own), labels=ads.labels.shuffle(0))
    model = fit("svm-title", data)
    # Every title is a word of its own: the SVM learns them by heart and knows nothing else.
    assert model.predict(ads.test).values == pytest.approx(data.labels.mean(), abs=0.08)


def test_what_a_kernel_cannot_do_is_refused():
    svm, rows = registry.create("binary", "svm-title"), pl.DataFrame({"a": range(20_000)})
    svm.check_size(rows, rows["a"])
    with pytest.raises(InputError, match="kernel=linear"):
        svm.with_params({"kernel": "rbf"}).check_size(rows, rows["a"])
    with pytest.raises(InputError, match="penalty=l1 needs"):
        svm.with_params({"kernel": "rbf", "penalty": "l1"})
