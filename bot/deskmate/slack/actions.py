"""The one way that a button, a form or a shortcut is handled.

The dispatcher loads the record, sets the language and checks the right. Only then does the handler claim the click,
so a refusal, which only the person who clicked sees, uses nothing up.
"""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from slack_sdk.web.async_client import AsyncWebClient

from deskmate.record import RunRecord
from deskmate.slack.api import SlackRefusedError, with_retries
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.mrkdwn import escape
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.outbound.posts import Posts
from deskmate.slack.payloads import Click
from deskmate.slack.workspace import Workspace
from deskmate_domains.contract import Asker
from deskmate_tools.language import N_, _
from deskmate_tools.text import shorten

T = TypeVar("T")
Acknowledgement = dict[str, Any] | None
GONE = N_("I no longer have that run. Please ask again.")
_LONGEST_ERROR = 150


@dataclass(frozen=True)
class Action:
    """What a person did, as Slack sent it."""

    body: dict[str, Any]

    @property
    def user(self) -> str:
        return str(self.body["user"]["id"])

    @property
    def is_form(self) -> bool:
        return bool(self.body["type"] == "view_submission")

    @property
    def id(self) -> str:
        """A button's action id, or a form's or a shortcut's callback id."""
        if self.is_form:
            return str(self.body["view"]["callback_id"])
        return str(self.body["actions"][0]["action_id"] if "actions" in self.body else self.body["callback_id"])

    @property
    def value(self) -> str:
        """What the bot put in the button, or behind the form."""
        if self.is_form:
            return str(self.body["view"]["private_metadata"])
        return self.click.value if "actions" in self.body else ""

    @property
    def click(self) -> Click:
        return Click.of(self.body)

    @property
    def opening_click(self) -> Click:
        """The click, with its message's text. A form holds the one that opened it, and is by whoever sends it."""
        if self.is_form:
            return Click.model_validate_json(self.value).model_copy(update={"user": self.user})
        return Click.of(self.body, with_text=True)

    @property
    def form_id(self) -> str:
        return str(self.body["view"]["id"])

    @property
    def values(self) -> dict[str, str]:
        return blocks.submitted(self.body)


class RefusedActionError(Exception):
    """Its message is for whoever clicked. In a form it stands at this field, or else at the first."""

    def __init__(self, why: str, field: str | None = None) -> None:
        super().__init__(why)
        self.field = field


@dataclass(frozen=True)
class _Handling(Generic[T]):
    do: Callable[[Action, T], Awaitable[Acknowledgement]]
    load: Callable[[Action], Awaitable[T | None]]
    allow: Callable[[Action, T], Awaitable[object]]
    gone: str


async def its_value(action: Action) -> str:
    """Loads nothing, for a button that holds all that it needs."""
    return action.value


async def anyone(_action: Action, _subject: object) -> None:
    """Whoever can see it may use it."""


async def its_asker(action: Action, record: RunRecord) -> None:
    if record.user != action.user:
        raise RefusedActionError(_("Only the person who asked can decide that."))


class Actions:
    def __init__(self, client: AsyncWebClient, posts: Posts, workspace: Workspace) -> None:
        self._client = client
        self._posts = posts
        self._workspace = workspace
        self._handlings: dict[str, _Handling[Any]] = {}

    def on(
        self,
        *ids: str,
        do: Callable[[Action, T], Awaitable[Acknowledgement]],
        load: Callable[[Action], Awaitable[T | None]],
        allow: Callable[[Action, T], Awaitable[object]],
        gone: str = GONE,
    ) -> None:
        """Any of the three may raise `RefusedActionError`, and together they have three seconds.

        An id also covers those that add a colon and more to it. Old messages hold the ids, so they must not change.
        """
        self._handlings |= dict.fromkeys(ids, _Handling(do, load, allow, gone))

    async def dispatch(self, body: dict[str, Any]) -> Acknowledgement:
        action = Action(body)
        if not (handling := self._handlings.get(action.id.partition(":")[0])):
            return None
        try:
            with self._language(action):
                if (subject := await handling.load(action)) is None:
                    raise RefusedActionError(_(handling.gone))
            with self._language(action, subject):
                await handling.allow(action, subject)
            with self._language(action, subject):  # Checking the right may have shown which is theirs.
                return await handling.do(action, subject)
        except RefusedActionError as refusal:
            with self._language(action):
                return await self._refuse(action, str(refusal), refusal.field)
        except SlackRefusedError as fault:
            with self._language(action):
                why = _("Slack did not answer me ({code}), so nothing was done. Please try again.")
                return await self._refuse(action, why.format(code=fault.code), None)

    async def staff(self, action: Action, _subject: object = None) -> Asker:
        """Whoever clicked, if they work here today."""
        if not (colleague := await self._workspace.colleague(action.user, patience=0)):
            raise RefusedActionError(_("I can only help this organisation's own staff."))
        return colleague

    async def editor(self, action: Action, _subject: object = None) -> None:
        if not await self._workspace.is_editor(action.user, patience=0):
            raise RefusedActionError(_("Only workspace admins and handbook editors can change the handbook."))

    async def show(self, body: dict[str, Any], view: blocks.Block) -> None:
        """As a new modal, or on top of the one that was clicked in."""
        send = self._client.views_push if body.get("view", {}).get("type") == "modal" else self._client.views_open
        await with_retries(lambda: send(trigger_id=body["trigger_id"], view=view), patience=0)

    async def tell(self, click: Click, mrkdwn: str, *more: blocks.Block) -> None:
        """For their eyes only, where they clicked. The App Home has no such place, so there it goes to their DM."""
        channel = click.channel or await self._workspace.direct_channel(click.user)
        await self._posts.ephemeral(Target(channel, click.thread_ts), click.user, mrkdwn, *more)

    def _language(self, action: Action, subject: object = None) -> AbstractContextManager[None]:
        return self._workspace.in_language_of(action.user, subject.language if isinstance(subject, RunRecord) else None)

    async def _refuse(self, action: Action, why: str, field: str | None) -> Acknowledgement:
        notice = blocks.modal(_("Not done"), [{"type": "section", "text": blocks.plain(why)}])
        if action.is_form:  # It stays open, with what was typed.
            if field := field or next(iter(action.values), None):
                return {"response_action": "errors", "errors": {field: shorten(why, _LONGEST_ERROR)}}
            return {"response_action": "update", "view": notice}
        if "actions" in action.body and action.click.channel:
            await self.tell(action.click, escape(why))
        else:
            with suppress(SlackRefusedError):
                await self.show(action.body, notice)
        return None
