import csv
import io
from datetime import datetime

import pytest

from competition.readers import csv_records as records
from competition.readers.csv_records import read_records
from competition.readers.table import LINE, Column, read_header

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


def test_a_leading_apostrophe_is_kept(read):
    assert read(HEADER + "1,'=1+1,'tis new,,,1\n").row(0)[1:3] == ("'=1+1", "'tis new")


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('1,a,b,,,1\n2,"a,b,,,0\n3,a,b,,,1\n', "line 3: a quoted field is never closed"),
        ('1,"Best" bike,b,,,1\n', "line 2: a quoted field is not properly closed"),
        ('1,"a,b,,,1\n2,a,"b",,,0\n', "line 2: a quoted field is not properly closed"),
        ('1,"a,b,,,1\n2,a,26",,,0\n', "line 2: the header has 6 fields and this row has 5"),
        ("1,a,b, c,,,1\n", "line 2: the header has 6 fields and this row has 7"),
        ("1,a,b,,,1\n2,a,b", "line 3: the header has 6 fields and this row has 3"),
        ('1,a,"b\nc",,,1\n1,a,b,,,0\n', "line 4: duplicate id '1', first seen on line 2"),
        ("1,a,b,,,1\n2,a,b,,,\n", "line 3: sold is missing"),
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
def test_a_real_body_of_several_lines_is_read_as_written(read, body):
    assert read(saved([NAMES, ["100", "a", body, "5", "", "1"]]))["body"].to_list() == [body]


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
    Column("sold", "number", required=False),
]


def test_valid_csv_is_read_as_written(read):
    table = read('id,body,sold\n1,a,0\n2,"good bike,1\n3,wheels 26",0\n', ANY_ADS)
    assert table["body"].to_list() == ["a", "good bike,1\n3,wheels 26"]


@pytest.mark.parametrize("rows", ["1,a, b,\n2,c,d\n", "2,c,d\n1,a, b,\n", "1,a,b,\n2,c,d,e\n"])
def test_a_spare_separator_on_some_rows_may_be_a_shift(refusal, rows):
    assert "the header has 3 fields and this row has 4" in refusal("id,body,x\n" + rows, ANY_ADS)


def test_without_a_near_name_the_columns_are_listed(refusal):
    fold = [Column("id", "id"), Column("fold", "number")]
    assert "missing. The columns are 'id', 'train_5'." in refusal("id,train_5\n1,2\n", fold)
    assert "The nearest name is 'cv_fold_number'" in refusal("id,cv_fold_number\n1,2\n", fold)


def test_names_that_differ_only_by_case_are_two_columns(read, refusal):
    columns = [Column("T", "number"), Column("t", "number")]
    assert read("t,T\n1,2\n", columns).row(0) == (2, 1)
    columns = [Column("won", "number"), Column("Won", "number")]
    assert "'WON' would stand for both 'won' and 'Won'" in refusal("WON\n1\n", columns)


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ('x,a,b,,,"1\n', "a quoted field is never closed"),
        ('x,"a"b,c,,,1\n', "a quoted field is not properly closed"),
        ("x,a,b\n", "the header has 6 fields and this row has 3"),
        ("x,a,b,,,1,\n", "the header has 6 fields and this row has 7"),
        ("x,a,b,,,1,\ny,a,b,,1\n", "the header has 6 fields and this row has 7"),
        ("7,a,b,,,1\n", "duplicate id '7', first seen on line 16"),
        (HEADER, "the header is repeated"),
    ],
)
def test_a_fault_far_into_the_file_has_its_line(refusal, last, cause):
    rows = "".join(f'{at},a,"b,\nc",,,1\n' for at in range(500))
    assert f"line 1002: {cause}" in refusal(HEADER + rows + last)


def test_decimal_commas_in_one_column_of_a_tsv_put_points_in_another_in_doubt(read, refusal):
    columns = [Column("a", "number"), Column("b", "number")]
    assert read("a\tb\n1.5\t1.426\n", columns).row(0) == (1.5, 1.426)
    assert "line 2: b '1.426' could hold" in refusal("a\tb\n1,5\t1.426\n", columns)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Sales,,,,\nShop,,Sizes,,\na,b,c,d,e\n1,2,3,4,5\n", list("abcde")),
        (",y\n0,1\n1,0\n", ["y"]),
        ("a,,c\n1,2,3\n", ["a", "c"]),
        ('id,code\n1,"a;\nb;\nc;\nd;"\n', ["id", "code"]),
    ],
)
def test_the_header_is_found_without_knowing_its_names(tmp_path, text, names):
    (tmp_path / "t.csv").write_text(text)
    assert read_header(tmp_path / "t.csv") == names


def test_tsv_may_hold_quote_marks_as_text(read):
    columns = [Column("id", "id"), Column("body", "text")]
    rows = [("1", '"Best" bike'), ("2", '"ever')]
    assert read('id\tbody\n1\t"Best" bike\n2\t"ever\n', columns).rows() == rows
    escaped = 'id\tbody\n"1"\t"\\"Best\\" bike"\n"2"\t"\\"ever"\n'
    assert read(escaped, columns).rows() == rows


SALES = [
    Column("id", "id", required=False),
    Column("shop", "category", empty=True),
    Column("size", "number", empty=True),
    Column("y", "number"),
]
SALES_ROWS = "".join(f"{n},s{n % 2},{n + 1},{n % 3}\n" for n in range(6))


@pytest.mark.parametrize(
    "total",
    ["Total,,21,6", "Grand Total,,,6", ",TOTAL:,21,6", "Summe,,21,6", "Average,,3.5,1"],
)
def test_a_spreadsheets_total_is_refused_by_its_line(refusal, total):
    assert "line 8: this is a spreadsheet's total" in refusal(
        f"id,shop,size,y\n{SALES_ROWS}{total}\n", SALES
    )


def test_a_row_that_merely_says_total_or_holds_a_sum_is_data(read):
    for last in ("6,Total,4,1", "6,,21,1", "6,s1,21,6"):
        assert len(read(f"id,shop,size,y\n{SALES_ROWS}{last}\n", SALES)) == 7


@pytest.mark.parametrize(
    "words", [["inf"], ["-Infinity", "inf"], ["unknown", "#DIV/0!"], ["ask"] * 30]
)
def test_a_few_words_among_numbers_are_gaps_in_a_feature_only(read, refusal, caplog, words):
    text = "\n".join(["size", *map(str, range(40)), "NA", *words])
    sizes = read(text, [Column("size", "number", empty=True)])["size"]
    assert sizes.to_list() == [*range(40), None, *[None] * len(words)]
    assert "line 43: size" in caplog.text
    assert "such cell" in caplog.text
    assert "line 42: size" in refusal(text.replace("NA\n", ""), [Column("size", "number")])


@pytest.mark.parametrize("words", [["12k", "13k"], list("abcdef")])
def test_misspelt_numbers_and_many_words_are_refused(refusal, words):
    text = "\n".join(["size", *map(str, range(40)), *words])
    assert "line 42: size" in refusal(text, [Column("size", "number", empty=True)])
