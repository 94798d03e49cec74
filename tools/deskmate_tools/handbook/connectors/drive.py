"""Reads a Google Drive folder or shared drive, with its subfolders and shortcuts."""

import json
import mimetypes
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import httpx
from google.auth import crypt, jwt
from pydantic import SecretStr

from deskmate_tools.errors import BadInputError, ToolError
from deskmate_tools.handbook.connectors import Connector, Item, Memos, Readers, Root
from deskmate_tools.handbook.connectors.service import (
    DENIED,
    DeniedError,
    RefusedError,
    Reply,
    Service,
    required_secret,
)
from deskmate_tools.handbook.connectors.settings import ConnectorSettings
from deskmate_tools.handbook.readers import SUFFIXES

_SCOPE = "https://www.googleapis.com/auth/drive.readonly"
_AUDIENCE = "https://oauth2.googleapis.com/token"
_ADVICE = "Check that the key in DESKMATE_DRIVE_KEY still exists, and that this machine's clock is right."
_KEY = "the path of a service account's JSON key"
_RENEW_SECONDS_EARLY = 1200
"""Longer than a rate limit is waited out."""


class GoogleService(Service):
    def __init__(self, name: str, http: httpx.AsyncClient, setting: SecretStr | None) -> None:
        super().__init__(name, http, _ADVICE)
        written = required_secret(setting, "DESKMATE_DRIVE_KEY", _KEY)
        try:
            key = json.loads(written if written.startswith("{") else Path(written).expanduser().read_bytes())
            self.account: str = key["client_email"]
            self._token_url = key["token_uri"]
            self._signer = crypt.RSASigner.from_service_account_info(key)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, KeyError, TypeError):
            raise BadInputError(f"DESKMATE_DRIVE_KEY cannot be read. Set it to {_KEY}.") from None
        self._token, self._renew_at = "", 0.0

    def is_throttled(self, reply: Reply) -> bool:
        return super().is_throttled(reply) or (reply.status == 403 and b"ratelimitexceeded" in reply.body.lower())

    async def send(self, url: str, *, method: str = "GET", **request: Any) -> Reply:
        if time.time() >= self._renew_at:
            await self._sign_in()
        headers = {**request.pop("headers", {}), "Authorization": f"Bearer {self._token}"}
        reply = await super().send(url, method=method, headers=headers, **request)
        if reply.status == 403 and b"dailylimitexceeded" in reply.body.lower():
            raise RefusedError(f"{self.name}'s daily quota is used up.", reply.status)
        return reply

    async def _sign_in(self) -> None:
        now = int(time.time())
        claims = {"iss": self.account, "scope": _SCOPE, "aud": _AUDIENCE, "iat": now, "exp": now + 3600}
        assertion = jwt.encode(self._signer, claims).decode()  # type: ignore[no-untyped-call]
        form = {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion}
        reply = await super().send(self._token_url, method="POST", data=form)
        if reply.status != httpx.codes.OK:
            raise DeniedError(f"Google refused the service account (HTTP {reply.status}). {_ADVICE}", reply.status)
        granted = reply.json()
        self._token, self._renew_at = granted["access_token"], now + granted["expires_in"] - _RENEW_SECONDS_EARLY


@dataclass(frozen=True)
class Grant:
    kind: str
    holder: str
    link_only: bool

    def covers(self, other: "Grant") -> bool:
        if self.link_only and not other.link_only:
            return False
        in_domain = self.kind == "domain" and other.holder.endswith(f"@{self.holder}")
        return self.kind == "anyone" or in_domain or (self.kind, self.holder) == (other.kind, other.holder)

    @property
    def is_wide(self) -> bool:
        return self.kind in ("domain", "anyone") and not self.link_only


def reading_grants(permissions: list[Any], our_account: str) -> list[Grant]:
    """Those that open the content to someone other than us."""
    grants = (
        Grant(
            one["type"],
            (one.get("emailAddress") or one.get("domain") or "").lower(),
            link_only=one["type"] in ("domain", "anyone") and not one.get("allowFileDiscovery"),
        )
        for one in permissions
        if not one.get("deleted") and one.get("view") != "metadata"
    )
    return [grant for grant in grants if grant.holder != our_account.lower()]


