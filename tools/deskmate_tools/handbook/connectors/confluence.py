"""Reads a Confluence Cloud space: its current pages and their attachments, with inherited restrictions."""

import re
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from html import escape
from typing import Any

import httpx
from bs4 import BeautifulSoup, Tag

from deskmate_tools.errors import BadInputError, ToolError
from deskmate_tools.handbook.connectors import Connector, Item, Memos, Readers, Root
from deskmate_tools.handbook.connectors.service import DENIED, Service, required_secret, web_address
from deskmate_tools.handbook.connectors.settings import ConnectorSettings
from deskmate_tools.web import ServiceError

_DATA_CENTER = (
    "Only Confluence Cloud can be connected. For Data Center or Server, export the space as HTML "
    "(Space tools › Content Tools › Export), and add the zip with `deskmate handbook add`."
)
_ADVICE = (
    "Check DESKMATE_CONFLUENCE_EMAIL and DESKMATE_CONFLUENCE_TOKEN. A token expires within a year, "
    "and a scoped one needs DESKMATE_CONFLUENCE_API_URL."
)
_NOT_SHOWN = (401, *DENIED)
"""A token that lacks a scope is answered like a wrong one."""
_EVERYONE = {f"access-class {name}" for name in ("all-licensed-users", "authenticated-users", "anonymous-users")}
"""No group is among them: nothing shows whether one holds all staff."""
_STRICTEST_FIRST = (Readers.NARROWER, Readers.UNKNOWN, Readers.SAME)


