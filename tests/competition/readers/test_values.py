from datetime import datetime

import polars as pl
import pytest

from competition.readers.cells import BadCell
from competition.readers.columns import Column, as_labels, type_column


def typed(kind, *cells, delimiter=","):
    return type_column(pl.Series("x", cells), Column("x", kind, empty=True), delimiter).to_list()


@pytest.mark.parametrize(
    "text",
    [
        "2011-09-25 13:38:00",
        "2011-09-25 13:38:00.000",
        "2011-09-25T13:38",
        "2011-09-25T13:38:00Z",
        "2011-09-25 13:38:00 UTC",
        "2011-09-25T15:38:00+02:00",
        "2011-09-26 01:08:00+1130",
        "2011-09-25 08:38:00-05",
        "20110925T133800Z",
        "2011/9/25 13:38",
        "9/25/2011 1:38 PM",
        "9/25/11 13:38",
        "25/09/2011, 13:38:00",
        "25.09.2011 13:38",
        "25-Sep-11 13:38",
        "25 September 2011 1:38 p.m.",
        "Sunday, September 25, 2011 at 1:38\u202fPM",
        "Sun, 25 Sep 2011 13:38:00 GMT",
    ],
)
def test_spellings_of_a_time(text):
    assert typed("time", text, "", "NaT") == [datetime(2011, 9, 25, 13, 38), None, None]


def test_fractions_midnight_and_noon():
    cells = ["2011-09-25T00:00:01.5", "2011-09-25 00:00:01,123456789", "2011-09-25 12:00 AM"]
    assert typed("time", *cells, "2011-09-25 12:00 PM", "2011-09-25") == [
        datetime(2011, 9, 25, 0, 0, 1, 500000),
        datetime(2011, 9, 25, 0, 0, 1, 123456),
        datetime(2011, 9, 25),
        datetime(2011, 9, 25, 12),
        datetime(2011, 9, 25),
    ]


def test_the_column_settles_the_order_of_day_and_month():
    assert typed("time", "01/02/2011", "13/02/2011")[0] == datetime(2011, 2, 1)
    assert typed("time", "01/02/2011", "02/13/2011")[0] == datetime(2011, 1, 2)
    assert typed("time", "02/02/2011") == [datetime(2011, 2, 2)]


@pytest.mark.parametrize(
    ("cells", "delimiter", "numbers"),
    [
        (["$1,200", "R 950", "15 €", "US$3.50"], ",", [1200, 950, 15, 3.5]),
        (["1,200", "1,200,000", "12,34,567"], ",", [1200, 1200000, 1234567]),
        (["1.200", "3"], ",", [1.2, 3]),
        (["1,5", "1.200", "1,200"], ";", [1.5, 1200, 1.2]),
        (["1.5", "1.200", "1,200"], ";", [1.5, 1.2, 1200]),
        (["$1,200", "7", "2,031"], ";", [1200, 7, 2031]),
        (["1,126", "2,031"], ";", [1.126, 2.031]),
        (["1,126", "2,031", "0,125"], ",", [1.126, 2.031, 0.125]),
        (["1,5", "2,25", "1,125"], ",", [1.5, 2.25, 1.125]),
        (["1,459 €", "0,999 €"], ";", [1.459, 0.999]),
        (["r1200", "1200,-", "R4,000", "12.50", "?"], ",", [1200, 1200, 4000, 12.5, None]),
        (["€ 1.200,-", "5,- €", "2.950"], ";", [1200, 5, 2950]),
        (["0,123", "1\xa0200,000", "1,5E+03"], ";", [0.123, 1200, 1500]),
        (["(5)", "−5", "-$5", "$-5", "+5", "50%", "1'200"], ",", [-5, -5, -5, -5, 5, 0.5, 1200]),
        (["1e-310", "5e-324", "TRUE", "false"], ",", [1e-310, 5e-324, 1, 0]),
        (["１２．５", "3"], ",", [12.5, 3]),
        (["1,5E-310", "2"], ";", [1.5e-310, 2]),
        (["NA", "nan", "#N/A", " ", "1e3"], ",", [None, None, None, None, 1000]),
    ],
)
def test_spellings_of_numbers(cells, delimiter, numbers):
    assert typed("number", *cells, delimiter=delimiter) == numbers


@pytest.mark.parametrize(
    ("kind", "cells", "cause"),
    [
        ("time", ["02/02/2011", "01/02/2011"], "both ways"),
        ("time", ["13/02/2011", "14/02/2011", "02/13/2011"], "another order"),
        ("time", ["2011-02-30"], "not a date"),
        ("time", ["2011-02-03 25:00"], "not a date"),
        ("time", ["2011-02-03 13:00 AM"], "not a date"),
        ("time", ["2011-02-03 10:00 PST"], "not a date"),
        ("time", ["21-08-20 10:00:00"], "year first or year last"),
        ("time", ["46:28.7"], "no calendar date"),
        ("time", ["40807.417"], "no calendar date"),
        ("number", ["7", "4.000"], "no row settles"),
        ("number", ["1,126", "4.000"], "no row settles"),
        ("number", ["1.5", "2.5", "1,5"], "another decimal mark"),
        ("number", ["12k"], "not a number"),
        ("number", ["1,2,3"], "not a number"),
        ("number", ["10-20"], "not a number"),
        ("number", ["--5"], "not a number"),
        ("id", ["1e5", "9,99917E+15"], "spreadsheet"),
    ],
)
def test_the_last_cell_is_refused(kind, cells, cause):
    with pytest.raises(BadCell, match=cause) as error:
        typed(kind, *cells, delimiter=";")
    assert error.value.row == len(cells) - 1


def test_spellings_of_yes_and_no():
    cells = pl.Series(["1", "1.0", "TRUE", "Yes", "0", "0,0", "false", "no", "0.5"])
    assert as_labels(cells).to_list() == [1] * 4 + [0] * 4 + [None]


def test_categories_stay_as_typed_but_for_a_float_ending():
    assert typed("category", "NA", " 007", "12.0", "1.5", "") == ["NA", "007", "12", "1.5", None]


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [
        (["R4,000", "R2,950", "R12,500", "R99,50"], ","),
        (["R4,000", "R2,950", "R12,500", "R99,50"], ";"),
        (["R4.000", "R2.950", "R99.50"], ","),
        (["4,000", "2,950", "99,50"], ","),
        (["4,000", "2,950", "99,50"], "\t"),
        (["$1,200", "1,5"], ","),
        (["$1,5", "$2,5", "$1,200"], ","),
    ],
)
def test_one_decimal_does_not_turn_thousands_into_units(cells, delimiter):
    with pytest.raises(BadCell, match="another decimal mark") as error:
        typed("number", *cells, delimiter=delimiter)
    assert error.value.row == len(cells) - 1


@pytest.mark.parametrize("mark", "/.-")
def test_a_two_digit_year_is_last_only_where_it_cannot_well_be_first(mark):
    def first(*cells):
        return typed("time", *(cell.replace("/", mark) for cell in cells))[0]

    for other in ("3/10/11", "03/10/11", "26/09/99", "26/09/2011"):
        assert first("25/09/11", other) == datetime(2011, 9, 25)
    assert first("09/25/11") == datetime(2011, 9, 25)
    for cells in (["21/04/21", "21/10/14", "22/07/07"], ["20/12/31", "21/12/31"], ["25/09/11"]):
        with pytest.raises(BadCell, match="year first or year last"):
            first(*cells)
