"""Lists the workspace's people, channels and user groups for the review pages."""

import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from deskmate.errors import SetupError
from deskmate.review.names import SlackNames, UserGroup
from deskmate.settings import Settings
from deskmate.slack.api import SlackRefusedError, web_client, with_retries
from deskmate.slack.workspace import Identity, identify
from deskmate.tuning import tuning

_PATIENCE = 5
_Listed = list[dict[str, Any]]


class WorkspaceNames(SlackNames):
    """Slack allows about 20 such calls a minute, so each list is kept for a while, and so is a refusal."""

    def __init__(self, settings: Settings) -> None:
        self._client = web_client(settings)
        self._identity: Identity | None = None
        self._kept: dict[str, tuple[float, _Listed | None]] = {}

    async def people(self) -> Mapping[str, str] | None:
        if (users := await self._list("members", partial(self._client.users_list, limit=1000), _PATIENCE)) is None:
            return None
        try:
            self._identity = identity = self._identity or await identify(self._client)
        except SetupError:
            return None
        not_staff = ("deleted", "is_bot", "is_stranger", "is_restricted", "is_ultra_restricted")
        staff = (user for user in users if not any(map(user.get, not_staff)) and user["id"] != "USLACKBOT")
        staff = (user for user in staff if identity.includes(user))
        return {one["id"]: one.get("real_name") or one.get("name") or one["id"] for one in staff}

    async def channels(self) -> Mapping[str, str] | None:
        kinds = "public_channel,private_channel"
        own = partial(self._client.users_conversations, types=kinds, exclude_archived=True, limit=999)
        if (channels := await self._list("channels", own, _PATIENCE)) is None:
            return None
        staff_only = (one for one in channels if not (one.get("is_ext_shared") or one.get("is_pending_ext_shared")))
        return {one["id"]: f"#{one['name']}" for one in staff_only}

    async def groups(self) -> Mapping[str, UserGroup] | None:
        """Every page shows these, so it does not wait for Slack."""
        if (
            groups := await self._list("usergroups", partial(self._client.usergroups_list, include_users=True), 0)
        ) is None:
            return None
        return {one["id"]: UserGroup(one["name"], frozenset(one.get("users", ()))) for one in groups}

    async def _list(self, key: str, call: Callable[..., Awaitable[Any]], patience: float) -> _Listed | None:
        if key in self._kept and time.monotonic() - self._kept[key][0] < tuning.console_names_fresh:
            return self._kept[key][1]
        try:
            found = await _every_page(key, call, patience)
        except SlackRefusedError:
            found = self._kept.get(key, (0, None))[1]
        self._kept[key] = time.monotonic(), found
        return found


async def _every_page(key: str, call: Callable[..., Awaitable[Any]], patience: float) -> _Listed | None:
    page = await with_retries(call, patience=patience)
    found = list(page[key])
    while cursor := page.get("response_metadata", {}).get("next_cursor"):
        page = await with_retries(partial(call, cursor=cursor), patience=patience)
        found += page[key]
    return found
