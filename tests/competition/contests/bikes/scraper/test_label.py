import csv
import shutil
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from competition.contests.bikes import BIKES
from competition.contests.bikes.scraper import labelling
from competition.data.load import load
from competition.readers.formulas import guarded, unguarded


def day(number):
    return date(2026, 1, 1) + timedelta(number)


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def label(tmp_path):
    """The verdict on an ad posted late on day 0, from its sightings and the days of all polls."""

    def run(sightings, polls=(0, 40), price="500", **options):
        status = any(isinstance(seen, tuple) for seen in sightings)
        lines = [f"a,{day(s[0])},{s[1]}" if status else f"a,{day(s)}" for s in sightings]
        lines += [f"other,{day(poll)}" + ",listed" * status for poll in polls]
        header = "id,seen,status" if status else "id,seen"
        (tmp_path / "sightings.csv").write_text("\n".join([header, *reversed(lines)]))
        (tmp_path / "ads.csv").write_text(
            f"id,title,body,price,posted\na,Bike,,{price},{day(0)} 23:30:00\n"
        )
        made = labelling.label(BIKES, tmp_path, tmp_path / "out.csv", **options)
        reasons = [reason for reason, count in made.left_out.items() if count]
        (verdict,) = reasons or [int(row["sold"]) for row in rows(tmp_path / "out.csv")]
        return verdict

    return run


@pytest.mark.parametrize(
    ("seen", "polls", "verdict"),
    [
        ([7], [28], 1),
        ([8], [28], "seen_late"),
        ([0], [1, 27], "too_recent"),
        ([0, 28], [29], 0),
        ([0, 27], [29], "between_polls"),
        ([0, 30], [5, 10, 28], 0),
        ([], [40], "never_seen"),
        ([-1], [28], 1),
        ([-300], [28], "seen_early"),
    ],
)
def test_without_a_status_absence_ends_an_ad(label, seen, polls, verdict):
    assert label(seen, polls=polls) == verdict


@pytest.mark.parametrize(
    ("later", "verdict"),
    [
        ([], "unknown"),
        ([(27, "listed")], "unknown"),
        ([(28, "listed")], 0),
        ([(28, "deleted")], 1),
        ([(1, "gone")], 1),
        ([(5, " Gone ")], 1),
        ([(29, "deleted")], "between_polls"),
        ([(28, "listed"), (30, "deleted")], 0),
        ([(10, "expired")], 0),
        ([(35, "expired")], 0),
        ([(10, "gone"), (11, "expired")], 0),
        ([(4, "deleted"), (63, "expired")], 1),
        ([(4, "deleted"), (9, "flagged")], 1),
        ([(10, "flagged")], "flagged"),
        ([(10, "flagged"), (12, "gone")], "flagged"),
        ([(10, "gone"), (12, "listed")], "unknown"),
        ([(10, "gone"), (30, "listed")], 0),
        ([(10, "flagged"), (12, "listed"), (20, "deleted")], 1),
    ],
)
def test_with_a_status_only_a_status_ends_an_ad(label, later, verdict):
    assert label([(1, "listed"), *later], polls=(0, 5, 20, 40)) == verdict


def test_the_limits_are_options(label):
    assert label([0, 10], polls=[11, 40]) == 1
    assert label([0, 10], days=10, polls=[11, 40]) == 0
    assert label([3], max_age=2) == "seen_late"
    assert label([0, 28], min_price=500) == 0
    assert label([0, 28], min_price=501) == "below_price"
    assert label([0, 28], min_price=1, price="") == "below_price"


def test_the_real_polls_give_the_expected_labels(podium, shared, tmp_path):
    source = shared / "bikes-sightings"
    made = podium("label", "bikes", "--data", source, "--out", "train.csv", "--json").json
    labels = [{"id": row["id"], "sold": row["sold"]} for row in rows("train.csv")]
    assert labels == rows(source / "expected.csv")
    assert made["labelled"] + sum(made["left_out"].values()) == made["ads"]
    bodies = {ad["id"]: ad["body"].replace("\r\n", "\n") for ad in rows(source / "ads.csv")}
    train = load("bikes", tmp_path).train
    assert unguarded(train["body"]).to_list() == [bodies[name] for name in train["id"]]


