"""Values that only the rest of their column explains."""

import polars as pl
import pytest

from competition.readers.columns import Column, type_column


def typed(kind, cells, other=(), delimiter=","):
    hint = pl.Series(other, dtype=pl.String)
    return type_column(pl.Series(cells), Column("x", kind), delimiter, lambda: hint)


@pytest.mark.parametrize(
    ("years", "other"),
    [
        ([*range(1935, 2008, 3)], []),
        ([1955, 1960], range(1960, 1980)),
        ([1970, *range(2020, 2035)], []),
        ([*range(2030, 2050)], []),
        ([*range(1995, 2050)], []),
        ([1986, 2049], []),
        ([1970, *range(2024, 2055)], []),
        ([*range(1970, 2021), 2049], []),
    ],
)
def test_two_digit_years_stay_together(years, other):
    cells, other = ([f"9/25/{year % 100:02}" for year in part] for part in (years, other))
    assert typed("time", cells, other).dt.year().to_list() == years


def test_months_take_their_century_from_the_other_file_too():
    other = [*(f"Jan-{year}" for year in range(60, 80)), "NA", ""]
    assert typed("time", ["Jan-55"], other).dt.year().to_list() == [1955]


@pytest.mark.parametrize(
    ("cells", "other", "delimiter", "numbers"),
    [
        (["950", "1.200"], [], ",", [950, 1200]),
        (["1.201"], ["950", "1.200"], ",", [1201]),
        (["950", "1,200"], [], ";", [950, 1200]),
        (["950", "1.201"], [], ",", [950, 1.201]),
        (["0", "1.200"], [], ",", [0, 1.2]),
        (["-999", "1.200"], [], ",", [-999, 1.2]),
        (["950", "1500", "1.200"], [], ",", [950, 1500, 1.2]),
    ],
)
def test_whole_hundreds_show_a_thousands_mark(cells, other, delimiter, numbers):
    assert typed("number", cells, other, delimiter).to_list() == numbers
