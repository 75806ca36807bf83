"""Whatever is written is read back, and whatever is damaged is read or refused."""

import csv
import io
from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from competition.readers.table import Column
from models.errors import InputError

COLUMNS = [
    Column("id", "id", unique=True),
    Column("body", "text", empty=True),
    Column("price", "number", empty=True),
    Column("posted", "time"),
    Column("sold", "label"),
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


@examples
@given(rows("ab 1", least=2), st.data())
def test_a_stray_quote_never_merges_or_drops_rows(read, table, data):
    cells = [["" if cell is None else str(cell) for cell in row] for row in table]
    first = data.draw(st.integers(0, len(table) - 2))
    cells[first][1] = '"' + cells[first][1]
    if last := data.draw(st.none() | st.integers(first + 1, len(table) - 1)):
        cells[last][1] += '6"'
    with pytest.raises(InputError, match=f"line {first + 2}: a quote"):
        read("\n".join(",".join(row) for row in [NAMES, *cells]), COLUMNS)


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