def test_a_part_of_a_spreadsheets_rows_keeps_its_meaning(podium):
    Path("ads.csv").write_text(
        "My ads\nID;Title;body;price;posted;note\n007;=1+1;NA;1.200;01/02/2026;@me\n"
        "8;b;- new;;02/02/2026;-5\n9;c;;1.200,5;13/02/2026;\n"
    )
    Path("sightings.csv").write_text("id,seen\n007,2026-02-02\n8,2026-02-03\n8,2026-03-09\n")
    assert podium("label", "bikes", "--data", ".", "--out", "train.csv").code == 0
    assert Path("train.csv").read_text() == (
        "id,title,body,price,posted,note,sold\n007,'=1+1,NA,1200,2026-02-01 00:00:00,'@me,1\n"
        "8,b,'- new,,2026-02-02 00:00:00,-5,0\n"
    )


@given(st.text("'=+-@ \t5a,", max_size=6))
def test_guarding_is_undone_exactly(text):
    stored = guarded(pl.Series([text]))
    assert unguarded(stored).item() == text
    assert not stored.item().lstrip().startswith(("=", "@", "-a", "+a"))


def test_format_1_is_read(podium):
    """The folder was collected from generated pages on loopback."""
    shutil.copytree(Path(__file__).with_name("format-1"), "ads")
    assert podium("label", "bikes", "--data", "ads", "--out", "ads/train.csv").code == 0
    sold = {row["title"]: row["sold"] for row in rows("ads/train.csv")}
    assert sold == {"'=Bike 1": "1", "Bike 2": "0"}


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("collect.json", '{"format": 3}', "format 3"),
        ("collect.json", '{"format": 1, "sites": {"a": 3}}', "damaged"),
        ("sightings.csv", "id,seen,status\n1,2026-03-02,delted\n", "line 2: Unknown status"),
        ("sightings.csv", "id,seen,status\n1,2026-03-02,unknown\n", "'unknown'. Known:"),
        ("sightings.csv", "id,seen,staus\n1,2026-03-02,flagged\n", "'staus' holds statuses"),
        ("ads.csv", "id,title,body\n1,a,b\n", "'posted' is missing"),
    ],
)
def test_bad_input_is_named(podium, file, text, message):
    shutil.copytree(Path(__file__).with_name("format-1"), "ads")
    Path("ads", file).write_text(text)
    result = podium("label", "bikes", "--data", "ads", "--out", "train.csv")
    assert (result.code, message in result.err, Path("train.csv").exists()) == (2, True, False)


def test_an_input_is_not_replaced_and_xbox_has_no_ads(podium):
    shutil.copytree(Path(__file__).with_name("format-1"), "ads")
    assert (
        "one of the inputs" in podium("label", "bikes", "--data", "ads", "--out", "ads/ads.csv").err
    )
    assert "not a contest of ads" in podium("label", "xbox", "--data", "ads", "--out", "x.csv").err


def test_without_any_label_nothing_is_written(podium):
    Path("ads.csv").write_text("id,title,body,posted\n1,a,b,2026-01-01\n")
    Path("sightings.csv").write_text("id,seen\n1,2026-01-02\n1,2026-01-09\n")
    Path("train.csv").write_text("mine")
    command = "label", "bikes", "--data", ".", "--out", "train.csv", "--force"
    result = podium(*command)
    assert (result.code, Path("train.csv").read_text()) == (2, "mine")
    assert "deadline after the last poll: 1" in result.err
    assert "days after posting: 1" in podium(*command, "--max-age", 0).err
    assert podium(*command, "--days", 5, "--json").json["labelled"] == 1


def test_a_word_for_a_price_stops_only_a_minimum_price(podium):
    Path("ads.csv").write_text("id,title,body,price,posted\n1,a,b,free,01/02/2026\n")
    Path("sightings.csv").write_text("id,seen\n1,02/02/2026\n1,13/03/2026\n")
    command = "label", "bikes", "--data", ".", "--out", "train.csv"
    assert "'free' is not a number" in podium(*command, "--min-price", 1).err
    assert "such as 'free', and is left empty: 1" in podium(*command).err
    (ad,) = rows("train.csv")
    assert (ad["price"], ad["posted"], ad["sold"]) == ("", "2026-02-01 00:00:00", "0")
