"""The portfolio, the default model, importances and sentence embeddings."""

import logging
import sys
from unittest.mock import Mock

import pytest

from features.roles import Roles
from models.errors import InputError
from models.registry import create
from models.tabular import portfolio, sentence_models, text_members, transformer
from models.tabular.importances import importances


def members(made):
    return portfolio.portfolio(made.rows, made.y, made.context)


def test_the_default_suits_the_columns_and_classes():
    assert portfolio.default_model(Roles("y", "id")) == "baseline"
    assert portfolio.default_model(Roles("y", text=("t",)), 3) == "lightgbm"
    assert portfolio.default_model(Roles("y", numbers=("x",)), 200) == "mlp"


@pytest.mark.parametrize(("classes", "first"), [(3, "lightgbm"), (100, "mlp")])
def test_the_members_are_valid_and_distinct(problem, mixed, classes, first):
    listed = members(problem("multiclass", *mixed, classes=classes))
    models = [create("multiclass", name).with_params(params) for name, params in listed]
    assert len(set(map(repr, models))) == len(models) and listed[0] == (first, {})


def test_a_large_table_gets_only_models_that_fit_in_memory(problem, mixed, monkeypatch):
    monkeypatch.setattr(portfolio, "MAX_CELLS", 100)
    assert {name for name, _ in members(problem("binary", *mixed))} == {"lightgbm", "mlp"}
    monkeypatch.setattr(portfolio, "MAX_UNLIKE_CELLS", 100)
    listed = members(problem("binary", *mixed))
    changed = {key for _, params in listed for key in params}
    assert len(listed) >= 5 and not changed & {"subsets", "digits", "shares", "learning_rate"}


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_importances_name_the_contests_columns(problem, mixed, task):
    made = problem(task, *mixed, text=("review",))
    shares = importances(made.rows, made.y, made.context)
    assert sum(shares.values()) == pytest.approx(1)
    assert set(list(shares)[:3]) == {"size", "shop", "review"} and shares.get("noise", 0) < 0.1


def test_without_the_extra_there_is_a_note_or_a_remedy(problem, mixed, monkeypatch, caplog):
    monkeypatch.setattr(sentence_models, "installed", lambda: False)
    monkeypatch.setattr(transformer, "installed", lambda: False)
    monkeypatch.setattr(text_members, "useful_pairs", None)  # no time is spent on them
    made = problem("binary", *mixed, text=("review",))
    with caplog.at_level(logging.INFO, "podium"):
        assert not any("embeddings" in params for _, params in members(made))
    assert ".[text]" in caplog.text
    with pytest.raises(InputError, match=r"\.\[text\]"):
        made.fit("linear", embeddings="any")


@pytest.mark.parametrize(
    ("only", "models"), [("extra-trees", 0), ("lightgbm", 1), ("transformer", 1), (None, 2)]
)
def test_only_the_named_models_need_their_downloads(problem, mixed, monkeypatch, only, models):
    asked = []

    def refuse(model, weights):
        asked.append(model)
        raise OSError

    for module in (sentence_models, transformer):
        monkeypatch.setattr(module, "installed", lambda: True)
    monkeypatch.setitem(sys.modules, "models.tabular.finetuning", Mock(has_gpu=lambda: False))
    monkeypatch.setattr("models.pretrained._from_hub", refuse)
    members(problem("binary", *mixed, text=("review",), only_models=(only,) if only else ()))
    assert len(asked) == models
