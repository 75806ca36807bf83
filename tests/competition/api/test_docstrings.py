"""What users import is documented. pytest runs the examples as doctests."""

import inspect
import re

import pytest

import competition
from competition.api.files import ValidFile
from competition.api.results import Report
from competition.contests.xbox.recommend import Recommendation
from competition.results.comparison import Comparison
from competition.runs.export import Submission
from competition.runs.run import Run
from models import registry

PUBLIC = [getattr(competition, name) for name in competition.__all__]
RESULTS = [Comparison, Recommendation, Report, Run, Submission, ValidFile]


@pytest.mark.parametrize("public", [*PUBLIC, *RESULTS])
def test_the_docstring_lists_every_parameter_and_has_an_example(public):
    described, _, example = inspect.getdoc(public).partition("\nExample:\n")
    parameters = re.split(r"\n(?:Args|Attributes):\n", described)[-1]
    listed = re.findall(r"^    \*?(\w+): ", parameters, re.MULTILINE)
    is_error = public is competition.InputError
    assert listed == (["args"] if is_error else list(inspect.signature(public).parameters))
    assert ">>> " in example


@pytest.mark.parametrize(
    ("task", "name"),
    [
        *(("binary", name) for name in ("linear", "lightgbm", "extra-trees", "mlp")),
        *(("binary", name) for name in ("gaussian-process", "stack", "ad-kernel")),
        *(("ranking", name) for name in ("rerank", "embedding", "query-nb")),
    ],
)
def test_a_models_docstring_lists_its_declared_parameters(task, name):
    model = registry.create(task, name)
    described, _, example = inspect.getdoc(type(model)).partition("\nExample:\n")
    assert re.findall(r"^    (\w+): ", described, re.MULTILINE) == list(model.parameters())
    assert ">>> " in example
