"""Reads a Notion page or database, and everything below it that is shared with the connection."""

import json
import re
import uuid
from collections import deque
from collections.abc import AsyncIterator, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import httpx

from deskmate_tools.errors import BadInputError, ToolError
from deskmate_tools.handbook.connectors import Connector, Item, Memos, Readers, Root
from deskmate_tools.handbook.connectors.service import DENIED, DeniedError, Service, required_secret
from deskmate_tools.handbook.connectors.settings import ConnectorSettings

API_VERSION = "2026-03-11"
_ID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}(?![0-9a-f])", re.IGNORECASE)
_UNKNOWN_BLOCK = re.compile(r"<unknown\b[^>]*>")
_SETTLED_AFTER = timedelta(minutes=2)
"""Edit times are cut to the minute, so a younger one may hide a second edit."""
_MOST_PARTS = 200
_NOT_THAT_TYPE = (400, *DENIED)
_MAY_BE_CLOSED = ("synced_block", "unsupported")
"""Blocks whose children can be on an unshared page, or of a type that the API does not hand out."""
_READS_TOO_MUCH = (
    "DESKMATE_NOTION_TOKEN is a personal token, which can read pages that were never shared. "
    "Create an internal connection, add it to the handbook's top page, and use its token."
)


class Notion(Connector):
    """It walks the tree, because Notion's search lags and misses pages. Notion shows no permissions."""

    def __init__(self, address: str, http: httpx.AsyncClient, settings: ConnectorSettings) -> None:
        if not (ids := _ID.findall(re.split(r"[?#]", address)[0])):
            raise BadInputError("Give a Notion page's link, from Share › Copy link. It ends in the page's ID.")
        self._root = str(uuid.UUID(ids[-1]))
        self.address = _address(self._root)
        token = required_secret(settings.notion_token, "DESKMATE_NOTION_TOKEN", "an internal connection's token")
        self._headers = {"Authorization": f"Bearer {token}", "Notion-Version": API_VERSION}
        self._api = str(settings.notion_url).rstrip("/")
        self._service = Service("Notion", http, "Check DESKMATE_NOTION_TOKEN.")
        self._files = Service("Notion's file store", http)
        self._top: Any = None

    async def open(self) -> Root:
        me = await self._get("/users/me", _NOT_THAT_TYPE) or {}
        if me.get("type") == "person" or ((me.get("bot") or {}).get("owner") or {}).get("type") == "user":
            raise DeniedError(_READS_TOO_MUCH, at_once=True)
        self._top = await self._get(f"/pages/{self._root}", _NOT_THAT_TYPE)
        self._top = self._top or await self._get(f"/databases/{self._root}", _NOT_THAT_TYPE)  # A wiki is one.
        if not self._top or _is_deleted(self._top):
            raise ToolError("Notion does not show this page. Open its menu, and add the token's connection to it.")
        if self._top["object"] == "page":
            return Root(title_of(self._top))
        return Root("".join(part["plain_text"] for part in self._top["title"]))

    async def items(self, memos: Memos) -> AsyncIterator[Item]:
        queue: deque[tuple[Any, tuple[str, ...]]] = deque([(self._top, ())])
        seen = set()
        while queue:
            node, inside = queue.popleft()
            if node["id"] in seen or _is_deleted(node):
                continue
            seen.add(node["id"])
            inside = inside if node is self._top else (*inside, _address(node["id"]))
            if node["object"] != "page":
                queue += [(row, inside) for row in await self._rows(node)]
                continue
            blocks = await self._blocks(node["id"])
            yield self._page(node, blocks, inside)
            for item in self._attachments(node, blocks, inside):
                yield item
            for block in (block for block in blocks if block["type"] in ("child_page", "child_database")):
                is_page = block["type"] == "child_page"
                path = f"/{'pages' if is_page else 'databases'}/{block['id']}"
                if child := await self._get(path, DENIED if is_page else _NOT_THAT_TYPE):
                    queue.append((child, inside))
                elif is_page:
                    title = block["child_page"]["title"]
                    yield Item(block["id"], title, _address(block["id"]), readers=Readers.NARROWER)

    async def is_closed(self, item_id: str, memo: Mapping[str, Any]) -> bool:
        return not await self._get(f"/pages/{memo.get('page') or item_id.partition(' ')[0]}", _NOT_THAT_TYPE)

    def _page(self, page: Any, blocks: list[Any], inside: tuple[str, ...]) -> Item:
        edited = datetime.fromisoformat(page["last_edited_time"])
        # Editing a synced block's original may leave the pages that show it untouched.
        is_settled = datetime.now(UTC) - edited > _SETTLED_AFTER and not any(
            block["type"] == "synced_block" and block["synced_block"].get("synced_from") for block in blocks
        )

        async def load() -> bytes:
            return to_commonmark(page, await self._markdown(page["id"], set(), missing=()))

        version = edited.isoformat() if is_settled else ""
        return Item(
            page["id"], title_of(page), page["url"], version, load, ".md", modified=edited.date(), inside=inside
        )

    def _attachments(self, page: Any, blocks: list[Any], inside: tuple[str, ...]) -> list[Item]:
        """Uploaded files only: a linked one could be anywhere, with any readers."""
        files = [(block["id"], block[block["type"]]) for block in blocks if block["type"] in ("file", "pdf")]
        for name, field in page["properties"].items():
            files += [(f"{page['id']} {name} {n}", file) for n, file in enumerate(field.get("files") or [])]
        items = []
        for file_id, file in files:
            if file.get("type") == "file":
                url = httpx.URL(file["file"]["url"])
                name = f"{title_of(page)}/{file.get('name') or PurePosixPath(url.path).name}"
                load = partial(self._files.download, str(url))
                # Every upload has a path of its own, and only the signature changes between listings.
                items.append(Item(file_id, name, page["url"], url.path, load, inside=inside, memo={"page": page["id"]}))
        return items

    async def _markdown(self, block_id: str, fetched: set[str], missing: tuple[int, ...]) -> str:
        """A very long page comes in parts, which go where their placeholders stand."""
        fetched.add(block_id)
        if len(fetched) > _MOST_PARTS:
            raise ToolError("it is too long for Notion to hand out")
        reply = await self._get(f"/pages/{block_id}/markdown", missing) or {"markdown": ""}
        text: str = reply["markdown"]
        for part_id in (one for one in reply.get("unknown_block_ids", []) if one not in fetched):
            part = await self._markdown(part_id, fetched, _NOT_THAT_TYPE)
            tags = (tag for tag in _UNKNOWN_BLOCK.findall(text) if part_id.replace("-", "") in tag.replace("-", ""))
            text = text.replace(tag, part, 1) if (tag := next(tags, None)) else f"{text}\n{part}"
        return text

    async def _blocks(self, parent_id: str, missing: tuple[int, ...] = ()) -> list[Any]:
        """With those inside toggles, columns and lists, but not those of child pages."""
        blocks = []
        for block in await self._list(f"/blocks/{parent_id}/children", "GET", missing):
            blocks.append(block)
            if block.get("has_children") and block["type"] not in ("child_page", "child_database", "table"):
                blocks += await self._blocks(block["id"], _NOT_THAT_TYPE if block["type"] in _MAY_BE_CLOSED else ())
        return [block for block in blocks if not _is_deleted(block)]

    async def _rows(self, database: Any) -> list[Any]:
        tables = database["data_sources"] if database["object"] == "database" else [database]
        return [
            row for table in tables for row in await self._list(f"/data_sources/{table['id']}/query", "POST", DENIED)
        ]

    async def _list(self, path: str, method: str, missing: tuple[int, ...]) -> list[Any]:
        results: list[Any] = []
        paging: dict[str, Any] = {"page_size": 100}
        while True:
            request = {"params" if method == "GET" else "json": paging, "headers": self._headers}
            reply = await self._service.json(self._api + path, method=method, missing=missing, **request)
            if reply is None:
                return results
            if (reply.get("request_status") or {}).get("type") == "incomplete":
                raise ToolError("Notion listed only part of a database. It lists at most 10,000 rows.")
            results += reply["results"]
            if not reply["has_more"]:
                return results
            if reply["next_cursor"] in (None, paging.get("start_cursor")):
                raise ToolError("Notion's listing does not end.")
            paging, missing = paging | {"start_cursor": reply["next_cursor"]}, ()

    async def _get(self, path: str, missing: tuple[int, ...]) -> Any:
        return await self._service.json(self._api + path, headers=self._headers, missing=missing)


