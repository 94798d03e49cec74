"""What every Slack feature is handed."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from slack_sdk.web.async_client import AsyncWebClient

from deskmate.app import App
from deskmate.ops.metrics import Metrics
from deskmate.record import RunRecord, is_dm
from deskmate.review import access
from deskmate.review.actions import Review
from deskmate.runs.request import Access
from deskmate.runtime.journal import Journal
from deskmate.runtime.queue import Handler, WorkQueue
from deskmate.slack.actions import Action, Actions
from deskmate.slack.api import SlackRefusedError
from deskmate.slack.outbound.outbox import Outbox, Target
from deskmate.slack.outbound.posts import Posts
from deskmate.slack.payloads import Click, HomeView
from deskmate.slack.workspace import Workspace
from deskmate.store.transactions import retry_in_thread

Listener = Callable[[dict[str, Any]], Awaitable[None]]
"""Given Slack's payload of an event. It has three seconds."""


def thread_target(record: RunRecord) -> Target:
    return Target(record.channel, record.slack_thread)


async def staff_only_target(workspace: Workspace, record: RunRecord) -> Target:
    """For colleagues' words to the asker: the run's thread, or their DM if outsiders can read that by now."""
    if await workspace.outsiders_can_read(record.channel):
        return Target(await workspace.direct_channel(record.user))
    return thread_target(record)


@dataclass(frozen=True)
class SlackContext:
    """The connection's shared parts, and the listeners that the features add."""

    app: App
    client: AsyncWebClient
    workspace: Workspace
    outbox: Outbox
    posts: Posts
    queue: WorkQueue
    metrics: Metrics
    actions: Actions
    on_event: dict[str, Listener] = field(default_factory=dict)
    queued_clicks: dict[str, Handler[Click]] = field(default_factory=dict)

    async def do_click(self, click: Click, journal: Journal) -> None:
        with self.workspace.in_language_of(click.user):
            await self.queued_clicks[click.action](click, journal)

    async def run(self, run_id: str) -> RunRecord | None:
        return await retry_in_thread(self.app.runs.get, run_id)

    async def its_run(self, action: Action) -> RunRecord | None:
        """Of a button whose value starts with the id of a run, or of one of its approvals."""
        return await self.run(re.split("[-:]", action.value)[0])

    async def refresh_home(self, user_id: str) -> None:
        await self.queue.deliver(f"home:{user_id}", HomeView(user=user_id))

    async def access(
        self, user_id: str, channel: str, shared_by_its_event: bool | None = None, max_age: float = 0
    ) -> Access:
        restricting = await retry_in_thread(self.app.handbook.groups) if is_dm(channel) else ()
        return Access(
            groups=await self.workspace.groups_of(user_id, restricting, max_age=max_age),
            outsiders_can_read=await self.workspace.outsiders_can_read(channel, shared_by_its_event),
        )

    async def review_as(self, user_id: str, patience: float = 0) -> Review | None:
        """None for anyone who reviews nothing, and when Slack will not say."""
        try:
            if not (member := await self.workspace.member(user_id, patience=patience)):
                return None
            if not access.reviewer(self.app, user_id, member.asker.name, member.is_admin, frozenset()):
                return None
            restricting = await retry_in_thread(self.app.handbook.groups)
            groups = await self.workspace.groups_of(user_id, restricting, patience)
        except SlackRefusedError:
            return None
        reviewer = access.reviewer(self.app, user_id, member.asker.name, member.is_admin, groups)
        return Review(self.app, reviewer) if reviewer else None