_NATIVE = "application/vnd.google-apps."
_OFFICE = "application/vnd.openxmlformats-officedocument."
_EXPORTS = {
    f"{_NATIVE}document": ("text/markdown", ".md"),
    f"{_NATIVE}spreadsheet": (f"{_OFFICE}spreadsheetml.sheet", ".xlsx"),  # CSV would hold only the first sheet.
    f"{_NATIVE}presentation": (f"{_OFFICE}presentationml.presentation", ".pptx"),
}
_FIELDS = "id,name,mimeType,version,modifiedTime,webViewLink,trashed,shortcutDetails,inheritedPermissionsDisabled"
_GRANT_FIELDS = "nextPageToken,permissions(type,role,emailAddress,domain,allowFileDiscovery,view,deleted)"
_ALL_DRIVES = {"supportsAllDrives": "true"}
_EMBEDDED_IMAGE = re.compile(rb"(?m)^\[[^\]\n]+\]: *<?data:.*$|!\[[^\]\n]*\](?:\[[^\]\n]*\]|\(data:[^)]*\))")


@dataclass(frozen=True)
class _Entry:
    file: Any
    folder: str = ""
    inside: tuple[str, ...] = ()
    is_restricted: bool = False
    is_elsewhere: bool = False
    """Reached through a shortcut, so the root's sharing says nothing about it."""