def _address(page_id: str) -> str:
    return f"https://www.notion.so/{page_id.replace('-', '')}"


def _is_deleted(node: Any) -> bool:
    return any(node.get(flag) for flag in ("in_trash", "is_archived", "archived"))


_TAG = r"(?<!\\)<"
_ATTRIBUTES = re.compile(r'\s*\{(?:[\w-]+="[^"]*"\s*)+\}\s*$')
_MEDIA = re.compile(rf"{_TAG}(image|video|audio)\b[^>]*>.*?</\1>|!\[[^\]]*\]\([^)]*\)")
_OWN_TAGS = re.compile(
    rf"{_TAG}/?(?:columns?|synced_block(?:_reference)?|span|file|pdf|image|video|audio|"
    r"page|database|mention-[\w-]+|unknown|empty-block|table_of_contents|meeting-notes|notes|transcript)\b[^>]*>"
)
_CHILD = re.compile(r"<(page|database)\b[^>]*>.*</\1>")
_SIGNED_LINK = re.compile(r"\[([^\]]*)\]\([^)]*[?&](?:X-Amz-|signature=)[^)]*\)", re.IGNORECASE)
_FOLD_LABEL = re.compile(r'<summary>(.*)</summary>|#+ (.+ \{[^{}]*toggle="true"[^{}]*\})')
_LIST_ITEM = re.compile(r"(?:[-*]|\d+\.) ")


