import numpy as np
import polars as pl
import pytest
from scipy import sparse

from competition import load
from features.pairs import Pairs
from models import rankers
from models.errors import InputError
from models.rankers import Scaler
from models.registry import MODELS
from models.search.embedding.inputs import Bags
from models.search.embedding.model import Embedding
from models.search.embedding.network import EmbeddingNetwork
from models.search.portfolio import portfolio


def test_the_rankers_gradients_equal_finite_differences():
    random = np.random.default_rng(0)
    row, item = np.repeat(np.arange(4), 3), random.integers(5, size=12)
    pairs = Pairs(row, item, np.tile([0.0, 1, 0], 4), random.random(12), random.random((12, 3)), ())
    shapes = [(3, 4), (4,), (rankers.EMBEDDED + 1, 4), (4,), (3,)]
    weights = [random.normal(size=shape) for shape in shapes]

    def loss(weights):
        proba = pairs.softmax(pairs.first + rankers._forward(weights, pairs.values, item)[1])
        return -pairs.y @ np.log(proba) / rankers.BATCH

    gradients = rankers._gradients(weights, rankers._Batch(pairs), pairs.values)
    for at, gradient in enumerate(gradients):
        step = 1e-6 * random.normal(size=shapes[at])
        moved = [*weights[:at], weights[at] + step, *weights[at + 1 :]]
        assert loss(moved) - loss(weights) == pytest.approx(np.sum(gradient * step), rel=1e-3)


def test_scaled_features_are_finite_and_hardly_correlated():
    shared, own = np.random.default_rng(0).normal(size=(2, 2000))
    values = np.column_stack([shared, shared + own, np.zeros(2000)]).astype(np.float32)
    scaler = Scaler(values)
    assert abs(np.corrcoef(scaler.transform(values)[:, :2].T)[0, 1]) < 0.15  # 0.71 before
    assert np.isfinite(scaler.transform(np.array([[1e30, -1e30, -1]]))).all()


def test_the_portfolio_starts_with_the_cheapest_and_fits_the_log(small_log):
    data = load("xbox", small_log)
    inputs = (data.train, data.labels, data.context())
    members = portfolio(*inputs)
    costs = [MODELS[name].create().with_params(params).cost(*inputs) for name, params in members]
    assert members[:2] == [("query-nb", {}), ("rerank", {})] and 0 < costs[0] == min(costs)
    y = pl.int_range(30_000, eager=True).cast(pl.String)
    assert {name for name, _ in portfolio(y.to_frame(), y, data.context())} == {
        "query-nb",
        "rerank",
    }
    with pytest.raises(InputError, match="Use --model rerank"):
        Embedding().check_size(y.to_frame(), y)


def test_the_embeddings_gradients_equal_finite_differences():
    random, y = np.random.default_rng(0), np.arange(12) % 3
    text, context = (sparse.csr_array(random.random((12, width))) for width in (5, 4))
    bags = Bags(text, context, sparse.csr_array((12, 3)))
    model, mask = EmbeddingNetwork(bags, y, 6, random), np.ones((12, 6))
    names = ["text", "context", "gate", "bias", "items", "item_bias"]
    for name in names:
        setattr(model, name, random.normal(0, 0.2, getattr(model, name).shape))

    def loss():
        return -np.log(model.proba(bags)[np.arange(12), y]).mean()

    for name, gradient in zip(names, model._gradients(bags, y, mask), strict=True):
        weight, before = getattr(model, name), loss()
        step = 1e-7 * random.normal(size=weight.shape)
        setattr(model, name, weight + step)
        assert loss() - before == pytest.approx(np.sum(gradient * step), rel=1e-3)
        setattr(model, name, weight)