class Confluence(Connector):
    def __init__(self, address: str, http: httpx.AsyncClient, settings: ConnectorSettings) -> None:
        url = web_address(address)
        self._is_atlassian = url.host.endswith(".atlassian.net")
        space = re.match(r"/wiki/(spaces|display)/([\w~:.-]+)(/pages/\d+|/folder/\d+)?", url.path)
        if not self._is_atlassian and not (space and space[1] == "spaces"):
            raise BadInputError(f"That is not a Confluence Cloud space's address. {_DATA_CENTER}")
        if not space:
            raise BadInputError(f"Give the space's address, such as https://{url.host}/wiki/spaces/HR.")
        self._wiki = f"{'https' if self._is_atlassian else url.scheme}://{url.netloc.decode()}/wiki"
        self._key = space[2]
        self.address = f"{self._wiki}/spaces/{self._key}"
        if space[3]:
            raise BadInputError(f"That is one page, and only a whole space can be connected: {self.address}")
        token = required_secret(settings.confluence_token, "DESKMATE_CONFLUENCE_TOKEN", "an Atlassian API token")
        if not settings.confluence_email:
            raise BadInputError("Set DESKMATE_CONFLUENCE_EMAIL to the address of the token's account.")
        self._auth = (settings.confluence_email, token)
        gateway = str(settings.confluence_api_url or "").rstrip("/").removesuffix("/wiki")
        self._api = f"{gateway}/wiki" if gateway else self._wiki
        self._service = Service("Confluence", http, _ADVICE)
        self._space_id = ""
        self._pages: dict[str, Any] = {}
        self._own_readers: dict[str, Readers] = {}

    @classmethod
    def risks_a_secret(cls, address: str, settings: ConnectorSettings) -> bool:
        return not (settings.confluence_api_url or web_address(address).host.endswith(".atlassian.net"))

    async def open(self) -> Root:
        spaces = await self._get("/api/v2/spaces", {"keys": self._key}, missing=DENIED)
        if not spaces or not spaces["results"]:
            hint = "" if spaces or self._is_atlassian else f" {_DATA_CENTER}"
            raise ToolError(f"Confluence shows this account no space {self._key}. {_ADVICE}{hint}")
        space = spaces["results"][0]
        self._space_id = space["id"]
        viewers = await self._viewers()
        return Root(space.get("name") or self._key, bool(viewers & _EVERYONE), shows_permissions=True, grants=viewers)

    async def items(self, memos: Memos) -> AsyncIterator[Item]:
        listed = await self._list(f"/api/v2/spaces/{self._space_id}/pages", {"status": "current"})
        self._pages, self._own_readers = {page["id"]: page for page in listed}, {}
        for page in self._pages.values():
            readers = await self._readers(page)
            yield self._item(page, page["title"], readers, partial(self._body, page), page["_links"]["webui"], ".html")
            for file in await self._list(f"/api/v2/pages/{page['id']}/attachments", {"status": "current"}):
                path = f"/rest/api/content/{page['id']}/child/attachment/{file['id']}/download"
                load = partial(self._service.download, self._api + path, auth=self._auth)
                link = file.get("webuiLink") or page["_links"]["webui"]
                item = self._item(file, f"{page['title']}/{file['title']}", readers, load, link)
                yield replace(item, memo={"page": page["id"]})

    async def is_closed(self, item_id: str, memo: Mapping[str, Any]) -> bool:
        path = f"/api/v2/pages/{memo.get('page') or item_id.partition(' ')[2]}"
        page = await self._get(path, {"status": ["current", "archived", "trashed"]}, missing=DENIED)
        return not page or page.get("spaceId", self._space_id) != self._space_id

    def _item(self, content: Any, name: str, readers: Readers, load: Any, link: str, suffix: str = "") -> Item:
        saved = content["version"].get("createdAt")
        return Item(
            id=f"{self._wiki} {content['id']}",
            name=name,
            url=self._wiki + link,
            version=str(content["version"]["number"]),
            load=load,
            suffix=suffix,
            readers=readers,
            modified=date.fromisoformat(saved[:10]) if saved else None,
        )

    async def _body(self, page: Any) -> bytes:
        whole = await self._get(f"/api/v2/pages/{page['id']}", {"body-format": "storage"})
        return to_html(page["title"], whole["body"]["storage"]["value"])

    async def _viewers(self) -> frozenset[str]:
        """The groups and classes of users that may view the space. Every role includes viewing."""
        grants = await self._grants("permissions", _NOT_SHOWN)
        viewing = [
            one for one in grants if (one["operation"]["key"], one["operation"]["targetType"]) == ("read", "space")
        ]
        roles = await self._grants("role-assignments", (400, *_NOT_SHOWN))  # Not every site has roles.
        named = [
            *(f"{one['principal']['type']} {one['principal']['id']}" for one in viewing),
            *(f"{one['principal']['principalType']} {one['principal']['principalId']}" for one in roles),
        ]
        viewers = (one.lower().replace("_", "-") for one in named)
        return frozenset(one for one in viewers if not one.startswith("user "))

    async def _grants(self, kind: str, not_shown: tuple[int, ...]) -> list[Any]:
        try:
            return await self._list(f"/api/v2/spaces/{self._space_id}/{kind}", {})
        except ServiceError as error:
            if error.status not in not_shown:
                raise
            return []

    async def _readers(self, page: Any) -> Readers:
        """A page's own reply leaves out what it inherits, so every ancestor is asked, folders included."""
        levels = [page["id"]]
        while page.get("parentId") in self._pages and page["parentId"] not in levels:
            page = self._pages[page["parentId"]]
            levels.append(page["id"])
        higher = await self._ancestors(page["id"]) if page.get("parentId") else []
        found = {await self._restriction(level) for level in (*levels, *(higher or []))}
        return min(found | ({Readers.UNKNOWN} if higher is None else set()), key=_STRICTEST_FIRST.index)

    async def _ancestors(self, page_id: str) -> list[str] | None:
        """None if they cannot be read. A long line of them comes in parts, the nearest first."""
        ancestors: list[str] = []
        kind, highest = "page", page_id
        while reply := await self._get(f"/api/v2/{kind}s/{highest}/ancestors", {"limit": 250}, missing=_NOT_SHOWN):
            if not (new := [one for one in reply["results"] if one["id"] not in ancestors]):
                return ancestors
            ancestors += [one["id"] for one in new]
            kind, highest = new[0].get("type", "page"), new[0]["id"]
            if highest in self._pages and not self._pages[highest].get("parentId"):
                return ancestors
        return None

    async def _restriction(self, content_id: str) -> Readers:
        if content_id not in self._own_readers:
            path = f"/rest/api/content/{content_id}/restriction/byOperation/read"
            reply = await self._get(path, {"expand": "restrictions.user,restrictions.group"}, missing=_NOT_SHOWN)
            named = [(reply or {}).get("restrictions", {}).get(kind, {}).get("results") for kind in ("user", "group")]
            readers = Readers.NARROWER if any(named) else Readers.UNKNOWN if None in named else Readers.SAME
            self._own_readers[content_id] = readers
        return self._own_readers[content_id]

    async def _list(self, path: str, params: dict[str, Any]) -> list[Any]:
        """The next page's link lacks the gateway's path, so only its cursor is used."""
        results: list[Any] = []
        cursors: list[str] = []
        while True:
            reply = await self._get(path, params | {"limit": 250} | ({"cursor": cursors[-1]} if cursors else {}))
            results += reply["results"]
            if not (link := reply.get("_links", {}).get("next")):
                return results
            if (cursor := httpx.URL(link).params["cursor"]) in cursors:
                raise ToolError("Confluence's listing does not end.")
            cursors.append(cursor)

    async def _get(self, path: str, params: dict[str, Any], missing: tuple[int, ...] = ()) -> Any:
        return await self._service.json(self._api + path, params=params, auth=self._auth, missing=missing)


