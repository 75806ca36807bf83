import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from competition.contests.bikes.scraper.pages import (
    PAGE_LIMIT,
    Ad,
    Ended,
    ResultsPage,
    Unknown,
    ad_id,
    parse_page,
)

AD = (
    '<html><body><h1><span id="titletextonly">Bike</span><span class="price">{price}</span></h1>'
    '<section id="postingbody">{body}</section>'
    '<p class="postinginfo">posted: <time datetime="2026-03-01T09:00:00-0800"></time></p></body>'
)
NOTICE = "<h2>This posting has been deleted by its author.</h2>"


def ad(body="", price="$5"):
    return parse_page(AD.format(body=body, price=price).encode())


def test_the_saved_pages_read_as_expected(shared):
    folder = shared / "listing-pages"
    expected = json.loads((folder / "expected.json").read_bytes())
    assert len(expected) == 7
    for name, wanted in expected.items():
        page = parse_page((folder / name).read_bytes())
        assert type(page) is {"search": ResultsPage, "ad": Ad, "gone": Ended}[wanted.pop("kind")]
        found = asdict(page) | {"image_count": getattr(page, "images", None)}
        assert {key: found[key] for key in wanted} == wanted


def test_a_body_has_a_line_for_each_break_and_no_markup():
    body = ' one\n two<br>\n<br><div class="print-information">QR</div>a <b>b</b><p>c</p>d &lt; é'
    assert ad(body + "<script>x</script><!-- y -->!").body == "one two\n\na b c d < é!"


def test_an_ad_that_quotes_a_notice_is_an_ad():
    assert ad(NOTICE).body == "This posting has been deleted by its author."


@pytest.mark.parametrize(
    ("text", "price"),
    [("$0", 0), ("$10,500", 10500), ("€1.200", 1200), ("$99.50", 99), ("", None), ("$1-2", None)],
)
def test_prices(text, price):
    assert ad(price=text).price == price


@pytest.mark.parametrize(
    "page",
    [
        b"",
        b"<html><body>Down for maintenance</body></html>",
        b"<h2>What does 'This posting has expired.' mean?</h2>",
        b"<h2>This posting has been</h2>",
        b"<p>This posting has expired.</p>",
        f'<html><body><section id="postingbody">{NOTICE}</section></body></html>'.encode(),
        AD.encode()[:-20],
        AD.format(body="<b>" * 5000 + "lost", price="").encode(),
        NOTICE.encode() + b"\xff",
        NOTICE.encode() + b" " * PAGE_LIMIT,
    ],
    ids=range(10),
)
def test_a_doubtful_page_is_unknown(page):
    assert isinstance(parse_page(page), Unknown)


def test_entities_are_not_read_from_files(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    doctype = f'<!DOCTYPE html [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    assert parse_page((doctype + AD.format(body="&x;", price="")).encode()).body == "&x;"


def test_an_id_is_the_plain_last_part_of_an_address():
    links = ["/a/12.html?x=1#y", "/a/Tok_en-1/", "/a/=SUM(1)", "/", "http://[/a"]
    assert [ad_id(link) for link in links] == ["12", "Tok_en-1", None, None, None]


@settings(max_examples=60)
@given(st.text())
def test_no_body_ends_an_ad(body):
    assert isinstance(ad(body + NOTICE), Ad | Unknown)
