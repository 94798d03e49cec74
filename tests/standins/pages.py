"""A web site for `fetch_page`."""

from aiohttp import web

from tests.standins.server import StandIn, hang


class PageServer(StandIn):
    def __init__(self):
        super().__init__()
        self.hosts = []
        self.app.router.add_get("/{page}", self._page)

    async def _page(self, request):
        self.hosts.append(request.host)
        match request.match_info["page"]:
            case "redirect":
                raise web.HTTPFound(request.query.get("to", "/redirect"))
            case "huge":
                return web.Response(text="word " * 500_000)
            case "slow":
                await hang()
            case "program":
                return web.Response(body=b"\0")
        return web.Response(text="<h1>News</h1><p>The canteen opens on 3 May.</p>", content_type="text/html")
