import ast

import pytest

from competition.core import source
from competition.core.source import ROOT, code_fingerprint, kit_source

CODE = '''\
def f(x):
    text = """a

    b"""
    if x:
        x += "# 1"
    return x
'''


def test_comments_docstrings_and_blank_lines_do_not_count():
    documented = CODE.replace(
        "f(x):\n", 'f(x):  # it\'s "f"\n    """Says # and "so".\n\n    """\n\n'
    )
    assert code_fingerprint(f'# top\n"""A module."""\n\n{documented}') == code_fingerprint(CODE)


@pytest.mark.parametrize(
    ("old", "new"), [("# 1", "# 2"), ("a\n\n", "a\n"), ("    return", "        return"), ("+", "-")]
)
def test_code_strings_and_indentation_count(old, new):
    assert code_fingerprint(CODE.replace(old, new)) != code_fingerprint(CODE)


def test_it_finds_the_docstrings_that_pythons_parser_finds():
    for path in (ROOT / "models/predictions").glob("*.py"):
        tree = ast.parse(path.read_text())
        before = code_fingerprint(ast.unparse(tree))
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
                node
            ):
                node.body[0].value.value = "Rewritten."
        assert code_fingerprint(ast.unparse(tree)) == before


@pytest.mark.parametrize(
    "file", ["models/a.py", "competition/runs/a.py", "competition/core/b/a.py"]
)
def test_the_kit_covers_fitting_and_scoring(tmp_path, monkeypatch, file):
    monkeypatch.setattr(source, "ROOT", tmp_path)
    (tmp_path / file).parent.mkdir(parents=True)
    found = []
    for text in ("x = 1", "x = 1  # one", "x = 2"):
        (tmp_path / file).write_text(text)
        found.append(kit_source.__wrapped__())
    assert found[0] == found[1] != found[2]
