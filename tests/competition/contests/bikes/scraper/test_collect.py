import csv
import errno
import gzip
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from competition.contests.bikes.scraper.pages import PAGE_LIMIT


def rows(name, delimiter=","):
    with Path("ads", name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def statuses():
    return {row["id"]: row["status"] for row in rows("sightings.csv")}


def test_a_pass_reads_two_pages_of_results_and_each_new_ad(collect, site):
    site.offer("1", "2")
    site.offer("2", "3", path="/search?s=2")
    site.offer("4", path="/search?s=4")
    assert collect().json["new"] == 3
    assert site.asked == ["/robots.txt", "/search", "/search?s=2", *(f"/d/{n}.html" for n in "123")]
    assert [re.match(r"podium/\S+ \(automated", agent) is not None for agent in site.agents] == [
        True
    ]
    assert rows("ads.csv")[0] == {
        "id": "1",
        "title": "Bike 1",
        "body": "Rides well.",
        "price": "1200",
        "images": "0",
        "posted": "2026-03-01T09:00:00-0800",
        "region": "Hillside",
        "url": f"{site.url}/d/1.html",
        "post_id": "",
    }
    before = rows("ads.csv"), rows("sightings.csv")
    assert collect().json["listed"] == 3
    assert (rows("ads.csv"), rows("sightings.csv")) == before


def test_a_link_to_the_next_page_is_followed(collect, site):
    site.offer("1", path="/two")
    site.pages["/search"] = site.results("/d/0.html", more='<a rel="next" href="two">next</a>')
    assert collect().json["new"] == 1


def test_from_polls_to_labels(collect, site, clock, podium):
    endings = {
        "a": 404,
        "b": 410,
        "c": site.notice(),
        "d": site.notice("has expired."),
        "e": site.notice("has been flagged for removal. <a>[?]</a>"),
        "f": site.ad(body=site.notice()),
        "g": 500,
    }
    site.offer(*endings)
    collect()
    site.pages |= {f"/d/{name}.html": page for name, page in endings.items()}
    site.pages["/search"] = site.results()
    clock.skip(2)
    assert collect().json["ended"] == {"deleted": 1, "expired": 1, "flagged": 1}
    clock.skip(30)
    site.asked.clear()
    assert collect().json["ended"] == {"gone": 2}
    assert sorted(site.asked[2:]) == [f"/d/{name}.html" for name in "abfg"]
    left_out = podium("label", "bikes", "--data", "ads", "--out", "ads/train.csv", "--json")
    assert {k for k, n in left_out.json["left_out"].items() if n} == {"flagged", "unknown"}
    sold = {row["id"]: row["sold"] for row in rows("train.csv")}
    assert sold == {"a": "1", "b": "1", "c": "1", "d": "0", "f": "0"}


@pytest.fixture
def poll(collect, site, clock):
    """A pass on the next day, after one on 2 March that found the ads a, b and c."""
    site.offer(*"abc")
    collect()

    def run(listed, missing, *options):
        site.offer(*"abc")
        site.offer(*listed)
        site.pages |= {f"/d/{name}.html": 404 for name in missing}
        clock.skip(1)
        collect(*options)
        return {row["id"]: row["seen"] for row in rows("sightings.csv") if row["status"] == "gone"}

    return run


def test_a_404_counts_from_its_first_day_once_a_later_pass_confirms_it(poll):
    assert poll("bc", "a") == {}
    assert poll("bc", "a") == {"a": "2026-03-03"}
    poll("abc", "")
    assert statuses()["a"] == "listed"


def test_a_404_never_counts_while_the_results_list_the_ad(poll):
    assert [poll("abc", "a"), poll("abc", "a"), poll("bc", "a"), poll("abc", "a")] == [{}] * 4
    assert [poll("bc", "a"), poll("bc", "a")] == [{}, {"a": "2026-03-07"}]


@pytest.mark.parametrize("listed", ["abc", "bc", ""])
def test_an_outage_of_the_ad_pages_ends_no_ad(poll, listed):
    assert [poll(listed, "abc"), poll(listed, "abc"), poll(listed, "")] == [{}] * 3
    assert [poll("bc", "a"), poll("bc", "a")] == [{}, {"a": "2026-03-06"}]


def test_a_pass_without_results_confirms_nothing(poll, collect, site):
    poll("bc", "a")
    site.pages["/search"] = 500
    assert (collect().code, statuses()["a"]) == (2, "listed")


def test_missing_ads_that_fill_the_cap_are_still_confirmed(poll):
    poll("c", "ab")
    assert poll("c", "ab", "--daily-cap", 5) == {"a": "2026-03-03"}


@pytest.mark.parametrize(("format", "gone"), [(1, []), (2, ["2026-04-03"])])
def test_collecting_continues_in_a_folder_of_each_format(collect, site, clock, format, gone):
    shutil.copytree(Path(__file__).with_name(f"format-{format}"), "ads")
    ads = Path("ads/ads.csv")
    ads.write_text(ads.read_text().replace("http://127.0.0.1:44517", site.url))
    site.offer("4")
    clock.skip(35)
    assert collect().json["new"] == 1
    assert [row["seen"] for row in rows("sightings.csv") if row["status"] == "gone"] == gone


@pytest.mark.parametrize("moved", [["/search"], ["/search", "/robots.txt"]])
def test_a_site_that_has_moved_is_named_and_not_fetched(collect, site, elsewhere, moved):
    site.pages = {path: (301, "", {"Location": elsewhere.url + path}) for path in moved}
    result = collect()
    assert (result.code, elsewhere.asked) == (2, [])
    assert f"{elsewhere.url}/search" in result.err


def test_a_fault_is_unknown_and_never_gone(collect, site, clock):
    release = threading.Event()
    bomb = gzip.compress(site.notice().encode() + b" " * 3 * PAGE_LIMIT, 1)
    faults = [
        503,
        401,
        "<html>Be right back</html>",
        (500, site.notice(), {}),
        (200, site.notice(), {"Content-Length": 9999}),
        (200, bomb, {"Content-Encoding": "gzip"}),
        (200, b"not gzip", {"Content-Encoding": "gzip"}),
        (200, site.notice(), {"Content-Type": "text/html; charset=nonesuch"}),
        (302, "", {"Location": "/d/8.html"}),
        (302, "", {"Location": "/search"}),
        (302, "", {"Location": "/d/other.html"}),
        (302, "", {"Location": "http://[bad"}),
        lambda: release.wait(30) and 404,
    ]
    site.offer(*map(str, range(len(faults))))
    collect()
    before = rows("sightings.csv")
    site.pages |= {f"/d/{n}.html": fault for n, fault in enumerate(faults)}
    site.pages["/d/other.html"] = site.ad()
    clock.skip(1)
    result = collect("--timeout", 1)
    release.set()
    assert (result.json["unknown"], rows("sightings.csv")) == (len(faults), before)
    assert "limit of 5 MiB" in result.err


def test_a_site_that_has_lost_all_its_pages_ends_no_ad(collect, site):
    site.offer("1", "2")
    collect()
    site.pages = {"/d/2.html": site.notice()}
    result = collect()
    assert (result.code, statuses()) == (2, {"1": "listed", "2": "deleted"})
    assert "No results could be read" in result.err


def test_nothing_leaves_the_site(collect, site, elsewhere):
    away = elsewhere.url.removeprefix("http://")
    site.offer("1", "2")
    collect()
    site.pages["/d/1.html"] = (302, "", {"Location": f"{elsewhere.url}/d/1.html"})
    site.pages["/d/2.html"] = (301, "", {"Location": f"//{away}/d/2.html"})
    site.pages["/search"] = site.results(
        f"{elsewhere.url}/d/3.html",
        f"{site.url}@{away}/d/4.html",
        f"{elsewhere.url}\\@{site.url.removeprefix('http://')}/d/5.html",
        more=f'<link rel="next" href="{elsewhere.url}/search">',
    )
    with Path("ads/ads.csv").open("a") as file:
        file.write(f"6,Mine,,,,,,{elsewhere.url}/d/6.html,\n")
    result = collect().json
    assert (result["unknown"], result["off_site"], result["ended"]) == (2, 4, {})
    site.pages["/robots.txt"] = (302, "", {"Location": f"{elsewhere.url}/robots.txt"})
    assert collect().code == 2
    assert elsewhere.asked == []


def test_robots_rules_hold_for_links_and_redirects(collect, site):
    site.offer("1", "2x", "3")
    site.pages["/search"] = site.results(
        "/d/1.html", "/d/2x.html", "/d/3.html", f"{site.url}/d/../shut/4.html", "/%73hut/5.html"
    )
    site.pages["/robots.txt"] = (
        "\ufeffUser-agent: podium\nDisallow: /*x.html$\nDisallow: /shut\n\nUser-agent: *\nAllow: /"
    )
    site.pages["/d/3.html"] = (307, "", {"Location": "/shut/3.html"})
    assert collect().json["unknown"] == 4
    assert site.asked[3:] == ["/d/1.html", "/d/3.html"]


@pytest.mark.parametrize(
    "robots",
    [500, 401, 403, (200, "x", {"Content-Length": 99}), "User-agent: *\nDisallow: /"],
)
def test_without_leave_from_robots_nothing_is_fetched(collect, site, robots):
    site.offer("1")
    site.pages["/robots.txt"] = robots
    result = collect()
    assert (result.code, site.asked) == (2, ["/robots.txt"])


@pytest.mark.parametrize(
    ("rule", "gap"), [("", 5), ("Crawl-delay: 2", 5), ("Crawl-delay: 12.5", 12.5)]
)
def test_the_longer_delay_holds_within_and_between_passes(collect, site, clock, rule, gap):
    site.offer("1", "2")
    site.pages["/robots.txt"] = f"User-agent: *\n{rule}"
    start = clock.now
    collect()
    collect()
    assert clock.now - start == gap * (len(site.asked) - 1) == gap * 9


def test_the_cap_survives_restarts_and_no_ad_starves(collect, site, clock):
    site.offer(*"1234")
    collect()
    site.offer(*"56", path="/search?s=4")
    site.pages |= {f"/d/{n}.html": site.notice() for n in "34"}
    clock.skip(1)
    site.asked.clear()
    assert collect("--daily-cap", 5).json["unchecked"] == 4
    assert "cap of 5" in collect("--daily-cap", 5).err
    assert (len(site.asked), set(statuses().values())) == (5, {"listed"})
    clock.skip(1)
    assert collect("--daily-cap", 5).json["ended"] == {"deleted": 2}


@pytest.mark.parametrize(
    ("status", "retry", "days"),
    [
        (403, "", 1),
        (429, "60", 1),
        (429, "259200", 3),
        (429, "Fri, 06 Mar 2026 12:00:00 GMT", 4),
        (503, "21600", 0.25),
        (503, "Fri, 06 Mar 2026 12:00:00 GMT", 4),
    ],
)
def test_a_refusal_stops_this_pass_and_the_next(collect, site, clock, status, retry, days):
    site.offer(*"123")
    site.pages["/d/2.html"] = (status, "", {"Retry-After": retry})
    result = collect()
    assert (result.code, site.asked[-1], statuses()) == (2, "/d/2.html", {"1": "listed"})
    assert f"answered {status}" in result.err
    site.offer(*"123")
    site.asked.clear()
    clock.skip(days - 0.1)
    assert (collect().code, site.asked) == (2, [])
    clock.skip(0.2)
    assert collect().json["new"] == 2


def test_a_second_pass_is_refused_and_a_kill_loses_nothing(collect, site):
    reached, release = threading.Event(), threading.Event()
    site.offer(*"123")
    site.pages["/d/3.html"] = lambda: (reached.set(), release.wait(120), 500)[-1]
    arguments = ["collect", "bikes", f"{site.url}/search", "--data", "ads", "--delay", "0"]
    with subprocess.Popen([Path(sys.executable).with_name("podium"), *arguments]) as first:
        try:
            assert reached.wait(120)
            second = collect()
        finally:
            first.kill()
            release.set()
    assert (second.code, "Another pass" in second.err, len(site.asked)) == (2, True, 6)
    assert list(statuses()) == ["1", "2"]
    site.offer(*"123")
    assert collect().json["new"] == 1
    assert [row["id"] for row in rows("ads.csv")] == ["1", "2", "3"]


@pytest.mark.parametrize("writes", range(6, 10))
def test_a_full_disk_leaves_the_files_whole(collect, site, monkeypatch, writes):
    site.offer("1")
    collect()
    site.offer("2", "3")
    room = iter(range(writes - 1))

    def sync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        assert "No space left" in collect().err
    collect()
    for name in ("ads.csv", "sightings.csv"):
        assert [row["id"] for row in rows(name)] == ["1", "2", "3"]


def test_the_owners_rows_and_columns_are_kept(collect, site):
    Path("ads").mkdir()
    mine = '\ufeffNote;ID;title;body;price\r\n"a;b";007;Mine;"two\r\nlines";12,5\r\n'
    Path("ads/ads.csv").write_bytes(mine.encode())
    Path("ads/sightings.csv").write_text("seen,id,by\n2026-02-01,007,me")
    site.offer("1")
    collect()
    own, new = rows("ads.csv", ";")
    assert list(own.values())[:6] == ["a;b", "007", "Mine", "two\nlines", "12,5", ""]
    assert (new["Note"], new["ID"], new["price"]) == ("", "1", "1200")
    assert Path("ads/sightings.csv").read_text() == (
        "seen,id,by,status\n2026-02-01,007,me,listed\n2026-03-02,1,,listed\n"
    )
    before = Path("ads/ads.csv").read_bytes()
    site.offer("2")
    collect()
    assert Path("ads/ads.csv").read_bytes().startswith(before)


def test_adding_the_status_column_keeps_the_labels_that_absence_gave(collect, site, podium):
    Path("ads").mkdir()
    Path("ads/ads.csv").write_text("id,title,body,posted\na,A,,2026-01-01\nb,B,,2026-01-01\n")
    Path("ads/sightings.csv").write_text(
        "id,seen\na,2026-01-02\nb,2026-01-02\nb,2026-01-09\nb,2026-02-09\n"
    )
    site.offer("1", "2")
    collect()
    podium("label", "bikes", "--data", "ads", "--out", "ads/train.csv")
    assert {row["id"]: row["sold"] for row in rows("train.csv")} == {"a": "1", "b": "0"}
    assert [row["seen"] for row in rows("sightings.csv") if row["status"] == "gone"] == [
        "2026-01-09"
    ]


def test_a_table_that_cannot_be_read_is_left_alone(collect, site):
    Path("ads").mkdir()
    Path("ads/ads.csv").write_bytes(content := b"id,title,body\n1,Caf\xe9,\n")
    result = collect()
    assert (result.code, site.asked, Path("ads/ads.csv").read_bytes()) == (2, [], content)
    assert "line 2" in result.err
    assert "--encoding" not in result.err


def test_a_formula_stays_text_behind_one_apostrophe(collect, site, clock, podium):
    titles = ['=HYPERLINK("x","y")', "'=already", "@home", '- 26" wheels', "'90s bike"]
    site.offer(*"01234")
    for n, title in enumerate(titles):
        site.pages[f"/d/{n}.html"] = site.ad(title, "+1 bell", place="=A1")
    collect()
    site.pages["/d/0.html"] = site.notice()
    for days in (1, 30):
        clock.skip(days)
        collect()
    podium("label", "bikes", "--data", "ads", "--out", "ads/train.csv")
    cells = [cell for name in ("ads.csv", "train.csv") for r in rows(name) for cell in r.values()]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    stored = [(row["title"], row["body"], row["region"]) for row in rows("train.csv")]
    assert stored == [("'" * (t != "'90s bike") + t, "'+1 bell", "'=A1") for t in titles]


def test_an_ad_that_could_not_be_read_back_is_not_stored(collect, site):
    site.offer("1", "2")
    site.pages["/d/1.html"] = site.ad(posted="=NOW()")
    assert collect().json["unknown"] == 1
    assert statuses() == {"2": "listed"}


def test_saved_pages_count_for_the_day_they_were_saved(podium, site):
    Path("saved").mkdir()
    for name, page in {"1": site.ad(), "9": site.notice(), "list": site.results("/d/2")}.items():
        Path(f"saved/{name}.html").write_text(page)
    undated = podium("collect", "bikes", "saved", "--data", "ads")
    assert undated.code == 2 and "--seen" in undated.err and not Path("ads").exists()
    Path("saved").rename("2026-03-02")
    Path("saved").mkdir()
    Path("2026-03-02").rename("saved/2026-03-02")
    assert podium("collect", "bikes", "saved", "--data", "ads", "--json").json["unknown"] == 1
    Path("later").mkdir()
    Path("later/1.html").write_text(site.notice())
    podium("collect", "bikes", "later", "--data", "ads", "--seen", "2026-03-09")
    assert Path("ads/sightings.csv").read_text() == (
        "id,seen,status\n1,2026-03-02,listed\n1,2026-03-09,deleted\n"
    )


def test_the_real_markup_served_on_loopback(collect, site, shared):
    def page(name):
        text = (shared / "listing-pages" / name).read_text(encoding="utf-8")
        return re.sub(r"(https?:)?//[\w.]*craigslist\.org", site.url, text)

    site.pages = {
        "/search": page("search.html"),
        "/search?s=10": page("search-2.html"),
        "/view/d/sampletown-2019-cervelo-r3-road/SampLeAdToken01xYzAbCd": page("ad.html"),
        "/bik/d/sampletown-bianchi-via-nirone-7/9900000101.html": page("ad-2.html"),
    }
    assert collect().json["unknown"] == 18
    assert [(row["id"], row["price"], row["images"]) for row in rows("ads.csv")] == [
        ("SampLeAdToken01xYzAbCd", "1850", "4"),
        ("9900000101", "1050", "3"),
    ]


@pytest.mark.parametrize("source", [[], [""], ["127.0.0.1/search"], ["no-such-folder"]])
def test_there_is_no_default_address(podium, source):
    assert podium("collect", "bikes", *source, "--data", "ads").code == 2
    assert not Path("ads").exists()


def test_a_notice_says_more_than_the_status_that_it_comes_with(collect, site, clock):
    site.offer(*"abc")
    collect()
    site.pages["/d/a.html"] = 404, site.notice("has expired."), {}
    site.pages["/d/b.html"] = 410, site.notice("has been flagged for removal."), {}
    site.pages["/d/c.html"] = 404, "<html><body><h2>Not found</h2></body></html>", {}
    clock.skip(1)
    collect()
    assert statuses() == {"a": "expired", "b": "flagged", "c": "listed"}


@pytest.mark.parametrize("start", ["id,seen\n9,2026-03-01,\n", "id,seen,status\n9,2026-03-01,,\n"])
def test_rows_are_added_to_a_file_whose_rows_end_in_a_separator(collect, site, start):
    Path("ads").mkdir()
    Path("ads/sightings.csv").write_text(start)
    site.offer("1")
    assert collect().json["new"] == 1
    assert collect().json["listed"] == 1


def test_saved_pages_from_the_future_are_refused(podium):
    Path("pages/2999-03-09").mkdir(parents=True)
    Path("pages/2999-03-09/1.html").write_text("<html></html>")
    result = podium("collect", "bikes", "pages", "--data", "ads")
    assert result.code == 2 and "in the future" in result.err and not Path("ads").exists()
