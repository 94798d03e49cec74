"""Who is asking, and who else can read."""

import asyncio
import logging
import math
import re
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from slack_sdk.web.async_client import AsyncWebClient

from deskmate.app import App
from deskmate.errors import SetupError
from deskmate.record import is_dm
from deskmate.slack.api import SlackRefusedError, with_retries
from deskmate.slack.outbound.mrkdwn import escape
from deskmate.store.revisions import USER_GROUPS, last_change
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import Asker
from deskmate_tools.language import _, speaking

log = logging.getLogger(__name__)

GROUP_SECONDS = 60
"""How long a user group's members are remembered: Slack allows about 20 look-ups a minute."""
_MOST_NAMES = 20


@dataclass(frozen=True)
class Identity:
    name: str
    team: str
    enterprise: str | None
    bot_user: str
    scopes: frozenset[str] | None

    def includes(self, user: Mapping[str, Any]) -> bool:
        """In an Enterprise Grid, a colleague's own workspace can be another of the organisation's."""
        grid = user.get("enterprise_user") or {}
        theirs = {user.get("team_id"), user.get("enterprise_id"), grid.get("enterprise_id")} - {None}
        return bool({self.team, self.enterprise} & theirs)


@dataclass(frozen=True)
class Member:
    asker: Asker
    is_admin: bool


@dataclass(frozen=True)
class _Group:
    members: asyncio.Task[Any]
    asked: float
    revision: float


async def identify(client: AsyncWebClient) -> Identity:
    try:
        auth = await with_retries(client.auth_test, patience=3)
    except SlackRefusedError as refusal:
        if refusal.code == "unreachable" or refusal.code.startswith("http_"):
            raise SetupError("Slack cannot be reached. Check the network and DESKMATE_SLACK_API_URL.") from None
        raise SetupError(
            f"Slack rejected SLACK_BOT_TOKEN ({refusal.code}). Copy the token that starts with xoxb- from the "
            "app's OAuth & Permissions page."
        ) from None
    scopes = {name.lower(): value for name, value in auth.headers.items()}.get("x-oauth-scopes")
    return Identity(
        name=auth["team"],
        team=auth["team_id"],
        enterprise=auth.get("enterprise_id"),
        bot_user=auth["user_id"],
        scopes=frozenset(scopes.replace(" ", "").split(",")) if scopes else None,
    )


def unidentified(refusal: SlackRefusedError) -> str:
    return _("Slack would not tell me who you are ({code}). Please send that again.").format(code=escape(refusal.code))


