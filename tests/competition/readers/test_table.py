import csv
import io
from datetime import datetime

import pytest

from competition.readers import csv_records as records
from competition.readers.csv_records import read_records
from competition.readers.table import LINE, Column

NAMES = ["id", "title", "body", "price", "posted", "sold"]
ROWS = [
    ["007", "NA", 'Good, clean;\n\n26" café racer', "1200.5", "2022-06-21 17:46:56", "1"],
    ["7", "null", "007", "", "2022-07-01 00:00:00", "0"],
]
TYPED = [
    ("007", "NA", 'Good, clean;\n\n26" café racer', 1200.5, datetime(2022, 6, 21, 17, 46, 56), 1),
    ("7", "null", "007", None, datetime(2022, 7, 1), 0),
]
HEADER = ",".join(NAMES) + "\n"
SKU = [Column("sku", "item")]


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


CLEAN = saved([NAMES, *ROWS])
VARIANTS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": saved([[], NAMES, [], ROWS[0], [""] * 6, ["  "], ROWS[1], [], []]),
    "title": 'Ads by id, "June\n\n' + CLEAN,
    "padded title": "Ads,,,,,\n" + CLEAN,
    "sep line": "sep=;\n" + saved([NAMES, *ROWS], delimiter=";"),
    "decimal commas": saved([NAMES, *ROWS], delimiter=";").replace("1200.5", "1.200,50"),
    "tabs": saved([NAMES, *ROWS], delimiter="\t"),
    "all quoted": saved([NAMES, *ROWS], quoting=csv.QUOTE_ALL),
    "header case": saved([[f" {name.upper()} " for name in NAMES], *ROWS]),
    "space after commas": saved([NAMES, *ROWS], delimiter="|").replace("|", ", "),
    "other order": saved(row[::-1] for row in [NAMES, *ROWS]),
    "extra columns": saved([*row, "x", "x"] for row in [NAMES, *ROWS]),
    "empty last column": saved([*row, ""] for row in [NAMES, *ROWS]),
    "separator after rows only": saved([NAMES, *([*row, ""] for row in ROWS)]),
    "pandas index": saved([["", *NAMES], ["0", *ROWS[0]], ["1", *ROWS[1]]]),
    "price": CLEAN.replace("1200.5", '"$1,200.50"'),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, variant):
    table = read(VARIANTS[variant])
    assert table.columns == NAMES
    assert table.rows() == TYPED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_and_not_guessed(read, refusal, encoding):
    message = refusal(CLEAN.encode(encoding))
    assert "--encoding" in message
    assert f"t.csv, line {4 if encoding == 'cp1252' else 1}:" in message
    assert read(CLEAN.encode(encoding), encoding=encoding).rows() == TYPED


def test_a_bad_byte_far_into_the_file_has_its_line(refusal):
    assert "line 9002:" in refusal(b"sku\r\n" + b"123\r\n" * 9000 + b"caf\xe9\r\n", SKU)


@pytest.mark.parametrize("encoding", ["utf-9", "base64"])
def test_unknown_encoding(refusal, encoding):
    assert "Unknown --encoding" in refusal(CLEAN, encoding=encoding)


def test_a_codec_that_is_not_meant_for_files(refusal):
    assert "not IDNA text" in refusal(CLEAN, encoding="idna")


def test_an_inch_mark_in_an_unquoted_field_stays(read):
    table = read(HEADER + '1,26" wheels,a,,,1\n2,29" wheels,b,,,0\n')
    assert table["title"].to_list() == ['26" wheels', '29" wheels']


