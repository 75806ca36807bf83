"""One polling pass, over a site or over a folder of saved pages."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from competition.contests.bikes.scraper.collection import Collection, Tracked, open_collection
from competition.contests.bikes.scraper.labelling import DAYS
from competition.contests.bikes.scraper.missing import MissingAds
from competition.contests.bikes.scraper.pages import (
    PAGE_LIMIT,
    Ad,
    Ended,
    Page,
    Result,
    ResultsPage,
    Unknown,
    ad_id,
    parse_page,
)
from competition.contests.bikes.scraper.site import CapReached, CrawlPolicy, Site, origin_of, today
from models.errors import InputError

log = logging.getLogger("podium")


@dataclass
class Tally:
    new: int = 0
    listed: int = 0  # tracked ads that are still there
    ended: Counter[str] = field(default_factory=Counter)
    unknown: int = 0
    unchecked: int = 0  # left by the daily cap
    off_site: int = 0
    requests: int = 0


def collect_site(url: str, folder: Path, policy: CrawlPolicy) -> Tally:
    with open_collection(folder) as collection:
        site = Site(url, collection.state, policy)
        first: Page | None = None
        results: dict[str, str] = {}
        with suppress(CapReached):
            site.read_robots()
            if isinstance(first := site.page(url), ResultsPage):
                for result in _results(site, url, first):
                    results[result.id] = result.url
        missing = MissingAds(collection, results, first)
        queue = _queue(collection.ads, results)
        here = [(name, link) for name, link in queue if origin_of(link) == site.origin]
        tally = Tally(unchecked=len(here), off_site=len(queue) - len(here))
        try:
            with suppress(CapReached):
                for name, link in missing.with_probe_first(here):
                    if page := missing.screen(name, site.page(link), today()):
                        _record(collection, tally, name, link, page, today())
                    tally.unchecked -= 1
            for name, page, day in missing.settle():
                _record(collection, tally, name, "", page, day)
        finally:
            collection.state.save()
    tally.requests = site.requests
    if site.limits.requests >= policy.daily_cap:
        log.warning("The daily cap of %d requests is reached.", policy.daily_cap)
    if first and not isinstance(first, ResultsPage):
        cause = first.cause if isinstance(first, Unknown) else "there is no list of results there"
        raise InputError(
            f"No results could be read from {url}: {cause}. "
            f"Tracked ads that were checked all the same: {len(here) - tally.unchecked}."
        )
    return tally


def collect_saved(pages: Path, folder: Path, seen: date | None = None) -> Tally:
    """A page counts for the day `seen`, or else for the one that its folder is named after."""
    files = [
        file
        for file in sorted(pages.rglob("*"))
        if file.suffix.lower() in (".html", ".htm") and file.name[0] != "." and file.is_file()
    ]
    if not files:
        raise InputError(f"{pages} holds no saved pages, whose names end in .html.")
    days = {file: seen or _day_of(file, pages) for file in files}
    if (last := max(days.values())) > today() + timedelta(days=1):  # a zone may be ahead of UTC
        raise InputError(f"{last} is in the future. Correct --seen, or the folder's name.")
    tally = Tally()
    with open_collection(folder) as collection:
        collection.state.save()
        notices = []
        for file, day in days.items():
            with file.open("rb") as stream:
                page = parse_page(stream.read(PAGE_LIMIT + 1))
            if isinstance(page, Ended):
                notices.append((file, page, day))
            elif isinstance(page, Ad) and (name := page.id or ad_id(file.stem)):
                _record(collection, tally, name, page.url, page, day)
            elif not isinstance(page, ResultsPage):
                unnamed = Unknown("neither the page nor its file name gives the ad's id")
                _unknown(tally, file, page if isinstance(page, Unknown) else unnamed)
        for file, notice, day in notices:  # a notice does not say whose it is
            if file.stem in collection.ads:
                _record(collection, tally, file.stem, "", notice, day)
            else:
                _unknown(tally, file, Unknown("name a notice after its collected ad, as ID.html"))
    return tally


def _day_of(file: Path, pages: Path) -> date:
    """Never the file's own time, which a copy, a download or a checkout changes."""
    for name in reversed([pages.resolve().name, *file.parent.relative_to(pages).parts]):
        with suppress(ValueError):
            if (day := date.fromisoformat(name)).isoformat() == name:
                return day
    raise InputError(
        f"Nothing shows on which day {file} was saved. Give it as --seen YYYY-MM-DD, or keep each "
        "day's pages in a folder of that name."
    )


def _results(site: Site, url: str, first: ResultsPage) -> Iterator[Result]:
    """Those of the first page, and then of the second."""
    yield from first.results
    if first.results:
        second = site.page(first.next or _with_offset(url, len(first.results)))
        if isinstance(second, ResultsPage):
            yield from second.results
        elif isinstance(second, Unknown):
            log.warning("The second page of results was not read: %s.", second.cause)


def _with_offset(url: str, offset: int) -> str:
    parts = urlsplit(url)
    query = [pair for pair in parse_qsl(parts.query, keep_blank_values=True) if pair[0] != "s"]
    return parts._replace(query=urlencode([*query, ("s", offset)]), fragment="").geturl()


def _queue(ads: dict[str, Tracked], results: dict[str, str]) -> list[tuple[str, str]]:
    """The ads to fetch. Under a cap, those that still need a label come before new ones."""
    day = today()
    ranked = [((1, day), name, link) for name, link in results.items() if name not in ads]
    for name, ad in ads.items():
        # Results lag behind a removal, so an ad is back only if they show it on a later day.
        back = ad.ended and ad.ended < day and name in results
        if (link := results.get(name, ad.url)) and (not ad.ended or back):
            last = ad.last or date.min
            settled = ad.ended or (ad.posted and last - ad.posted >= timedelta(DAYS))
            ranked.append(((2 if settled or last >= day else 0, last), name, link))
    return [(name, link) for _, name, link in sorted(ranked, key=lambda entry: entry[0])]


def _record(
    collection: Collection, tally: Tally, name: str, url: str, page: Page, day: date
) -> None:
    tracked = name in collection.ads
    if isinstance(page, Ad) and tracked:
        collection.record(name, "listed", day)
        tally.listed += 1
    elif isinstance(page, Ad):
        if error := collection.add(name, url, page, day):
            _unknown(tally, name, Unknown(error))
        else:
            tally.new += 1
    elif isinstance(page, Ended):
        if tracked:
            collection.record(name, page.reason, day)
        tally.ended[page.reason] += 1
    else:
        _unknown(tally, name, page if isinstance(page, Unknown) else Unknown("it is not an ad"))


def _unknown(tally: Tally, name: object, page: Unknown) -> None:
    log.warning("%s is unknown: %s.", name, page.cause)
    tally.unknown += 1
