"""Calls a document service patiently. Its errors hold no address or key, since a download's address is a secret."""

import asyncio
import json
from dataclasses import dataclass
from typing import Any

import httpx
from pydantic import SecretStr

from deskmate_tools.errors import BadInputError, ToolError
from deskmate_tools.handbook.files import MAX_FILE_BYTES
from deskmate_tools.web import Patience, ServiceError, with_retries

_PATIENCE = Patience((1, 3), (1, 2, 4, 8, 16, 32, 64, 64), longest_wait=900, retries_timeouts=True)
MAX_REQUEST_SECONDS = 300
DENIED = (403, 404)


class OutageError(ServiceError):
    """The service failed, which says nothing about what was asked for."""


class RefusedError(ServiceError):
    """The service admits no more requests for now, so the sync stops."""


class DeniedError(RefusedError):
    """Our account may not read the source. If that lasts, the source is withheld."""

    def __init__(self, message: str, status: int | None = None, *, at_once: bool = False) -> None:
        super().__init__(message, status)
        self.at_once = at_once


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes
    charset: str | None

    @property
    def status_code(self) -> int:
        return self.status

    def json(self) -> Any:
        return json.loads(self.body)


class Service:
    def __init__(self, name: str, http: httpx.AsyncClient, advice: str = "") -> None:
        """`advice` says what to do when the credentials are refused."""
        self.name = name
        self._http = http
        self._advice = advice

    async def json(self, url: str, *, method: str = "GET", missing: tuple[int, ...] = (), **request: Any) -> Any:
        """None for a status in `missing`."""
        reply = await self.send(url, method=method, **request)
        return None if reply.status in missing else self.checked(reply).json()

    async def download(self, url: str, **request: Any) -> bytes:
        return self.checked(await self.send(url, follow_redirects=True, **request)).body

    def checked(self, reply: Reply) -> Reply:
        if reply.status == httpx.codes.UNAUTHORIZED and self._advice:
            raise DeniedError(f"{self.name} refused the credentials (HTTP 401). {self._advice}", reply.status)
        if not httpx.codes.is_success(reply.status):
            raise ServiceError(f"{self.name} refused the request (HTTP {reply.status}).", reply.status)
        return reply

    def is_throttled(self, reply: Reply) -> bool:
        return reply.status in (429, 529) or (reply.status == 503 and "Retry-After" in reply.headers)

    async def send(self, url: str, *, method: str = "GET", **request: Any) -> Reply:
        """Waits out rate limits, and tries again after a fault. Any other status is the caller's to judge."""
        try:
            reply = await with_retries(lambda: self._once(method, url, request), _PATIENCE, self.is_throttled)
        except (TimeoutError, httpx.TimeoutException):
            raise OutageError(f"{self.name} did not answer in time.") from None
        except (httpx.HTTPError, httpx.InvalidURL):
            raise OutageError(f"{self.name} could not be reached.") from None
        if self.is_throttled(reply):
            raise RefusedError(f"{self.name} keeps limiting our requests (HTTP {reply.status}).", reply.status)
        if httpx.codes.is_server_error(reply.status):
            raise OutageError(f"{self.name} is having trouble (HTTP {reply.status}).", reply.status)
        return reply

    async def _once(self, method: str, url: str, request: dict[str, Any]) -> Reply:
        async with asyncio.timeout(MAX_REQUEST_SECONDS), self._http.stream(method, url, **request) as response:
            body = bytearray()
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_FILE_BYTES:
                    raise ToolError(f"it is larger than {MAX_FILE_BYTES // 10**6} MB")
            return Reply(response.status_code, response.headers, bytes(body), response.charset_encoding)


def web_address(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address.strip() if "://" in address else f"https://{address.strip()}")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo:
        raise BadInputError("The address must start with https:// or http://, and hold no password.")
    return url


def required_secret(secret: SecretStr | None, variable: str, what: str) -> str:
    if not (value := secret.get_secret_value().strip() if secret else ""):
        raise BadInputError(f"Set {variable} to {what}.")
    return value
