"""Crawls a website below one address, as its robots.txt allows."""

import asyncio
import re
import zlib
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from html import unescape
from urllib.parse import unquote

import httpx
from protego import Protego

from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.connectors import Connector, Item, Memos, Readers, Root
from deskmate_tools.handbook.connectors.service import DeniedError, RefusedError, Reply, Service, web_address
from deskmate_tools.handbook.connectors.settings import ConnectorSettings
from deskmate_tools.handbook.connectors.survey import ENDLESS, Memo, Series, suddenly_alike, superseded
from deskmate_tools.handbook.connectors.webpage import (
    AGENT,
    WebPage,
    file_name,
    is_worth_fetching,
    plain_address,
    read_page,
)
from deskmate_tools.handbook.files import MAX_FILE_BYTES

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
        return self._rules.can_fetch(str(url), AGENT)

    async def pause(self) -> None:
        await asyncio.sleep(min(self._rules.crawl_delay(AGENT) or 0, _LONGEST_CRAWL_DELAY))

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


MAX_ADDRESSES = 10_000
_MOST_REDIRECTS = 5
_MOST_MERGED = 2
"""So many pages that now read alike may have been merged into one."""
_MOST_BYTES_IN_HAND = 100_000_000
"""Pages past this are fetched a second time when they are loaded."""
_NOTICE = "it now shows the same notice as other pages"
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class Website(Connector):
    def __init__(self, address: str, http: httpx.AsyncClient, settings: ConnectorSettings) -> None:
        self._start = plain_address(web_address(address))
        self.address = str(self._start)
        self._folder = re.sub(r"/(index\.\w+)?$", "", self._start.path)
        self._site = Service(self._start.host, http)
        self._robots = Robots(self._site, self._start)
        self._start_conditions: dict[str, str] = {}
        self._bytes_in_hand = 0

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
        """A page that may be a notice, or superseded, is given only once the whole site has been seen."""
        shown: dict[str, Item] = {}
        given, deferred = {}, []
        async for address, item, is_first in self._crawl(memos):
            shown[address] = replace(item, load=None)
            if not is_first:
                continue
            memo, given[item.id] = item.memo, item.memo
            is_marked = memo.get("noindex") or memo.get("canonical") not in (None, item.id) or memo.get("sign_in")
            if is_marked or (memos and memo.get("wordings") and memo != memos.get(item.id)):
                deferred.append(item)
            else:
                yield item
        notices = self._notices(memos, shown)
        led_to = {address: item.id for address, item in shown.items()} | {one: one for one in given}
        readable = {one: memo for one, memo in given.items() if memo.get("version")}
        reasons = superseded(readable, led_to.get(self.address, ""), led_to)
        for item in deferred:
            if item.id not in notices:
                yield replace(item, left_out=item.left_out or reasons.get(item.id))
        for address in notices:
            yield replace(self._item(httpx.URL(address), memos[address], None), left_out=_NOTICE)

    def _notices(self, memos: Memos, shown: Mapping[str, Item]) -> list[str]:
        """The known pages that now show a notice. It raises if the site as a whole does."""
        known = [one for one, memo in memos.items() if memo.get("version") and memo.get("suffix") == ".html"]
        closed = [one for one in known if one in shown and shown[one].memo.get("sign_in")]
        if len(closed) >= max(2, len(known) - 1):
            raise DeniedError("Its pages now all ask for a sign-in.")
        groups = suddenly_alike(memos, {address: item.memo for address, item in shown.items()})
        if any(2 * len(group) > len(known) for group in groups):
            raise DeniedError("Its pages now all read alike, as they do during maintenance or behind a sign-in.")
        return sorted({one for group in groups if len(group) > _MOST_MERGED for one in group if shown[one].id == one})

    async def _crawl(self, memos: Memos) -> AsyncIterator[tuple[str, Item, bool]]:
        """Each address, what it shows, and whether no earlier address showed that."""
        queue: deque[tuple[str, str | None]] = deque()
        queued, visited, versions, series = set(), set(), set(), Series()

        def add(addresses: Iterable[str], linked_from: str | None = None) -> None:
            for address in self._wanted(addresses):
                if address not in queued:
                    queued.add(address)
                    queue.append((address, linked_from))

        def addresses() -> Iterator[tuple[str, str | None]]:
            """Known pages are visited even if nothing links to them now, so only the site's own word deletes one."""
            for start in [self.address, *memos]:
                add([] if queued and series.is_endless(start) else [start])
                add(sitemap if start == self.address else [])
                while queue:
                    yield queue.popleft()

        sitemap = await self._robots.sitemap_pages()
        for visits, (address, linked_from) in enumerate(addresses(), 1):
            if visits > MAX_ADDRESSES:
                raise ToolError(f"It has more than {MAX_ADDRESSES:,} addresses. Connect a part of it.")
            if address in visited or not (item := await self._visit(httpx.URL(address), memos.get(address, {}))):
                continue
            is_first = item.id not in visited and not (item.version and item.version in versions)
            visited.add(item.id)
            versions.add(item.version)
            if is_first and item.version and series.ends_at(item.id, linked_from, item.memo):
                item = replace(item, left_out=ENDLESS)
            elif is_first:
                add(item.memo.get("links", []), item.id)
                add(filter(None, [item.memo.get("canonical")]))
            yield address, item, is_first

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

    async def _visit(self, asked: httpx.URL, memo: Memo) -> Item | None:
        """None for a page that is gone."""

        def closed(*, sign_in: bool) -> Item:
            return replace(
                self._item(asked, {"name": memo.get("name"), "sign_in": sign_in}, None), readers=Readers.NARROWER
            )

        url = asked
        try:
            # Earlier releases kept too little of a page to do without its text.
            url, reply = await self._get(asked, memo.get("conditions", {}) if "pattern" in memo else {})
            if reply is None and memo and asked.path in unquote(unquote(url.query.decode())):
                return closed(sign_in=True)  # A sign-in service is told where to send the visitor back to.
            if reply is None or reply.status in (404, 410):
                return None
            if reply.status == httpx.codes.NOT_MODIFIED and memo:
                return self._item(url, memo, None)
            if reply.status in (401, 403):
                return closed(sign_in=False)
            page = await asyncio.to_thread(read_page, url, self._site.checked(reply))
            if page.is_blank and memo.get("has_text"):
                raise ToolError("it now shows no text without JavaScript")
        except RefusedError:
            raise
        except ToolError as error:
            return replace(self._item(url, memo, error), version="")
        if page.is_sign_in:
            return closed(sign_in=True)
        found = {
            name: getattr(page, name) for name in ("name", "suffix", "noindex", "canonical", "pattern", "wordings")
        }
        found |= {"version": page.digest, "links": self._wanted(page.links), "has_text": not page.is_blank}
        self._bytes_in_hand += len(page.data) if page.wordings or page.noindex else 0
        in_hand = self._bytes_in_hand <= _MOST_BYTES_IN_HAND
        return self._item(url, found | {"conditions": _conditions(reply)}, page if in_hand else None)

    def _item(self, url: httpx.URL, memo: Memo, fetched: WebPage | ToolError | None) -> Item:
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
