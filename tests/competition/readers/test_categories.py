import polars as pl
import pytest

from competition.readers.categories import parse_categories, respell


def respelt(train, test):
    return respell(*(pl.Series("x", cells, pl.String) for cells in (test, train))).to_list()


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (["True", "False", None], ["TRUE", "FALSE", None]),
        (["True", "False"], ["1", "0"]),
        (["true", "false"], ["WAHR", "FALSCH"]),
        (["Red", "Dark blue"], ["RED", "dark blue"]),
        (["01234", "1.50"], ["1234", "1,5"]),
        (["Grvl", "NA"], ["Grvl", None]),
        (["Grvl", None], ["Grvl", "NA"]),
    ],
)
def test_test_rows_take_the_training_rows_spelling(train, test):
    assert respelt(train, test) == train


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (["ab", "AB"], ["Ab"]),
        (["ab", "cd"], ["AB", "ef", "gh"]),
        (["NA", "EU"], ["NA", None]),
        (["1", "2", "0"], ["True"]),
        (["Y", "N"], ["S"]),
    ],
)
def test_other_categories_stay_as_they_are(train, test):
    assert respelt(train, test) == test


def test_booleans_within_a_file_take_one_spelling():
    cells = pl.Series(["True", "FALSE", "TRUE ", "false", "a", "A", None])
    assert parse_categories(cells).to_list() == ["True", "FALSE", "True", "FALSE", "a", "A", None]
