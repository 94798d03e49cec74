"""What a crawl needs to know of one reply from a website."""

import codecs
import hashlib
import mimetypes
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import httpx
from bs4 import BeautifulSoup

from deskmate_tools.handbook.connectors.service import Reply
from deskmate_tools.handbook.readers import SUFFIXES

AGENT = "Deskmate"
_TYPES = {"text/html": ".html", "application/xhtml+xml": ".html", "text/markdown": ".md", "text/plain": ".txt"}
_NOT_DOCUMENTS = ("image/", "audio/", "video/", "font/", "text/css", "text/javascript", "application/zip")
_LONGEST_SIGN_IN_PAGE = 1000


@dataclass(frozen=True)
class WebPage:
    name: str
    suffix: str
    data: bytes
    links: list[str] = field(default_factory=list)
    is_sign_in: bool = False
    is_blank: bool = False
    noindex: bool = False
    canonical: str | None = None
    body: str = ""
    """The text of an HTML page, without its title and the site's menus."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def pattern(self) -> str:
        """The same for pages that differ only in numbers."""
        return _short_digest(re.sub(r"[\W\d]+", " ", f"{self.name} {self.body}")) if self.body else self.digest

    @property
    def wordings(self) -> list[str]:
        """Pages that share one read alike. A notice may keep a page's title, or quote its address or an ID."""
        title, body = (" ".join(w for w in text.split() if not re.search("[/%]", w)) for text in (self.name, self.body))
        unnumbered = " ".join(word for word in body.split() if not re.search(r"\d", word))
        return [_short_digest(f"{title}\n{unnumbered}"), _short_digest(body or title)] if self.suffix == ".html" else []


def _short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def plain_address(url: httpx.URL) -> httpx.URL:
    """Without what names no other page: a fragment, or a campaign's tags."""
    query = b"&".join(part for part in url.query.split(b"&") if not part.startswith(b"utm_"))
    return url.copy_with(fragment=None, raw_path=url.raw_path.partition(b"?")[0] + (b"?" + query if query else b""))


def is_worth_fetching(url: httpx.URL) -> bool:
    return not (mimetypes.guess_type(url.path)[0] or "").startswith(_NOT_DOCUMENTS)


def file_name(url: httpx.URL) -> str:
    return PurePosixPath(url.path).name or url.host


def read_page(url: httpx.URL, reply: Reply) -> WebPage:
    kind = reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    named = PurePosixPath(url.path).suffix.lower()
    stated = _TYPES.get(kind) or mimetypes.guess_extension(kind) or ".bin"
    suffix = named if named in SUFFIXES and stated != ".html" else stated
    data, rules = reply.body, reply.headers.get_list("X-Robots-Tag")
    if reply.charset and kind in _TYPES:
        with suppress(LookupError, UnicodeError):  # The readers see no headers, and a byte order mark tells them.
            data = codecs.BOM_UTF8 + data.decode(reply.charset).lstrip("\ufeff").encode()
    if suffix != ".html":
        return WebPage(file_name(url), suffix, data, noindex=_says_noindex(rules))
    page = BeautifulSoup(data, "html.parser")
    links, canonical = _addresses(url, page, "a[href]"), _addresses(url, page, "link[rel~=canonical i][href]")
    rules += [str(tag["content"]) for name in ("robots", AGENT) for tag in page.select(f"meta[name={name} i][content]")]
    titles = (element.get_text(" ", strip=True) for element in (page.find("h1"), page.title) if element)
    name = next(filter(None, titles), file_name(url))
    for unseen in page.select("head, title, script, style, noscript, template"):
        unseen.extract()
    text = re.sub(r"\s+", " ", page.get_text(" ", strip=True))
    main = page.select_one("main") or page
    is_sign_in = bool(main.select_one("input[type=password]")) and len(text) < _LONGEST_SIGN_IN_PAGE
    for frame in main.select("h1, nav, header, footer"):
        frame.extract()
    body = main.get_text(" ", strip=True)
    return WebPage(
        name, suffix, data, links, is_sign_in, not text, _says_noindex(rules), next(iter(canonical), None), body
    )


def _addresses(url: httpx.URL, page: BeautifulSoup, selector: str) -> list[str]:
    base, found = page.select_one("base[href]"), []
    for link in page.select(selector):
        with suppress(httpx.InvalidURL, ValueError):
            found.append(
                str(plain_address(url.join(str(base["href"]) if base else "").join(str(link["href"]).strip())))
            )
    return list(dict.fromkeys(found))


def _says_noindex(rules: list[str]) -> bool:
    """A rule that starts with another crawler's name, such as "googlebot: noindex", is not for us."""
    ours = (rule.lower().strip().removeprefix(f"{AGENT.lower()}:") for rule in rules)
    general = (rule for rule in ours if not re.match(r"\s*(?!max-|unavailable_after)[\w-]+\s*:", rule))
    return any(
        {"noindex", "none"} & set(re.sub(r"[\w-]+:\s*\w+", "", rule).replace(",", " ").split()) for rule in general
    )
