"""A Notion workspace: pages, the blocks that lead to other pages, and databases."""

import uuid
from dataclasses import dataclass, field

from aiohttp import web

from tests.standins.document_service import DocumentService, paged

TOKEN = "ntn_notion-secret"


@dataclass
class Page:
    title: str
    markdown: str = ""
    properties: dict = field(default_factory=dict)
    edited: str = "2020-05-04T10:00:00.000Z"
    shared: bool = True
    in_trash: bool = False
    unknown_block_ids: list = field(default_factory=list)
    is_database: bool = False


class NotionServer(DocumentService):
    def __init__(self):
        super().__init__()
        self.pages, self.children, self.token, self.cuts_queries_short = {}, {}, TOKEN, False
        self.me = {"object": "user", "type": "bot", "bot": {"owner": {"type": "workspace", "workspace": True}}}
        self.app.router.add_get("/v1/users/me", self._me)
        self.app.router.add_get("/v1/{kind:pages|databases}/{id}", self._object)
        self.app.router.add_get("/v1/pages/{id}/markdown", self._markdown)
        self.app.router.add_get("/v1/blocks/{id}/children", self._blocks)
        self.app.router.add_post("/v1/data_sources/source-{id}/query", self._query)

    def add(self, parent, title, markdown="", **details):
        kind = "child_database" if details.get("is_database") else "child_page"
        page_id = self.block(parent, kind, title=title)
        self.pages[page_id] = Page(title, markdown, **details)
        return page_id

    def block(self, parent, kind, **content):
        block_id = str(uuid.UUID(int=len(self.children) + 1))
        self.children[block_id] = []
        if parent:
            self.children[parent].append({"object": "block", "id": block_id, "type": kind, kind: content})
        return block_id

    def link(self, page_id):
        return f"https://app.notion.com/p/Page-2030-{page_id.replace('-', '')}"

    def refusal(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return _error(401, "unauthorized")
        if request.headers.get("Notion-Version") != "2026-03-11":
            return _error(400, "missing_version")

    def _described(self, page_id):
        page = self.pages[page_id]
        title = [{"plain_text": page.title}]
        shared = {"id": page_id, "url": self.link(page_id), "in_trash": page.in_trash, "last_edited_time": page.edited}
        if page.is_database:
            return shared | {"object": "database", "title": title, "data_sources": [{"id": f"source-{page_id}"}]}
        return shared | {"object": "page", "properties": {"Name": {"type": "title", "title": title}} | page.properties}

    def _shared(self, request):
        page = self.pages.get(request.match_info["id"])
        return page if page and page.shared else None

    async def _me(self, _request):
        return web.json_response(self.me)

    async def _object(self, request):
        if not (page := self._shared(request)):
            return _error(404, "object_not_found")
        if page.is_database != (request.match_info["kind"] == "databases"):
            return _error(400, "validation_error")
        return web.json_response(self._described(request.match_info["id"]))

    async def _markdown(self, request):
        if not (page := self._shared(request)):
            return _error(404, "object_not_found")
        missing = page.unknown_block_ids
        return web.json_response({"markdown": page.markdown, "truncated": bool(missing), "unknown_block_ids": missing})

    async def _blocks(self, request):
        blocks = [b | {"has_children": bool(self.children[b["id"]])} for b in self.children[request.match_info["id"]]]
        return _listing(blocks, request.query.get("start_cursor"))

    async def _query(self, request):
        rows = [self._described(block["id"]) for block in self.children[request.match_info["id"]]]
        if self.cuts_queries_short:
            return _listing(rows[:1], None, request_status={"type": "incomplete"})
        return _listing(rows, (await request.json()).get("start_cursor"))


def _listing(items, cursor, **more):
    results, cursor = paged(items, cursor)
    return web.json_response({"results": results, "has_more": bool(cursor), "next_cursor": cursor, **more})


def _error(status, code):
    return web.json_response({"object": "error", "status": status, "code": code, "message": code}, status=status)
