"""A handbook's website, which answers conditional requests."""

import zlib

from aiohttp import web

from tests.standins.document_service import DocumentService


class WebsiteServer(DocumentService):
    def __init__(self):
        super().__init__()
        self.files, self.redirects, self.sent = {}, {}, []
        self.headers, self.otherwise = {}, lambda request: None
        """`otherwise` gives the HTML at an address that has no file."""
        self.app.router.add_get("/{path:.*}", self._file)

    def page(self, path, title, text, *links, head=""):
        anchors = "".join(f'<a href="{link}">more</a>' for link in links)
        self.file(
            path,
            f"<head>{head}</head><nav>{anchors}</nav><main><h1>{title}</h1><p>{text}</p></main>".encode(),
            "text/html",
        )

    def file(self, path, data, kind="text/plain"):
        self.files[path] = data, kind

    async def _file(self, request):
        if request.path in self.redirects:
            raise web.HTTPFound(self.redirects[request.path])
        if request.path not in self.files:
            if html := self.otherwise(request):
                return web.Response(text=html, content_type="text/html")
            raise web.HTTPNotFound
        data, kind = self.files[request.path]
        tag = f'"{zlib.crc32(data)}"'
        if request.headers.get("If-None-Match") == tag:
            return web.Response(status=304)
        self.sent.append(request.path)
        return web.Response(body=data, headers={"Content-Type": kind, "ETag": tag} | self.headers.get(request.path, {}))
