"""A listing site on loopback, with generated pages."""

import html
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from competition.contests.bikes.scraper import site as site_module


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.agents.add(self.headers["User-Agent"])
        page = self.server.pages.get(self.path, 404)
        page = page() if callable(page) else page
        if not isinstance(page, tuple):
            page = (page, "", {}) if isinstance(page, int) else (200, page, {})
        status, body, headers = page
        body = body.encode() if isinstance(body, str) else body
        with suppress(OSError):  # the collector may have hung up
            self.send_response(status)
            for key, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(key, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Listings(ThreadingHTTPServer):
    """`pages` maps a path to a text, a status, (status, body, headers), or a function for one."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.asked, self.agents = {}, [], set()

    def offer(self, *names, path="/search"):
        self.pages[path] = self.results(*(f"/d/{name}.html" for name in names))
        for name in names:
            self.pages[f"/d/{name}.html"] = self.ad(f"Bike {name}")

    @staticmethod
    def results(*links, more=""):
        rows = "".join(
            f'<li class="cl-static-search-result"><a href="{link}"><div class="title">Bike</div>'
            "</a></li>"
            for link in links
        )
        return f'<html><body><ol class="cl-static-search-results">{rows}</ol>{more}</body></html>'

    @staticmethod
    def ad(title="Bike", body="Rides well.", posted="2026-03-01T09:00:00-0800", place="Hillside"):
        return (
            f'<html><body><h1><span><span id="titletextonly">{html.escape(title)}</span> '
            f'<span class="price">$1,200</span><span> ({place})</span></span></h1>'
            f'<section id="postingbody">{body}</section>'
            f'<p class="postinginfo">posted: <time datetime="{posted}"></time></p></body></html>'
        )

    @staticmethod
    def notice(words="has been deleted by its author."):
        return f"<html><body><h2>This posting {words}</h2></body></html>"


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Even with a broken guard, no test can reach another machine."""
    resolve = socket.getaddrinfo

    def loopback(host, *arguments, **options):
        assert host == "127.0.0.1"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback)


def serve():
    with Listings() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def site():
    yield from serve()


@pytest.fixture
def elsewhere():
    yield from serve()


@pytest.fixture
def clock(monkeypatch):
    """The collector's time, from noon on 2026-03-02. Sleeping only moves it."""
    clock = SimpleNamespace(now=1_772_452_800.0, monotonic=time.monotonic)
    clock.time = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    clock.skip = lambda days: clock.sleep(days * 86_400)
    monkeypatch.setattr(site_module, "time", clock)
    return clock


@pytest.fixture
def collect(podium, site, clock):
    return lambda *more: podium(
        "collect", "bikes", f"{site.url}/search", "--data", "ads", "--json", *more
    )
