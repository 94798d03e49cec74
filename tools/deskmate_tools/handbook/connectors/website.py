"""Crawls a website below one address, as its robots.txt allows."""

import asyncio
import codecs
import hashlib
import mimetypes
import re
import zlib
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from html import unescape
from pathlib import PurePosixPath
from typing import Any

import httpx
from bs4 import BeautifulSoup
from protego import Protego

from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.connectors import Connector, Item, Memos, Readers, Root
from deskmate_tools.handbook.connectors.service import RefusedError, Reply, Service, web_address
from deskmate_tools.handbook.connectors.settings import ConnectorSettings
from deskmate_tools.handbook.files import MAX_FILE_BYTES
from deskmate_tools.handbook.readers import SUFFIXES

_AGENT = "Deskmate"
_MOST_SITEMAPS = 50
_LONGEST_CRAWL_DELAY = 30
_LOCATION = re.compile(r"<loc>\s*(?:<!\[CDATA\[)?\s*([^<>\s\]]+)")


class Robots:
    def __init__(self, site: Service, root: httpx.URL, text: str = "") -> None:
        self._site, self._root, self._rules = site, root, Protego.parse(text)

    @classmethod
    async def fetch(cls, site: Service, root: httpx.URL) -> "Robots":
        """A missing file allows everything. A failing one raises, because it forbids everything (RFC 9309)."""
        reply = await site.send(str(root.join("/robots.txt")), follow_redirects=True)
        return cls(site, root, reply.body.decode("utf-8-sig", "replace") if reply.status == httpx.codes.OK else "")

    def allow(self, url: httpx.URL) -> bool:
        return self._rules.can_fetch(str(url), _AGENT)

    async def pause(self) -> None:
        await asyncio.sleep(min(self._rules.crawl_delay(_AGENT) or 0, _LONGEST_CRAWL_DELAY))

    async def sitemap_pages(self) -> list[str]:
        sitemaps, pages = list(self._rules.sitemaps) or ["/sitemap.xml"], []
        for number, address in enumerate(sitemaps):  # An index adds to the list.
            if number == _MOST_SITEMAPS:
                break
            text = await self._sitemap(address)
            found = [unescape(location) for location in _LOCATION.findall(text)]
            if "<sitemapindex" in text:
                sitemaps += [one for one in found if one not in sitemaps]
            else:
                pages += found
        return pages

    async def _sitemap(self, address: str) -> str:
        with suppress(httpx.InvalidURL, zlib.error):
            url = self._root.join(address)
            if url.netloc == self._root.netloc and self.allow(url):
                await self.pause()
                reply = await self._site.send(str(url))
                data = reply.body if reply.status == httpx.codes.OK else b""
                if data.startswith(b"\x1f\x8b"):
                    data = zlib.decompressobj(wbits=31).decompress(data, MAX_FILE_BYTES)
                return data.decode("utf-8", "replace")
        return ""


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

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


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
    data = reply.body
    if reply.charset and kind in _TYPES:
        with suppress(LookupError, UnicodeError):  # The readers see no headers, and a byte order mark tells them.
            data = codecs.BOM_UTF8 + data.decode(reply.charset).lstrip("\ufeff").encode()
    if suffix != ".html":
        return WebPage(file_name(url), suffix, data)
    page = BeautifulSoup(data, "html.parser")
    base = page.select_one("base[href]")
    links = []
    for link in page.select("a[href]"):
        with suppress(httpx.InvalidURL, ValueError):
            links.append(
                str(plain_address(url.join(str(base["href"]) if base else "").join(str(link["href"]).strip())))
            )
    titles = (element.get_text(" ", strip=True) for element in (page.find("h1"), page.title) if element)
    name = next(filter(None, titles), file_name(url))
    for unseen in page.select("head, title, script, style, noscript, template"):
        unseen.extract()
    text = re.sub(r"\s+", " ", page.get_text(" ", strip=True))
    main = page.select_one("main") or page
    is_sign_in = bool(main.select_one("input[type=password]")) and len(text) < _LONGEST_SIGN_IN_PAGE
    return WebPage(name, suffix, data, list(dict.fromkeys(links)), is_sign_in, is_blank=not text)