class Workspace:
    """Slack's people and channels. A person can leave between two messages, so they are asked for each time."""

    def __init__(self, client: AsyncWebClient, identity: Identity, app: App) -> None:
        self.bot_user = identity.bot_user
        self._locales: dict[str, str | None] = {}
        self._groups: dict[str, _Group] = {}
        self._client = client
        self._app = app
        self._identity = identity
        self._ours = {identity.team, identity.enterprise} - {None}
        self._asking: dict[str, asyncio.Task[Any]] = {}
        self._seen_private: dict[str, float] = {}

    async def colleague(self, user_id: str, claimed_team: str | None = None, patience: float = 60) -> Asker | None:
        """None for someone from another organisation. Raises when Slack will not say."""
        if claimed_team and claimed_team not in self._ours and len(self._ours) == 1:
            return None
        member = await self.member(user_id, patience)
        return member.asker if member else None

    async def member(self, user_id: str, patience: float = 60) -> Member | None:
        user = (
            await with_retries(lambda: self._client.users_info(user=user_id, include_locale=True), patience=patience)
        )["user"]
        guest = user.get("is_restricted") or user.get("is_ultra_restricted")
        gone = user.get("is_stranger") or user.get("deleted") or user.get("is_bot")
        if not self._identity.includes(user) or gone or (guest and not self._app.settings.allow_guests):
            return None
        name = user.get("real_name") or user.get("profile", {}).get("real_name") or user.get("name") or user_id
        self._locales[user_id] = user.get("locale")
        email = user.get("profile", {}).get("email")
        try:
            zone = ZoneInfo(user.get("tz") or "")
        except (ZoneInfoNotFoundError, ValueError):
            zone = self._app.settings.timezone
        is_admin = self._is_admin(user)
        asker = Asker(
            id=user_id, name=name, timezone=zone.key, email=email, locale=user.get("locale"), is_admin=is_admin
        )
        return Member(asker, is_admin)

    def in_language_of(self, user_id: str, otherwise: str | None = None) -> AbstractContextManager[None]:
        """For words to someone outside a run. Their own is known once Slack has been asked about them."""
        return speaking(self._app.settings.language or self._locales.get(user_id) or otherwise)

    async def is_editor(self, user_id: str, patience: float = 60) -> bool:
        if user_id in self._app.settings.handbook_editors:
            return True
        member = await self.member(user_id, patience)
        return bool(member and member.is_admin)

    async def admins(self) -> list[str]:
        found: list[str] = []
        cursor = None
        while True:
            page = await with_retries(partial(self._client.users_list, limit=200, cursor=cursor))
            found += [user["id"] for user in page["members"] if self._is_admin(user) and not user.get("deleted")]
            if not (cursor := page.get("response_metadata", {"next_cursor": ""}).get("next_cursor")):
                return found

    async def groups_of(
        self, user_id: str, groups: Collection[str], patience: float = 60, max_age: float = 0
    ) -> frozenset[str]:
        """Which of these they are in. A group that Slack will not list has no members.

        A list from the last `max_age` seconds is used again, unless Slack has told any replica of a change.
        """
        found, revision = set(), await retry_in_thread(last_change, self._app.engine, USER_GROUPS) if groups else 0
        for group in groups:
            known = self._groups.get(group)
            if not known or known.revision != revision or time.monotonic() - known.asked >= max_age:
                ask = with_retries(partial(self._client.usergroups_users_list, usergroup=group), patience=patience)
                known = self._groups[group] = _Group(asyncio.create_task(ask), time.monotonic(), revision)
            try:
                found |= {group} if user_id in (await asyncio.shield(known.members))["users"] else set()
            except SlackRefusedError as refusal:
                self._groups.pop(group, None)
                log.warning(
                    "Slack would not list the user group %s (%s), so its sources are unused.", group, refusal.code
                )
        return frozenset(found)

    async def with_names(self, text: str) -> str:
        """Plain text with people's names in place of their IDs."""
        for user_id in list(dict.fromkeys(re.findall(r"@([UW][A-Z0-9]{2,})\b", text)))[:_MOST_NAMES]:
            with suppress(SlackRefusedError):
                if colleague := await self.colleague(user_id, patience=5):
                    text = re.sub(rf"@{user_id}\b", f"@{colleague.name}".replace("\\", ""), text)
        return text

    async def member_with_email(self, email: str, patience: float) -> Asker | None:
        """None only when it is certain that no colleague has the address. Raises when Slack will not say."""
        try:
            found = await with_retries(lambda: self._client.users_lookupByEmail(email=email), patience=patience)
        except SlackRefusedError as refusal:
            if refusal.code in ("users_not_found", "missing_scope"):
                return None
            raise
        return await self.colleague(found["user"]["id"], patience=patience)

    async def has_left(self, user_id: str, patience: float) -> bool:
        """Raises when Slack will not say."""
        try:
            return await self.member(user_id, patience) is None
        except SlackRefusedError as refusal:
            if refusal.code == "user_not_found":
                return True
            raise

    async def channels_of(self, user_id: str, channels: Iterable[str]) -> frozenset[str]:
        """Which of these they are in. A channel that Slack will not list has no members."""

        async def is_in(channel: str) -> bool:
            pages = await self._client.conversations_members(channel=channel, limit=1000)
            return any([user_id in page["members"] async for page in pages])

        found = set()
        for channel in channels:
            with suppress(SlackRefusedError):
                found |= {channel} if await with_retries(partial(is_in, channel), patience=5) else set()
        return frozenset(found)

    async def direct_channel(self, user_id: str, patience: float = 60) -> str:
        opened = await with_retries(lambda: self._client.conversations_open(users=user_id), patience=patience)
        return str(opened["channel"]["id"])

    async def outsiders_can_read(self, channel_id: str, by_its_event: bool | None = None, max_age: float = 0) -> bool:
        """Whether the channel is shared. When neither the event nor Slack says, the answer is yes.

        A "no" from the last `max_age` seconds is not asked for again.
        """
        if by_its_event or is_dm(channel_id):
            return bool(by_its_event)
        if time.monotonic() - self._seen_private.get(channel_id, -math.inf) < max_age:
            return False
        # A burst in one channel shares the look-up that is under way: Slack allows only 50 a minute.
        if not (asking := self._asking.get(channel_id)):
            info = partial(self._client.conversations_info, channel=channel_id)
            asking = self._asking[channel_id] = asyncio.create_task(with_retries(info))
            asking.add_done_callback(lambda _task: self._asking.pop(channel_id))
        try:
            channel = (await asyncio.shield(asking))["channel"]
        except SlackRefusedError:
            return by_its_event is None
        shared = bool(channel.get("is_ext_shared") or channel.get("is_pending_ext_shared"))
        self._seen_private[channel_id] = -math.inf if shared else time.monotonic()
        return shared

    def _is_admin(self, user: dict[str, Any]) -> bool:
        """Of this workspace, or of its whole Enterprise Grid."""
        grid = user.get("enterprise_user") or {}
        roles = [
            one for one, of in ((user, user.get("team_id")), (grid, grid.get("enterprise_id"))) if of in self._ours
        ]
        return any(role.get("is_admin") or role.get("is_owner") for role in roles)
