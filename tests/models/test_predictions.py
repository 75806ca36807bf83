import polars as pl
import pytest

from models import registry
from models.errors import InputError
from models.predictions import Candidates


def candidates(*rows):
    columns = {"items": [list(row) for row in rows], "scores": [list(r.values()) for r in rows]}
    return Candidates.from_frame(pl.DataFrame(columns))


def test_mean_adds_each_items_scores_across_different_names():
    first, second = candidates({"a": 0.6, "b": 0.4}, {"c": 1.0}), candidates({"b": 1.0}, {"a": 0.5})
    frame = Candidates.mean([first, second], [3, 1]).to_frame()
    assert frame["items"].to_list() == [["b", "a"], ["c", "a"]]
    assert frame["scores"].explode().to_list() == pytest.approx([0.55, 0.45, 0.75, 0.125])


def test_concat_keeps_each_rows_items():
    joined = Candidates.concat([candidates({"a": 0.5}), candidates({"b": 0.5, "a": 0.2})])
    assert joined.top(5).to_list() == [["a"], ["b", "a"]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"speling": "no"}, "Did you mean 'spelling'"),
        ({"date": "maybe"}, "true or false"),
        ({"neighbours": "1.5"}, "whole number"),
        ({"neighbours": "0"}, "at least 1"),
        ({"neighbours": "many"}, "a number"),
    ],
)
def test_wrong_parameters_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        registry.create("ranking", "query-nb").with_params(settings)
