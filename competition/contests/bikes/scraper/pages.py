"""What a classified page says, in Craigslist's markup. A doubtful page is Unknown, never Ended."""

import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from lxml import etree
from lxml.etree import _Element as Element

PAGE_LIMIT = 5 * 2**20  # bytes, unpacked
BLOCKS = ("p", "div", "li", "td", "h1", "h2", "h3")  # a space keeps their words apart
NOTICES = {
    "this posting has been deleted by its author": "deleted",
    "this posting has expired": "expired",
    "this posting has been flagged for removal": "flagged",
}


@dataclass(frozen=True)
class Result:
    id: str
    url: str
    title: str
    price: int | None


@dataclass(frozen=True)
class ResultsPage:
    results: list[Result]
    next: str | None  # the address of the next page, where this one links to it


@dataclass(frozen=True)
class Ad:
    id: str | None
    url: str
    post_id: str | None
    title: str
    body: str
    price: int | None
    posted: str
    images: int
    region: str


@dataclass(frozen=True)
class Ended:
    reason: str


@dataclass(frozen=True)
class Unknown:
    cause: str


Page = ResultsPage | Ad | Ended | Unknown


def parse_page(content: bytes, url: str = "", encoding: str = "utf-8") -> Page:
    """`url` is where the page came from, for its relative links."""
    if len(content) > PAGE_LIMIT:
        return Unknown(f"the page is larger than the limit of {PAGE_LIMIT >> 20} MiB")
    try:
        content = content.decode(encoding).encode()
    except (ValueError, LookupError):
        return Unknown(f"the page is not {encoding.upper()} text")
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = None
    with suppress(etree.LxmlError):
        root = etree.fromstring(content, parser)
    if root is None:
        return Unknown("the page is empty")
    if parser.error_log.filter_from_fatals():  # libxml2 drops the rest of such a page
        return Unknown("the page's markup is nested too deeply")
    # An ad comes first: its title and body are a stranger's words, and may quote a notice.
    if root.xpath("//*[@id='postingbody' or @id='titletextonly']"):
        if not re.search(rb"(?i)</(body|html)\b", content):
            return Unknown("the ad's page is cut short")
        return _ad(root, url)
    if root.xpath(f"//*[{_has('cl-static-search-results')}]"):
        return _search(root, url)
    for heading in root.xpath("//h2[not(ancestor::h2)]"):
        if reason := NOTICES.get(_text([heading]).lower().rstrip(".[?] ")):
            return Ended(reason)
    return Unknown("the page is not a list of results, an ad or a removal notice")


def ad_id(url: str) -> str | None:
    """The last part of an ad's address."""
    with suppress(ValueError):
        name = urlsplit(url).path.rstrip("/").rpartition("/")[2].removesuffix(".html")
        if re.fullmatch(r"\w[\w-]{0,99}", name, re.ASCII):
            return name
    return None


def _search(root: Element, url: str) -> ResultsPage:
    results = []
    row = _has("cl-static-search-result")
    for item in root.xpath(f"//li[{row} and not(ancestor::li[{row}])]"):
        link = _link(url, item.xpath(".//a/@href"))
        if link and (name := ad_id(link)):
            title = _text(item.xpath(f".//*[{_has('title')}]"))
            results.append(Result(name, link, title, _price(item)))
    following = root.xpath(f"//*[@rel='next' or (self::a and {_has('next')})]/@href")
    return ResultsPage(results, _link(url, following))


def _ad(root: Element, url: str) -> Ad | Unknown:
    titles, bodies = (root.xpath(f"//*[@id='{name}']") for name in ("titletextonly", "postingbody"))
    info = f"//p[{_has('postinginfo')} and not(ancestor::*[@id='postingbody'])]"
    posted = root.xpath(f"{info}[contains(., 'osted')]/time/@datetime")
    if not (_text(titles) and bodies and posted and posted[0].strip()):
        return Unknown("the ad lacks a title, a body or a time of posting")
    heading = titles[0].getparent()
    if heading is None:
        return Unknown("the ad's title stands outside the page")
    address = _link(url, root.xpath("//link[@rel='canonical']/@href")) or url
    number = re.search(r"[0-9]+", _text(root.xpath(f"{info}[contains(., 'post id')]")))
    place = _text(titles[0].xpath("following-sibling::span[not(@class)]"))
    pictures = root.xpath(f"//*[{_has('slide')} or {_has('thumb')}]/@data-imgid")
    return Ad(
        id=ad_id(address),
        url=address,
        post_id=number[0] if number else None,
        title=_text(titles),
        body=_body(bodies[0]),
        price=_price(heading),
        posted=posted[0].strip(),
        images=len(set(pictures)),
        region=place.removeprefix("(").removesuffix(")"),
    )


def _body(section: Element) -> str:
    """One line for each <br>, without the QR code's block."""
    lines: list[list[str]] = [[]]
    walk = etree.iterwalk(section, events=("start", "end"))
    for event, node in walk:
        lines[-1].append(" " if node.tag in BLOCKS else "")
        if event == "end":
            if node is not section:
                lines[-1].append(node.tail or "")
        elif node.tag == "br":
            lines.append([])
        elif node.tag in ("script", "style") or "print-information" in node.get("class", ""):
            walk.skip_subtree()
        else:
            lines[-1].append(node.text or "")
    return "\n".join(" ".join("".join(line).split()) for line in lines).strip()


def _price(within: Element) -> int | None:
    text = _text(within.xpath(f".//*[{_has('price')}]"))
    match = re.fullmatch(r"\D*([0-9]{1,12}|[0-9]{1,3}(?:[,. ][0-9]{3}){1,3})(?:[.,]\d\d)?\D*", text)
    return int(re.sub(r"\D", "", match[1])) if match else None


def _has(name: str) -> str:
    return f"contains(concat(' ', normalize-space(@class), ' '), ' {name} ')"


def _text(nodes: list[Element]) -> str:
    return " ".join(nodes[0].xpath("string()").split()) if nodes else ""


def _link(base: str, hrefs: list[str]) -> str | None:
    with suppress(ValueError):
        return urljoin(base, hrefs[0].strip()) if hrefs else None
    return None