class Drive(Connector):
    def __init__(self, address: str, http: httpx.AsyncClient, settings: ConnectorSettings) -> None:
        if not (folder := re.search(r"(?:/folders/|[?&]id=|^)([\w-]+)(?:[/?&#]|$)", address.strip())):
            raise BadInputError("Give a folder's address, such as https://drive.google.com/drive/folders/1AbC.")
        self._root = folder[1]
        self.address = _address(self._root)
        self._google = GoogleService("Google Drive", http, settings.drive_key)
        self._api = str(settings.drive_url).rstrip("/")
        self._audience: list[Grant] | None = None
        self._keys: dict[str, str] = {}

    async def open(self) -> Root:
        folder = await self._file(self._root)
        if not folder or folder.get("trashed"):
            raise ToolError(
                f"Drive does not show this folder. Share it with {self._google.account}, and enable the Drive API."
            )
        if folder["mimeType"] != f"{_NATIVE}folder":
            raise BadInputError("That is a file. Connect the folder that holds it.")
        grants = await self._grants(self._root)
        wide = [grant for grant in grants or [] if grant.is_wide]
        self._audience = [grant for grant in grants or [] if grant.kind != "user"] if wide else grants
        # A domain may be a partner's or a target audience, and Drive does not say which is the company's.
        is_public = any(grant.kind == "anyone" for grant in wide)
        groups = frozenset(f"{one.kind} {one.holder}" for one in self._audience or [] if one.kind != "user")
        return Root(folder["name"], is_public, shows_permissions=grants is not None, grants=groups)

    async def is_closed(self, item_id: str, memo: Mapping[str, Any]) -> bool:
        file = await self._file(item_id)
        return not file or (not file.get("trashed") and await self._readers(_Entry(file)) is Readers.NARROWER)

    async def items(self, memos: Memos) -> AsyncIterator[Item]:
        queue = deque(map(_Entry, await self._children(self._root)))
        shortcuts: deque[_Entry] = deque()  # Last, so that a file is taken where it lives.
        seen = {self._root}
        while queue or shortcuts:
            entry = queue.popleft() if queue else await self._follow(shortcuts.popleft())
            file = entry.file
            if file["mimeType"] == f"{_NATIVE}shortcut" and not entry.is_elsewhere:
                shortcuts.append(entry)
                continue
            if file["id"] in seen or file.get("trashed"):
                continue
            seen.add(file["id"])
            name, readers = entry.folder + file["name"].replace("/", "-"), await self._readers(entry)
            if file["mimeType"] != f"{_NATIVE}folder":
                yield self._item(entry, name, readers)
                continue
            is_restricted, inside = readers is Readers.NARROWER, (*entry.inside, _address(file["id"]))
            if is_restricted:
                yield Item(file["id"], f"{name}/", inside[-1], readers=readers)
            children = await self._children(file["id"], DENIED if is_restricted else ())
            queue += [_Entry(child, f"{name}/", inside, is_restricted, entry.is_elsewhere) for child in children]

    async def _follow(self, shortcut: _Entry) -> _Entry:
        """The shortcut itself, as restricted, if its target is closed to us."""
        details = shortcut.file["shortcutDetails"]
        if key := details.get("targetResourceKey"):
            self._keys[details["targetId"]] = key
        target = await self._file(details["targetId"])
        is_restricted = shortcut.is_restricted or not target
        return _Entry(target or shortcut.file, shortcut.folder, shortcut.inside, is_restricted, is_elsewhere=True)

    async def _readers(self, entry: _Entry) -> Readers:
        if entry.is_restricted:
            return Readers.NARROWER
        grants = await self._grants(entry.file["id"]) if self._audience is not None else None
        if grants is None or self._audience is None:
            may_be_narrower = entry.is_elsewhere or entry.file.get("inheritedPermissionsDisabled")
            return Readers.NARROWER if may_be_narrower else Readers.UNKNOWN
        is_covered = all(any(grant.covers(reader) for grant in grants) for reader in self._audience)
        return Readers.SAME if is_covered else Readers.NARROWER

    def _item(self, entry: _Entry, name: str, readers: Readers) -> Item:
        file, named = entry.file, PurePosixPath(name).suffix.lower()
        guessed = named if named in SUFFIXES else mimetypes.guess_extension(file["mimeType"])
        return Item(
            id=file["id"],
            name=name,
            url=file.get("webViewLink") or f"https://drive.google.com/open?id={file['id']}",
            version=str(file.get("version", "")),
            load=None if file["mimeType"] == f"{_NATIVE}shortcut" else partial(self._content, file),
            suffix=_EXPORTS[file["mimeType"]][1] if file["mimeType"] in _EXPORTS else guessed or ".bin",
            readers=readers,
            modified=date.fromisoformat(file["modifiedTime"][:10]) if file.get("modifiedTime") else None,
            inside=entry.inside,
        )

    async def _content(self, file: Any) -> bytes:
        url, headers = f"{self._api}/files/{file['id']}", self._headers(file["id"])
        if file["mimeType"] not in _EXPORTS:
            return await self._google.download(url, params={"alt": "media"} | _ALL_DRIVES, headers=headers)
        kind, suffix = _EXPORTS[file["mimeType"]]
        reply = await self._google.send(f"{url}/export", params={"mimeType": kind}, headers=headers)
        if reply.status == 403 and b"exportSizeLimitExceeded" in reply.body:
            links = await self._file(file["id"], "exportLinks") or {}
            if not (link := links.get("exportLinks", {}).get(kind)):
                raise ToolError("it is larger than the 10 MB that Drive exports")
            reply = await self._google.send(link, follow_redirects=True)
        if reply.status == 403:
            raise ToolError("Drive does not let viewers download it")
        data = self._google.checked(reply).body
        return _EMBEDDED_IMAGE.sub(b"", data) if suffix == ".md" else data

    async def _file(self, file_id: str, fields: str = _FIELDS) -> Any:
        return await self._get(file_id, f"/files/{file_id}", {"fields": fields}, DENIED)

    async def _children(self, folder: str, missing: tuple[int, ...] = ()) -> list[Any]:
        params = {
            "q": f"'{folder}' in parents and trashed=false",
            "fields": f"nextPageToken,incompleteSearch,files({_FIELDS})",
            "includeItemsFromAllDrives": "true",
            "pageSize": "1000",
        }
        return await self._list(folder, "/files", "files", params, missing) or []

    async def _grants(self, file_id: str) -> list[Grant] | None:
        """None if Drive will not say, as it will not to a mere viewer."""
        params = {"fields": _GRANT_FIELDS, "pageSize": "100"}
        listed = await self._list(file_id, f"/files/{file_id}/permissions", "permissions", params, DENIED)
        return reading_grants(listed or [], self._google.account) or None

    async def _list(
        self, file_id: str, path: str, key: str, params: dict[str, str], missing: tuple[int, ...]
    ) -> list[Any] | None:
        results: list[Any] = []
        while reply := await self._get(file_id, path, params, missing):
            if reply.get("incompleteSearch"):
                raise ToolError("Drive listed only part of a folder.")
            results += reply[key]
            if not (token := reply.get("nextPageToken")):
                return results
            if token == params.get("pageToken"):
                raise ToolError("Drive's listing does not end.")
            params = params | {"pageToken": token}
        if not missing:
            raise ToolError("Drive sent an empty reply.")
        return None

    async def _get(self, file_id: str, path: str, params: dict[str, str], missing: tuple[int, ...]) -> Any:
        request: dict[str, Any] = {"params": params | _ALL_DRIVES, "headers": self._headers(file_id)}
        return await self._google.json(self._api + path, missing=missing, **request)

    def _headers(self, file_id: str) -> dict[str, str]:
        return {"X-Goog-Drive-Resource-Keys": f"{file_id}/{self._keys[file_id]}"} if file_id in self._keys else {}


def _address(folder_id: str) -> str:
    return f"https://drive.google.com/drive/folders/{folder_id}"