_UNSHOWN = ("ac:placeholder", "ac:task-id", "ac:task-uuid", "ac:adf-attribute", "ac:image")
_NAVIGATION = ("toc", "children", "pagetree", "anchor", "attachments", "recently-updated", "contentbylabel")
_EMOTICONS = {"tick": "✓", "cross": "✗"}
_BLOCKS = {"ac:task-list": "ul", "ac:task": "li", "ac:plain-text-body": "pre"}
_INLINE = ("ac:task-body", "ac:link-body", "ac:plain-text-link-body", "ac:inline-comment-marker")


def to_html(title: str, storage: str) -> bytes:
    """An included page is named and not expanded: it may have fewer readers than this one."""
    storage = re.sub(r"<!\[CDATA\[(.*?)\]\]>", lambda found: escape(found[1]), storage, flags=re.DOTALL)
    page = BeautifulSoup(storage, "html.parser")
    has_top_heading = page.find("h1") is not None
    for element in reversed(page.find_all(True)):  # The innermost first.
        if has_top_heading and re.fullmatch(r"h[1-5]", element.name):
            element.name = f"h{int(element.name[1]) + 1}"
        else:
            _convert(element)
    return f"\ufeff<html><body><h1>{escape(title)}</h1>{page}</body></html>".encode()


def _convert(element: Tag) -> None:
    name = element.name
    if name in _UNSHOWN or (name == "ac:adf-content" and _has_fallback(element)):
        element.extract()
    elif name == "time":
        element.replace_with(element.get_text() or str(element.get("datetime", "")))
    elif name == "ac:emoticon":
        sign = element.get("ac:emoji-fallback") if element.get("ac:emoji-id") else None
        known = _EMOTICONS.get(str(element.get("ac:name")))
        element.replace_with(known or (str(sign) if sign and not str(sign).startswith(":") else ""))
    elif name == "ac:task-status":
        element.replace_with("☑ " if element.get_text(strip=True) == "complete" else "☐ ")
    elif name == "ac:link":
        element.replace_with(element.get_text() or _target(element))
    elif name in ("ac:structured-macro", "ac:macro"):
        _convert_macro(element)
    elif name in _INLINE:
        element.unwrap()
    elif name.startswith("ac:") and name != "ac:parameter":
        element.name, element.attrs = _BLOCKS.get(name, "div"), {}


def _has_fallback(content: Tag) -> bool:
    """The newer editor saves a panel or a decision twice."""
    extension = content.find_parent("ac:adf-extension")
    return bool(extension and extension.find(["div", "ac:adf-fallback"], recursive=False))


def _target(link: Tag) -> str:
    for attribute in ("ri:content-title", "ri:filename", "ri:space-key"):
        if target := link.find(True, {attribute: True}):
            return str(target[attribute])
    return "(a person named on the page)" if link.find("ri:user") else str(link.get("ac:anchor", ""))


def _convert_macro(macro: Tag) -> None:
    parameters = {
        str(parameter.get("ac:name", "")): parameter.extract().get_text(" ", strip=True)
        for parameter in macro.find_all("ac:parameter", recursive=False)
    }
    kind = macro.get("ac:name")
    if kind in _NAVIGATION or parameters.get("hidden") == "true":
        macro.extract()
    elif kind == "status":
        macro.replace_with(parameters.get("title", ""))
    elif kind in ("include", "excerpt-include"):
        macro.name, macro.attrs, macro.string = "p", {}, f"See the page “{parameters.get('', '')}”."
    else:
        macro.name, macro.attrs = "div", {}
        if title := parameters.get("title") or parameters.get("label"):
            macro.name = "details"
            macro.insert(0, BeautifulSoup(f"<summary>{escape(title)}</summary>", "html.parser"))
