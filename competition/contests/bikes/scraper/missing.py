"""When a bare 404 means that an ad is gone, and not that the site has a fault."""

from collections.abc import Collection as Ids
from collections.abc import Iterator
from datetime import date

from competition.contests.bikes.scraper.collection import Collection
from competition.contests.bikes.scraper.pages import Ad, Ended, Page, ResultsPage, Unknown

GONE = Ended("gone")


class MissingAds:
    """The 404s of one pass. One counts if an earlier pass saw it too, and this pass is healthy."""

    def __init__(self, collection: Collection, listed: Ids[str], results: Page | None) -> None:
        self.listed, self.results = listed, results
        self.since = collection.state.missing
        for name, day in list(self.since.items()):
            ad = collection.ads.get(name)
            if name in listed or ad is None or (ad.last or day) > day:
                del self.since[name]
        self.repeated: list[str] = []
        self.served = self.failed = 0

    def with_probe_first(self, queue: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Start with a listed ad, so that a pass that the cap cuts short can still be healthy."""
        probe = next((ad for ad in queue if self.since and ad[0] in self.listed), None)
        return sorted(queue, key=lambda ad: ad != probe)

    def screen(self, name: str, page: Page, day: date) -> Page | None:
        """The page as it counts now, or None for a repeated 404, which waits for `settle`."""
        if page != GONE:
            self.served += isinstance(page, Ad | Ended)
            return page
        if name in self.listed:
            self.failed += 1
            return Unknown("its page is missing, but the results still list it")
        if self.results == GONE:
            return Unknown("its page is missing, and so is the page of results")
        if name in self.since:
            self.repeated.append(name)
            return None
        self.since[name] = day
        return Unknown("its page is missing, and a later pass must confirm that it is gone")

    def settle(self) -> Iterator[tuple[str, Page, date]]:
        """What each repeated 404 means, with the day of the first one."""
        # Results lag behind removals, so a healthy site may list a few missing pages.
        healthy = isinstance(self.results, ResultsPage) and self.served >= max(self.failed, 1)
        unsure = Unknown("its page is still missing, but the site may not be working")
        for name in self.repeated:
            yield name, GONE if healthy else unsure, self.since[name]
