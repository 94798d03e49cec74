"""A Confluence Cloud site with one space, also reachable through Atlassian's gateway."""

import base64
from dataclasses import dataclass, field

from aiohttp import web

from tests.standins.document_service import DocumentService, paged

EMAIL, TOKEN = "bot@example.com", "ATATT-confluence-secret"
EVERYONE = "access-class all-licensed-users"
GATEWAY = "/ex/confluence/cloud-1"


@dataclass
class Content:
    title: str
    body: str = ""
    parent: str | None = None
    type: str = "page"
    status: str = "current"
    version: int = 1
    viewers: list = field(default_factory=list)
    """The groups that it is restricted to."""
    attachments: dict = field(default_factory=dict)
    """Each one's version and bytes, by name."""


class ConfluenceServer(DocumentService):
    def __init__(self, store):
        super().__init__()
        self.store, self.contents, self.token, self.space_viewers = store, {}, TOKEN, ["user ann", "group hr", EVERYONE]
        self.roles = None
        """Those who have a role in the space, on a site with role-based access."""
        routes = {
            "/api/v2/spaces": self._spaces,
            "/api/v2/spaces/7/permissions": self._grants,
            "/api/v2/spaces/7/role-assignments": self._roles,
            "/api/v2/spaces/7/pages": self._pages,
            "/api/v2/pages/{id}": self._page,
            "/api/v2/{type}s/{id}/ancestors": self._ancestors,
            "/api/v2/pages/{id}/attachments": self._attachments,
            "/rest/api/content/{id}/child/attachment/{file}/download": self._download,
            "/rest/api/content/{id}/restriction/byOperation/read": self._restrictions,
        }
        for path, handler in routes.items():
            for prefix in ("", GATEWAY):
                self.app.router.add_get(f"{prefix}/wiki{path}", handler)

    def refusal(self, request):
        if (
            request.headers.get("Authorization")
            != "Basic " + base64.b64encode(f"{EMAIL}:{self.token}".encode()).decode()
        ):
            return web.json_response({"code": 401, "message": "Unauthorized"}, status=401)

    def _listing(self, request, items):
        results, cursor = paged(items, request.query.get("cursor"))
        links = {"next": f"{request.path.removeprefix(GATEWAY)}?cursor={cursor}"} if cursor else {}
        return web.json_response({"results": results, "_links": links})

    def _described(self, content_id):
        page = self.contents[content_id]
        return {
            "id": content_id,
            "status": page.status,
            "title": page.title,
            "parentId": page.parent,
            "version": {"number": page.version, "createdAt": "2030-05-04T10:00:00.000Z"},
            "_links": {"webui": f"/spaces/HR/pages/{content_id}"},
        }

    async def _spaces(self, request):
        return self._listing(request, [{"id": "7", "key": "HR", "name": "People"}][: request.query["keys"] == "HR"])

    async def _grants(self, request):
        read = {"key": "read", "targetType": "space"}
        viewers = [{"type": kind, "id": name} for kind, name in map(str.split, self.space_viewers)]
        return self._listing(request, [{"principal": one, "operation": read} for one in viewers])

    async def _roles(self, request):
        if self.roles is None:
            raise web.HTTPNotFound
        holders = [{"principalType": kind, "principalId": name} for kind, name in map(str.split, self.roles)]
        return self._listing(request, [{"principal": one, "roleId": "1"} for one in holders])

    async def _pages(self, request):
        wanted = request.query.getall("status", ["current", "archived"])
        ids = [key for key, one in self.contents.items() if one.type == "page" and one.status in wanted]
        return self._listing(request, list(map(self._described, ids)))

    async def _page(self, request):
        if not (page := self.contents.get(request.match_info["id"])):
            raise web.HTTPNotFound
        body = {kind: {"value": page.body} for kind in request.query.getall("body-format", [])}
        return web.json_response(self._described(request.match_info["id"]) | {"body": body})

    async def _ancestors(self, request):
        """Only the nearest, as for a long line of them."""
        content = self.contents[request.match_info["id"]]
        if content.type != request.match_info["type"]:
            raise web.HTTPNotFound
        parents = [{"id": content.parent, "type": self.contents[content.parent].type}] if content.parent else []
        return web.json_response({"results": parents})

    async def _attachments(self, request):
        page = request.match_info["id"]
        files = [
            {"id": f"att{page}-{name}", "title": name, "version": {"number": version}}
            | {"webuiLink": f"/pages/viewpageattachments.action?pageId={page}&preview={name}"}
            for name, (version, _) in self.contents[page].attachments.items()
        ]
        return self._listing(request, files)

    async def _download(self, request):
        name = request.match_info["file"].partition("-")[2]
        raise web.HTTPFound(self.store.signed(name, self.contents[request.match_info["id"]].attachments[name][1]))

    async def _restrictions(self, request):
        """Without those that it inherits."""
        groups = [{"name": name} for name in self.contents[request.match_info["id"]].viewers]
        return web.json_response({"restrictions": {"user": {"results": []}, "group": {"results": groups}}})