def test_text_guarded_against_spreadsheets_is_read_as_itself(read):
    assert read(HEADER + "1,'=1+1,'tis new,,,1\n").row(0)[1:3] == ("=1+1", "'tis new")


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('1,a,b,,,1\n2,"a,b,,,0\n3,a,b,,,1\n', "line 3: a quoted field is never closed"),
        ('1,"Best" bike,b,,,1\n', "line 2: a quoted field is not properly closed"),
        ('1,"a,b,,,1\n2,a,"b",,,0\n', "line 2: a quoted field is not properly closed"),
        ('1,"a,b,5,,1\n2,Trek 26",b,6,,0\n', "line 2: a quote opens title and is not closed until"),
        ('1,a,"b, c,5,,1\n2,a,b,,,0\n\n3,a,26",6,,0\n', "not closed until line 5"),
        ('1,"a,b,,,1\n2,a,26",,,0\n', "line 2: the header has 6 fields and this row has 5"),
        ("1,a,b, c,,,1\n", "line 2: the header has 6 fields and this row has 7"),
        ("1,a,b,,,1\n2,a,b", "line 3: the header has 6 fields and this row has 3"),
        ('1,a,"b\nc",,,1\n1,a,b,,,0\n', "line 4: duplicate id '1', first seen on line 2"),
        ("1,a,b,,,1\n2,a,b,,,\n", "line 3: the label sold is missing"),
        ("1,a,b,,,2\n", "line 2: sold '2' is not a label"),
        (" ,a,b,,,1\n", "line 2: id is missing"),
        ("9.99917E+15,a,b,,,1\n", "line 2: id '9.99917E+15' is an id that a spreadsheet"),
        ("100001.0,a,b,,,1\n", "line 2: id '100001.0' is an id that has been rewritten"),
        ("1,a,b,free,,1\n", "line 2: price 'free' is not a number"),
        ("1,a,b,,01/02/2022,1\n", "line 2: posted '01/02/2022' is ambiguous"),
        ("1,a,b,,,1\n" + HEADER, "line 3: the header is repeated"),
        ("1,a\0,b,,,1\n", "line 2: a NUL byte"),
        ("\n", "has a header and no rows"),
    ],
)
def test_a_fault_is_told_with_its_file_line_and_cause(refusal, rows, expected):
    message = refusal(HEADER + rows)
    assert "t.csv" in message
    assert expected in message


@pytest.mark.parametrize(
    "body",
    [
        "Frame, fork, seat, bars\nCall, or write, today",
        "frame,fork,seat,bars\nred,white,blue",
        "sizes 48,50,52,1\nshimano 105,ultegra,dura ace",
        "a,1,2,3\n4,5,6",
    ],
)
def test_a_real_body_of_several_lines_is_not_taken_for_rows(read, body):
    assert read(saved([NAMES, ["100", "a", body, "5", "", "1"]]))["body"].to_list() == [body]


def test_merged_rows_are_noticed_where_only_the_id_tells(read, refusal):
    columns = [Column("id", "id"), Column("text", "text")]
    assert "merge rows" in refusal('id,text\n11,"old\n12,size 26"\n', columns)
    assert len(read('id,text\n11,"old\n12, or so"\n', columns)) == 1


def test_rows_sorted_above_the_header_are_not_taken_for_a_title(refusal):
    assert "line 1: a row stands above" in refusal("1,a,b,5,,1\n" + HEADER + "2,a,b,,,0\n")


def test_a_missing_column_comes_with_the_nearest_name(refusal):
    message = refusal("Ads\n" + CLEAN.replace("title", "titel"))
    assert "line 2: the column 'title' is missing. The nearest name is 'titel'" in message


def test_two_columns_of_one_name_and_no_content(refusal):
    assert "2 columns are named 'sku'" in refusal("sku,sku\n1,2\n", SKU)
    assert "is empty" in refusal("\n\n", SKU)


def test_a_table_of_one_column(read, refusal):
    assert read("Answers, final\nSKU\n007\n\n7\n\n", SKU)["sku"].to_list() == ["007", "7"]
    assert "line 3: sku is missing" in refusal('sku\n1\n""\n2\n', SKU)
    queries = [Column("query", "text", empty=True)]
    assert read('query\na\n""\nb\n\n', queries)["query"].to_list() == ["a", "", "b"]
    assert "line 3: in a table of one column" in refusal("query\na\n\nb\n", queries)


@pytest.mark.parametrize(
    ("cell", "cause"), [("1 2", "white space"), ("1001.0", "as a number"), ("```", "not an id")]
)
def test_items_that_a_submission_cannot_hold(refusal, cell, cause):
    assert cause in refusal(f"sku\n{cell}\n", SKU)


def test_lines_extra_columns_and_empty_tables(read):
    table = read('\n,note,SKU\n0,"a\nb",1\n1,,2\n', SKU, lines=True, extra=True)
    assert table.to_dict(as_series=False) == {"sku": ["1", "2"], "note": ["a\nb", ""], LINE: [3, 5]}
    assert read(HEADER, empty=True).schema == read(CLEAN).schema