MAX_ADDRESSES = 10_000
_MOST_REDIRECTS = 5
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class Website(Connector):
    def __init__(self, address: str, http: httpx.AsyncClient, settings: ConnectorSettings) -> None:
        self._start = plain_address(web_address(address))
        self.address = str(self._start)
        self._folder = re.sub(r"/(index\.\w+)?$", "", self._start.path)
        self._site = Service(self._start.host, http)
        self._robots = Robots(self._site, self._start)
        self._start_conditions: dict[str, str] = {}

    async def open(self) -> Root:
        self._robots = await Robots.fetch(self._site, self._start)
        if not self._robots.allow(self._start):
            raise ToolError(f"The robots.txt of {self._start.host} forbids {self.address}. Allow the agent Deskmate.")
        url, reply = await self._get(self._start, self._start_conditions)
        if reply is None:
            raise ToolError(
                f"{self.address} leads to {url.copy_with(query=None, userinfo=b'')}, which is not below it or is "
                "forbidden by robots.txt. Connect that address, unless it is a sign-in page."
            )
        if reply.status != httpx.codes.NOT_MODIFIED:
            page = await asyncio.to_thread(read_page, url, self._site.checked(reply))
            if page.is_sign_in or page.is_blank:
                raise ToolError(f"{self.address} shows no text without a sign-in or JavaScript. Add an export of it.")
            self._start_conditions = _conditions(reply)
        return Root(f"{self._start.host}{self._folder}")

    async def items(self, memos: Memos) -> AsyncIterator[Item]:
        """Known pages are visited even if nothing links to them now, so only the site's own word deletes one."""
        queue, queued = deque([self.address]), {self.address}

        def add(addresses: Iterable[str]) -> None:
            for address in self._wanted(addresses):
                if address not in queued:
                    queued.add(address)
                    queue.append(address)

        add([*memos, *await self._robots.sitemap_pages()])
        start, visits, visited, versions = None, 0, set(), Counter[str]()
        while queue:
            if (visits := visits + 1) > MAX_ADDRESSES:
                raise ToolError(f"It has more than {MAX_ADDRESSES:,} addresses. Connect a part of it.")
            address = queue.popleft()
            item = None if address in visited else await self._visit(httpx.URL(address), memos.get(address, {}))
            if not item or item.id in visited:
                continue
            visited.add(item.id)
            if item.version and item.version in versions:  # One page at a second address.
                versions[item.version] += address in memos
                continue
            versions[item.version] = 0
            add(item.memo.get("links", []))
            if address == self.address:
                start = item
            else:
                yield item
        if start and start.version and 2 * versions[start.version] >= len(memos) > 1:
            raise ToolError("Its pages now all show the same text, as they do during maintenance.")
        if start:
            yield start

    def _wanted(self, addresses: Iterable[str]) -> list[str]:
        wanted = []
        for address in addresses:
            with suppress(httpx.InvalidURL):
                url = plain_address(httpx.URL(address))
                if self._is_below(url) and is_worth_fetching(url):
                    wanted.append(str(url))
        return wanted

    def _is_below(self, url: httpx.URL) -> bool:
        on_site = url.netloc == self._start.netloc and url.scheme in (self._start.scheme, "https") and not url.userinfo
        return on_site and f"{url.path}/".startswith(f"{self._folder}/") and ".." not in re.split(r"[/\\]", url.path)

    async def _get(self, url: httpx.URL, headers: Mapping[str, str]) -> tuple[httpx.URL, Reply | None]:
        """The final address, with no reply if a crawl may not go there."""
        for _ in range(_MOST_REDIRECTS + 1):
            if not (self._is_below(url) and self._robots.allow(url)):
                return url, None
            await self._robots.pause()
            reply = await self._site.send(str(url), headers=headers)
            if reply.status not in (301, 302, 303, 307, 308):
                return url, reply
            url, headers = plain_address(url.join(reply.headers.get("Location", ""))), {}
        raise ToolError(f"It redirects more than {_MOST_REDIRECTS} times.")

    async def _visit(self, url: httpx.URL, memo: Mapping[str, Any]) -> Item | None:
        """None for a page that is gone."""
        try:
            url, reply = await self._get(url, memo.get("conditions", {}))
            if reply is None or reply.status in (404, 410):
                return None
            if reply.status == httpx.codes.NOT_MODIFIED and memo:
                return self._item(url, memo, None)
            if reply.status in (401, 403):
                return replace(self._item(url, {"name": memo.get("name")}, None), readers=Readers.NARROWER)
            page = await asyncio.to_thread(read_page, url, self._site.checked(reply))
            if page.is_blank and memo.get("has_text"):
                raise ToolError("it now shows no text without JavaScript")
        except RefusedError:
            raise
        except ToolError as error:
            return replace(self._item(url, memo, error), version="")
        if page.is_sign_in:
            return replace(self._item(url, {"name": memo.get("name")}, None), readers=Readers.NARROWER)
        found = {"name": page.name, "suffix": page.suffix, "version": page.digest, "links": self._wanted(page.links)}
        return self._item(url, found | {"conditions": _conditions(reply), "has_text": not page.is_blank}, page)

    def _item(self, url: httpx.URL, memo: Mapping[str, Any], fetched: WebPage | ToolError | None) -> Item:
        async def load() -> bytes:
            if isinstance(fetched, ToolError):
                raise fetched
            return (fetched or read_page(url, self._site.checked(await self._site.send(str(url))))).data

        parts = url.raw_path.partition(b"?")[0].decode().split("/")
        folders = ("/".join(parts[:end]) for end in range(self._folder.count("/") + 2, len(parts) + 1))
        return Item(
            id=str(url),
            name=memo.get("name") or file_name(url),
            url=str(url),
            version=memo.get("version", ""),
            load=load,
            suffix=memo.get("suffix", ".html"),
            inside=tuple(str(url.join(folder + end)) for folder in folders for end in ("", "/", "/index.html")),
            memo=memo,
        )


def _conditions(reply: Reply) -> dict[str, str]:
    return {ask: reply.headers[said] for said, ask in _CONDITIONS.items() if said in reply.headers}
