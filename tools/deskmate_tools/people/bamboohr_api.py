"""BambooHR's HTTP conventions. A read is tried again, and a change never is."""

from collections.abc import Mapping
from typing import Any

import httpx

from deskmate_tools.language import N_, _
from deskmate_tools.people.leave import InDoubtError
from deskmate_tools.text import shorten
from deskmate_tools.web import Patience, ServiceError, with_retries

TIMEOUT = httpx.Timeout(8, connect=4)
PAUSES = (0.3, 1.0)
_LONGEST_WAIT = {False: 3, True: 120}
"""Seconds of `Retry-After` to sit out: while someone waits for an answer, and in the background."""
_REFUSALS = {
    401: N_("BambooHR does not accept our API key. An admin needs to replace it."),
    403: N_("BambooHR does not allow this with our API key, or the feature is off."),
    429: N_("BambooHR is limiting our requests. Try again in a few minutes."),
}


class Api:
    def __init__(self, http: httpx.AsyncClient, url: str, key: str) -> None:
        self._http = http
        self._base = f"{url.rstrip('/').removesuffix('/api/v1')}/api/v1"
        self._key = key

    async def get(self, path: str, query: Mapping[str, str] | None = None, *, patient: bool = False) -> Any:
        patience = Patience(PAUSES, PAUSES, _LONGEST_WAIT[patient])
        try:
            response = await with_retries(lambda: self._send("GET", path, params=query), patience)
        except httpx.TimeoutException:
            raise ServiceError(_("BambooHR did not answer in time.")) from None
        except httpx.HTTPError:
            raise ServiceError(_("BambooHR could not be reached.")) from None
        if not response.is_success:
            raise self._refusal(response)
        try:
            return response.json()
        except ValueError:
            raise unreadable() from None

    async def put(self, path: str, body: Mapping[str, Any]) -> None:
        try:
            response = await self._send("PUT", path, json=body)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout):
            raise ServiceError(_("BambooHR could not be reached.")) from None
        except httpx.HTTPError:
            raise InDoubtError(_("BambooHR did not answer in time.")) from None
        if response.is_server_error:
            raise InDoubtError(str(self._refusal(response)))
        if not response.is_success:
            raise self._refusal(response)

    async def _send(self, method: str, path: str, **content: Any) -> httpx.Response:
        # Without the header, several endpoints answer in XML. A redirect leads to the sign-in page.
        return await self._http.request(
            method,
            f"{self._base}/{path}",
            auth=(self._key, "x"),
            headers={"Accept": "application/json"},
            timeout=TIMEOUT,
            follow_redirects=False,
            **content,
        )

    def _refusal(self, response: httpx.Response) -> ServiceError:
        status = response.status_code
        otherwise = N_("BambooHR is having trouble.") if response.is_server_error else N_("BambooHR refused this.")
        said = shorten(response.headers.get("X-BambooHR-Error-Message", "").replace(self._key, "…"), 200)
        return ServiceError(f"{_(_REFUSALS.get(status, otherwise))} (HTTP {status}{said and ': '}{said})", status)


def unreadable() -> ServiceError:
    return ServiceError(_("BambooHR sent a reply that I cannot read."))