def test_limits(read, refusal):
    long = "x" * 1_000_000
    assert read(HEADER + f"1,a,{long},,,1\n")["body"][0] == long
    assert "line 2: the line is longer" in refusal(HEADER + "x" * (records.FIELD_LIMIT + 2))
    assert "line 2: a quoted field is not closed within" in refusal(
        HEADER + '1,"' + f"{long}\n" * 11
    )
    assert "more columns than the limit" in refusal("sku" + ",x" * 10_000, SKU)


def test_records_keep_blank_lines_and_first_line_numbers(tmp_path):
    (tmp_path / "r.csv").write_bytes(b'\xef\xbb\xbfa,b\r\n\r\n"c\r\nd",e\r\nf')
    expected = [(1, ["a", "b"]), (2, []), (3, ["c\nd", "e"]), (5, ["f"])]
    assert list(read_records(tmp_path / "r.csv")) == expected


ANY_ADS = [
    Column("id", "id"),
    Column("body", "text"),
    Column("price", "number", required=False, empty=True),
    Column("posted", "time", required=False),
    Column("sold", "label", required=False),
]


@pytest.mark.parametrize(
    "text",
    [
        'id,title,body,posted,sold\n1,t,"good bike,20220105,1\n2,x,wheels 26",20220106,0\n',
        'id,title,body,price,sold\n1,t,"good bike,POA,1\n2,x,wheels 26",5,0\n',
        'id,title,body,price,sold\n1,t,"good bike,POA,1\n2,x,so called new",5,0\n',
        'id,title,body,sold\n1001,t,"good bike,1\nabc,x,wheels 26",0\n',
        'id,title,body\n1001,t,"good bike\nabc,x,wheels 26"\n',
        'id,title,body\ngiant-tcr,t,"good bike\ntrek,x,wheels 26"\nscott,a,b\n',
        'id,sold,title,body\n1, 1, t,"good bike\n2, 0, x, wheels 26"\n',
    ],
)
def test_a_stray_quote_is_noticed_among_odd_cells(refusal, text):
    assert "line 2: a quote opens body" in refusal(text, ANY_ADS)


@pytest.mark.parametrize("width", [3, 4])
@pytest.mark.parametrize(
    "body",
    [
        "Frame 54cm,\n2019,carbon,as new",
        "Hi all,\n12,500 new,now 8000",
        "Light, fast\n2019, carbon, size 54",
    ],
)
def test_a_body_whose_last_line_starts_like_a_row(read, body, width):
    rows = [["id", "title", "body", "sold"], ["101", "t", body, "1"]]
    assert read(saved(row[:width] for row in rows), ANY_ADS)["body"].to_list() == [body]


def test_a_first_line_that_would_leave_the_id_empty_is_no_row(read):
    assert len(read('title,body,id\nt,"Lights, bag,\nGears,9-speed: 11-27",5\n', ANY_ADS)) == 1


def test_the_remedy_for_a_body_that_is_taken_for_rows_works(read, refusal):
    text = 'id,title,body,sold\n1,t,"Gears,1\n2,3,4{}",0\n'
    assert "line break just inside its closing quote" in refusal(text.format(""), ANY_ADS)
    assert len(read(text.format("\n"), ANY_ADS)) == 1
    text = 'body,id,sold\n"{}Gears,2,1\n3",1,0\n'
    assert "line break just inside its opening quote" in refusal(text.format(""), ANY_ADS)
    assert len(read(text.format("\n"), ANY_ADS)) == 1


@pytest.mark.parametrize("rows", ["1,a, b,\n2,c,d\n", "2,c,d\n1,a, b,\n", "1,a,b,\n2,c,d,e\n"])
def test_a_spare_separator_on_some_rows_may_be_a_shift(refusal, rows):
    assert "the header has 3 fields and this row has 4" in refusal("id,body,x\n" + rows, ANY_ADS)


def test_without_a_near_name_the_columns_are_listed(refusal):
    fold = [Column("id", "id"), Column("fold", "number")]
    assert "missing. The columns are 'id', 'train_5'." in refusal("id,train_5\n1,2\n", fold)
    assert "The nearest name is 'cv_fold_number'" in refusal("id,cv_fold_number\n1,2\n", fold)
