"""Gives each domain an HTTP client that reaches only the hosts it was granted."""

from collections.abc import Iterable
from importlib.metadata import version

import httpx

from deskmate_tools.errors import ToolError

_TIMEOUT = httpx.Timeout(15, connect=5)


def granted_client(domain: str, urls: Iterable[str], operator_contact: str | None) -> httpx.AsyncClient:
    granted = {httpx.URL(url).netloc for url in urls}

    async def check(request: httpx.Request) -> None:  # httpx runs this for each redirect too.
        if request.url.netloc not in granted:
            raise ToolError(f"The {domain} domain is not granted the host {request.url.netloc.decode()}.")

    # MET Norway's terms ask for the application's name and a way to reach whoever runs it.
    agent = f"Deskmate/{version('deskmate')} ({operator_contact or 'self-hosted Slack bot'})"
    return httpx.AsyncClient(
        timeout=_TIMEOUT,
        follow_redirects=True,
        headers={"User-Agent": agent.encode("ascii", "ignore").decode()},
        event_hooks={"request": [check]},
    )
