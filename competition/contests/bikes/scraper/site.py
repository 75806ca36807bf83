"""The only code that talks to a listing site. Every request passes the same rules."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from email.message import Message
from email.utils import parsedate_to_datetime
from urllib.parse import urljoin

import requests
import urllib3
from protego import Protego
from requests.adapters import HTTPAdapter

from competition.contests.bikes.scraper.pages import (
    PAGE_LIMIT,
    Ad,
    Ended,
    Page,
    Unknown,
    ad_id,
    parse_page,
)
from competition.contests.bikes.scraper.state import RateLimitState, State
from competition.core.version import VERSION
from models.errors import InputError

ROBOT = "podium"
AGENT = f"{ROBOT}/{VERSION} (automated collector of classified ads, for research)"
DAY = 24 * 3600
MAX_REDIRECTS = 5
MISSING = (404, 410)
MAX_DELAY = 600  # seconds


@dataclass(frozen=True)
class CrawlPolicy:
    delay: float
    daily_cap: int
    timeout: float


@dataclass(frozen=True)
class Reply:
    url: str
    status: int
    headers: Mapping[str, str]
    content: bytes


class CapReached(Exception):
    pass


class NoReply(Exception):
    pass


class Redirected(NoReply):
    """To another site, which is never fetched."""

    def __init__(self, url: str) -> None:
        super().__init__(f"it redirects to {url[:200]}, which is on another site")
        self.origin = origin_of(url)


class Site:
    def __init__(self, url: str, state: State, policy: CrawlPolicy) -> None:
        if not (origin := origin_of(url)):
            raise InputError(f"{url!r} is not an http or https address of a page of results.")
        self.url, self.origin, self.state, self.policy = url, origin, state, policy
        self.limits = state.sites.setdefault(origin, RateLimitState())
        self.robots = Protego.parse("")
        self.requests = 0

    def read_robots(self) -> None:
        """The first request of a pass. Without a clear answer there is no second one."""
        try:
            reply = self._follow(f"{self.origin}/robots.txt")
            if reply.status not in (200, 204, *MISSING):
                raise NoReply(f"the site answered {reply.status}")
            if reply.status == 200 and len(reply.content) > PAGE_LIMIT:
                raise NoReply(f"it is larger than the limit of {PAGE_LIMIT >> 20} MiB")
        except NoReply as error:
            advice = "Check the address, or try again later."
            if isinstance(error, Redirected) and error.origin:
                moved = error.origin + _request(self.url).path_url
                advice = f"If the site has moved, collect from {moved}"
            raise InputError(
                f"Cannot read {self.origin}/robots.txt: {error}. Nothing is fetched without it. "
                f"{advice}"
            ) from error
        if reply.status == 200:
            self.robots = Protego.parse(reply.content.decode("utf-8-sig", "replace"))
        rate = self.robots.request_rate(ROBOT)
        delay = max(
            self.robots.crawl_delay(ROBOT) or 0,
            rate.seconds / max(rate.requests, 1) if rate else 0,
        )
        if delay > MAX_DELAY:
            raise InputError(
                f"{self.origin}/robots.txt asks for {delay:g} s between requests, which is too "
                "slow to collect at. Save the pages yourself, and give their folder."
            )
        self.limits.crawl_delay = delay
        self.state.save()

    def page(self, url: str) -> Page:
        try:
            reply = self._follow(url)
        except NoReply as error:
            return Unknown(str(error))
        if reply.status not in (200, *MISSING):
            return Unknown(f"the site answered {reply.status}")
        header = Message()
        header["Content-Type"] = reply.headers.get("Content-Type", "")
        page = parse_page(reply.content, reply.url, header.get_content_charset() or "utf-8")
        if reply.status in MISSING:  # a notice may come with such a status, and says more
            return page if isinstance(page, Ended) else Ended("gone")
        if isinstance(page, Ad) and ad_id(url) not in (ad_id(reply.url), page.id):
            return Unknown("it redirects to another ad")
        return page

    def _follow(self, url: str) -> Reply:
        for _ in range(MAX_REDIRECTS + 1):
            reply = self._send(url)
            if reply.status not in (301, 302, 303, 307, 308) or "Location" not in reply.headers:
                return reply
            try:
                url = urljoin(reply.url, reply.headers["Location"])
            except ValueError:
                raise NoReply("it redirects to something that is not an address") from None
            if origin_of(url) != self.origin:
                raise Redirected(url)
        raise NoReply(f"it redirects more than {MAX_REDIRECTS} times")

    def _send(self, url: str) -> Reply:
        if origin_of(url) != self.origin:
            raise NoReply(f"{url[:200]} is outside {self.origin}")
        request = _request(url)
        url = str(request.url)  # as it will be sent, without any ../
        if not self.robots.can_fetch(url, ROBOT):
            raise NoReply(f"robots.txt forbids {url[:200]}")
        self._take_turn()
        timeout = self.policy.timeout
        adapter, deadline = HTTPAdapter(), time.monotonic() + timeout
        try:
            # An adapter, unlike a session, follows no redirect and uses no proxy or password file.
            with adapter.send(request, stream=True, timeout=timeout) as response:
                status, content = response.status_code, bytearray()
                wait = _seconds(response.headers.get("Retry-After", ""))
                if status in (403, 429):
                    advice = "Check the site's terms, and use a longer --delay."
                    self._stop(status, max(wait, DAY), advice)
                if status == 503 and wait > 0:
                    self._stop(status, wait, "Try again then.")
                while status in (200, *MISSING) and len(content) <= PAGE_LIMIT:
                    if not (block := response.raw.read1(2**16, decode_content=True)):
                        break
                    if time.monotonic() > deadline:
                        raise requests.Timeout
                    content += block
                return Reply(url, status, response.headers, bytes(content))
        except (requests.Timeout, urllib3.exceptions.TimeoutError) as error:
            raise NoReply(f"no whole answer came within {timeout:g} s") from error
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise NoReply(f"the connection failed ({type(error).__name__})") from error
        finally:
            adapter.close()
            self.limits.last_request = time.time()

    def _take_turn(self) -> None:
        """Wait, and count the request before it is sent, so that a kill cannot hide it."""
        limits = self.limits
        if time.time() < limits.stopped_until:
            raise InputError(f"{self.origin} stopped an earlier pass. {self._pause()}")
        if limits.day != (day := today().isoformat()):
            limits.day, limits.requests = day, 0
        if limits.requests >= self.policy.daily_cap:
            raise CapReached
        delay = max(self.policy.delay, limits.crawl_delay)
        time.sleep(min(delay, max(0, limits.last_request + delay - time.time())))
        limits.requests += 1
        limits.last_request = time.time()
        self.state.save()
        self.requests += 1

    def _stop(self, status: int, wait: float, advice: str) -> None:
        self.limits.stopped_until = time.time() + min(wait, 365 * DAY)
        self.state.save()
        raise InputError(
            f"{self.origin} answered {status}, so the pass has stopped. What it had read is kept. "
            f"{self._pause()} {advice}"
        )

    def _pause(self) -> str:
        until = datetime.fromtimestamp(self.limits.stopped_until, UTC)
        return f"No request goes there until {until:%Y-%m-%d %H:%M:%S} UTC."


def _seconds(retry_after: str) -> float:
    """The wait that the header asks for, as a number of seconds or as a date."""
    with suppress(ValueError, OverflowError):
        until = parsedate_to_datetime(retry_after)
        return until.replace(tzinfo=until.tzinfo or UTC).timestamp() - time.time()
    return float(retry_after) if retry_after.strip().isdecimal() else 0


def today() -> date:
    return datetime.fromtimestamp(time.time(), UTC).date()


def origin_of(url: str) -> str | None:
    """The scheme, host and port that a request for `url` would go to."""
    with suppress(ValueError):
        parts = urllib3.util.parse_url(str(_request(url).url))
        if parts.scheme in ("http", "https") and parts.host and not parts.auth:
            default_port = parts.port in (None, 80 if parts.scheme == "http" else 443)
            return f"{parts.scheme}://{parts.host}{'' if default_port else f':{parts.port}'}"
    return None


def _request(url: str) -> requests.PreparedRequest:
    return requests.Request("GET", url, {"User-Agent": AGENT, "Accept-Encoding": "gzip"}).prepare()
