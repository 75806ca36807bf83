from pkgutil import resolve_name

from competition.data.load import load
from competition.runs.model_spec import make_spec
from models import ads


def test_auto_tries_only_models_that_read_no_later_ad():
    """The ad models' contract tests that promise; the table models do not make it."""
    data = load("bikes")
    listed = resolve_name(data.contest.portfolio)(data.train, data.labels, data.context())
    specs = [make_spec(data.contest, name, params) for name, params in listed]
    assert specs[0].name == data.contest.model
    assert {spec.name for spec in specs} <= set(ads.MODELS)
    assert all(spec.model.cost(data.train, data.labels, data.context()) > 0 for spec in specs)