def title_of(page: Any) -> str:
    titles = (_value(field) for field in page["properties"].values() if field["type"] == "title")
    return " ".join(next(titles, "").split()) or "Untitled"


def to_commonmark(page: Any, markdown: str) -> bytes:
    """A database row's values come first, as a list."""
    fields = ((name, _value(field)) for name, field in page["properties"].items() if field["type"] != "title")
    values = [f"- {name}: {' '.join(value.split())}" for name, value in fields if value]
    head = f"---\ntitle: {json.dumps(title_of(page), ensure_ascii=False)}\n---"
    return "\n\n".join([head, "\n".join(values), *_blocks(iter(markdown.splitlines()))]).encode()


def _blocks(lines: Iterator[str]) -> Iterator[str]:
    open_items: list[int] = []  # The depth of each list item that holds the line.
    folds: list[int] = []  # The same for headings that fold.
    heading_level = 0
    for line in lines:
        text = line.strip()
        depth = len(line) - len(line.lstrip("\t"))
        open_items = [outer for outer in open_items if outer < depth]
        while text and folds and folds[-1] >= depth:
            folds.pop()
            yield "</details>"
        label = _FOLD_LABEL.fullmatch(text)
        if (level := len(text) - len(text.lstrip("#"))) and not folds and (not label or level <= heading_level):
            label, heading_level = None, level  # As a fold, it would lie under the heading that it ends.
        if label:
            folds += [depth] if label[2] else []
            parts = "<details><summary>" if label[2] else "<summary>", _inline(label[2] or label[1]), "</summary>"
            yield from ("    " * len(open_items) + part for part in parts)
        elif text.startswith("```"):
            yield "\n".join(["```", *(one.removeprefix("\t" * depth) for one in _until(lines, "```")), "```"])
        elif re.match(r"<table[ >]", text):
            yield _table(text if "</table>" in text else "".join([text, *_until(lines, "</table>")]))
        elif not _CHILD.fullmatch(text) and (text := _inline(text)):
            yield "    " * len(open_items) + text
            if _LIST_ITEM.match(text):
                open_items.append(depth)


def _until(lines: Iterator[str], end: str) -> Iterator[str]:
    for line in lines:
        if line.strip().endswith(end):
            yield line.strip().removesuffix(end)
            return
        yield line


def _table(source: str) -> str:
    rows = [
        [_inline(cell or "").replace("\\|", "|").replace("|", "\\|") for cell in cells]
        for row in re.findall(r"<tr\b[^>]*>(.*?)</tr>", source)
        if (cells := re.findall(r"<t[dh]\b[^>]*?(?:/>|>(.*?)</t[dh]>)", row))
    ]
    if not rows:
        return ""
    opening, width = source.partition(">")[0], max(map(len, rows))
    # Many people never switch the header row on, so only a header column says that there is none.
    has_header = 'header-row="true"' in opening or 'header-column="true"' not in opening
    header = rows.pop(0) if has_header else []
    lines = [header + [""] * (width - len(header)), ["---"] * width, *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _inline(text: str) -> str:
    text = _SIGNED_LINK.sub(r"\1", _MEDIA.sub("", _ATTRIBUTES.sub("", text)))
    text = re.sub(rf"{_TAG}mention-date\b[^>]*>", _dates, text)
    text = re.sub(r"^- \[([ xX])\] ", lambda box: "- ☐ " if box[1] == " " else "- ☑ ", text)
    text = re.sub(rf"{_TAG}(/?)callout\b[^>]*>", r"<\1aside>", text)
    return _OWN_TAGS.sub("", text).strip()


def _dates(tag: re.Match[str]) -> str:
    parts = dict(re.findall(r'(\w+)="([^"]*)"', tag[0]))
    ends = (" ".join(filter(None, [parts.get(end), parts.get(f"{end}Time")])) for end in ("start", "end"))
    return " to ".join(filter(None, ends))


def _value(field: Any) -> str:
    """A property as text. Relations and files are only IDs and signed addresses, so they give none."""
    kind = field["type"]
    value = field.get(kind)
    if value is None:
        return ""
    match kind:
        case "title" | "rich_text":
            shown = (part for part in value if not part.get("annotations", {}).get("strikethrough"))
            return "".join(part["plain_text"] for part in shown)
        case "select" | "status":
            return str(value["name"])
        case "multi_select" | "people":
            return ", ".join(one["name"] for one in value if one.get("name"))
        case "date":
            return " to ".join(filter(None, [value["start"], value.get("end")]))
        case "checkbox" | "boolean":
            return "yes" if value else "no"
        case "formula" | "rollup":
            return _value(value)
        case "array":
            return ", ".join(filter(None, map(_value, value)))
        case "number" | "string" | "url" | "email" | "phone_number":
            return str(value)
    return ""
