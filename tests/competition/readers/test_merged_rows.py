"""In TSV, a stray quote that a later one closes."""

import pytest

from competition.readers.table import read_raw


@pytest.mark.parametrize(
    ("rows", "titles"),
    [
        ('1\t"Best\t5\n2\ta\t6\n\n3\t26"\t7\n', ['"Best', "a", '26"']),
        ('1\t"two\nlines"\t5\n2\ta\t6\n', ["two\nlines", "a"]),
        ('1\t"a\tb\nc\td"\t5\n2\t"two\nlines"\t6\n', ["a\tb\nc\td", "two\nlines"]),
    ],
)
def test_quotes_that_would_merge_whole_rows_are_text(tmp_path, rows, titles):
    (file := tmp_path / "t.tsv").write_text(f"id\ttitle\tn\n{rows}")
    assert read_raw(file, (), extra=True, numbers=True).cells["title"].to_list() == titles
