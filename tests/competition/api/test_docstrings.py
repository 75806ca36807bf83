"""What users import is documented. pytest runs the examples as doctests."""

import inspect
import re

import pytest

import competition
from competition.api.files import ValidFile
from competition.api.results import Report
from competition.runs.export import Submission

PUBLIC = [getattr(competition, name) for name in competition.__all__]


@pytest.mark.parametrize("public", [*PUBLIC, Report, Submission, ValidFile])
def test_the_docstring_lists_every_parameter_and_has_an_example(public):
    described, _, example = inspect.getdoc(public).partition("\nExample:\n")
    listed = re.findall(r"^    \*?(\w+): ", described.partition("\nArgs:\n")[2], re.MULTILINE)
    is_error = public is competition.InputError
    assert listed == (["args"] if is_error else list(inspect.signature(public).parameters))
    assert ">>> " in example
