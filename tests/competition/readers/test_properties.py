"""Whatever is written is read back, and whatever is damaged is read or refused."""

import csv
import io
from contextlib import suppress
from datetime import datetime
from unittest.mock import patch

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from competition.readers.table import Column
from models.errors import InputError

COLUMNS = [
    Column("id", "id", unique=True),
    Column("body", "text", empty=True),
    Column("price", "number", empty=True),
    Column("posted", "time"),
    Column("sold", "number"),
]
NAMES = [column.name for column in COLUMNS]
examples = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
times = st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1))
prices = st.none() | st.floats(allow_nan=False, allow_infinity=False)


def rows(letters, least=1):
    row = st.tuples(st.text(letters, max_size=30), prices, times, st.integers(0, 1))
    tables = st.lists(row, min_size=least, max_size=6)
    return tables.map(lambda found: [(f"{at:03}", *row) for at, row in enumerate(found)])


@examples
@given(rows('aé漢1 ,;\t"\n\\#'), st.sampled_from(",\t"), st.permutations(range(5)), st.booleans())
def test_what_is_written_is_read_back(read, table, delimiter, order, windows):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\r\n" if windows else "\n")
    writer.writerows([row[at] for at in order] for row in [NAMES, *table])
    assert read(text.getvalue(), COLUMNS).rows() == table


CELLS = [
    "",
    " ",
    "a",
    "id",
    "1",
    "2.5",
    "1.200",
    "NA",
    "inf",
    'x"',
    '"',
    '""',
    '"a,\nb"',
    '"1"',
    "é",
]


@settings(examples, max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=3, max_size=3), max_size=3),
    st.sampled_from(["", "", "\n", "\n\n", "1,2\n", "1,2,3,4\n1,2\n", "1,2,3,\n", ",,\n"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_polars_and_the_careful_reader_agree(read, table, odd, end):
    columns = [Column("id", "text", empty=True), Column("x", "number", empty=True)]
    lines = ["id,x,z", *["a,1,b"] * 100, *map(",".join, table)]
    text = ("\n".join(lines) + "\n" + odd).replace("\n", end)

    def result():
        try:
            return read(text, columns, lines=True, extra=True).rows()
        except InputError as error:
            return str(error)

    with patch("competition.readers.csv._is_regular", return_value=False):
        careful = result()
    assert result() == careful


def test_regular_csv_is_left_to_polars(read):
    text = 'id,body\n1,"a,""b""\nc"\n2,\n3,d\n\n'
    with patch("competition.readers.csv.parse_rows", side_effect=AssertionError):
        rows = read(text, COLUMNS[:2], lines=True).rows()
    assert rows == [("1", 'a,"b"\nc', 2), ("2", "", 4), ("3", "d", 5)]


@examples
@given(st.lists(times, max_size=5), st.sampled_from(["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p"]))
def test_spreadsheet_times_are_read_back(read, moments, spelling):
    moments = [time.replace(second=0, microsecond=0) for time in [*moments, datetime(2011, 9, 25)]]
    text = "\n".join(["posted", *(time.strftime(spelling) for time in moments)])
    assert read(text, [Column("posted", "time")])["posted"].to_list() == moments


@examples
@given(st.integers(0, 80), st.integers(0, 4), st.binary(max_size=3))
def test_a_damaged_file_is_refused_or_has_both_rows(read, at, cut, inserted):
    clean = b'id,body,price,posted,sold\n1,"a,\nb",$5,25/9/2011,1\n2,c,1.5,2011-09-25T10:00Z,no\n'
    with suppress(InputError):
        assert len(read(clean[:at] + inserted + clean[at + cut :], COLUMNS)) == 2
