"""Reads Slack's message markup, and names the work that the listeners queue."""

import re
from typing import Any

from pydantic import BaseModel

from deskmate.ids import derived_id
from deskmate.record import Provenance, is_dm
from deskmate.runs.request import MAX_MESSAGE_LENGTH, Message, PlannedCall, Remark, Trigger, started_by

_MEDIA = ("image/", "video/", "audio/")
_TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_AFTER_A_MENTION = re.compile(r"^(?:[, ]|:(?![\w+'-]+:))+")
"""The colon that starts an emoji stays."""
_MENTION = re.compile(r"<(@[^<>|]+|!(?:here|channel|everyone|subteam\^[^<>|]+))(?:\|[^<>]*)?>")


class SlackMessage(BaseModel):
    """A person's message. It is queued under this class's name."""

    channel: str
    ts: str
    thread_ts: str
    user: str
    text: str
    user_team: str | None = None
    in_dm: bool = False
    shared: bool | None = None
    """Whether the event says that the channel is shared with another organisation."""
    uninvited: bool = False
    """A top-level question, with no mention, in a channel that opted in."""
    domain: str | None = None
    files: list[str] = []
    """The IDs of its documents."""
    media: list[str] = []
    """The names of its images, sound and video."""
    groups: list[str] = []
    """The user groups that it mentions."""
    forwarded: list[Remark] = []
    mentions_the_bot: bool = False
    by_an_app: bool = False
    """An app posted it, either for a person or as its own bot."""
    revision: float = 0
    """When it was edited."""
    not_a_report: bool = False
    not_before: float = 0
    """Its answer waits until this time, in case its sender has more to say."""
    call: PlannedCall | None = None
    opening: list[PlannedCall] = []
    """With `call`, what a button or a form settled."""
    provenance: Provenance = Provenance()
    """Of a message that was moved here from a channel."""

    @classmethod
    def of(cls, event: dict[str, Any], channel: str, bot_user: str) -> "SlackMessage":
        """From an event, or from a message that Slack's API gave."""
        raw, attachments = event.get("text") or "", event.get("attachments") or []
        blocks = [block for holder in (event, *attachments) for block in holder.get("blocks") or []]
        parts = [plain_text(raw, bot_user), *(_table(block) for block in blocks if block.get("type") == "table")]
        files = event.get("files") or []
        media = [file for file in files if file.get("mimetype", "").startswith(_MEDIA)]
        return cls(
            channel=channel,
            ts=event["ts"],
            thread_ts=event.get("thread_ts") or event["ts"],
            user=event["user"],
            text=bounded("\n\n".join(filter(None, parts))),
            user_team=event.get("user_team"),
            in_dm=event.get("channel_type") == "im" or is_dm(channel),
            files=[file["id"] for file in files if file not in media],
            media=[bounded(file.get("name") or "image")[:100] for file in media],
            groups=sorted(name.partition("^")[2] for name in mentions(raw) if "^" in name),
            forwarded=[
                Remark(
                    author_id=one.get("author_id") or "",
                    author=bounded(one.get("author_name") or "Someone"),
                    text=bounded(plain_text(one["text"], bot_user)),
                )
                for one in attachments
                if one.get("is_share") and one.get("text")
            ],
            mentions_the_bot=event.get("type") == "app_mention" or f"@{bot_user}" in mentions(raw),
            by_an_app=bool(event.get("bot_id")),
            revision=float(event.get("edited", {}).get("ts") or 0),
        )

    @property
    def has_files(self) -> bool:
        return bool(self.files or self.media)

    @property
    def thread(self) -> str:
        return f"{self.channel}:{self.thread_ts}"

    @property
    def subject(self) -> str:
        """Names the message, whatever its revision."""
        return f"{self.ts}:{self.channel}"

    @property
    def work_id(self) -> str:
        """The same for `message`, `app_mention` and every retry."""
        return self.subject + (f":{self.revision:.6f}" if self.revision else "") + (":again" * self.not_a_report)

    @property
    def run_id(self) -> str:
        return derived_id(self.work_id)

    @property
    def trigger(self) -> Trigger:
        if self.not_a_report:
            return Message(not_a_report=self.model_copy(update={"not_a_report": False}).run_id)
        return started_by(self.call, self.opening)


class SlashCommand(BaseModel):
    """A request with no message to reply under, so the bot starts its thread."""

    id: str
    channel: str
    user: str
    goal: str
    domain: str | None = None
    response_url: str = ""
    call: PlannedCall | None = None
    opening: list[PlannedCall] = []
    provenance: Provenance = Provenance()


class HomeView(BaseModel):
    user: str


class Click(BaseModel):
    """A click on a button of a message or of the App Home."""

    action: str
    value: str
    user: str
    channel: str
    ts: str
    """Of the message that holds the button."""
    thread_ts: str | None = None
    shown: str = ""
    """That message's text, where it is to be kept."""

    @classmethod
    def of(cls, body: dict[str, Any], *, with_text: bool = False) -> "Click":
        [action], container = body["actions"], body.get("container", {})
        # Slack sends no copy of an ephemeral message.
        message = body.get("message") or {
            "ts": container.get("message_ts", ""),
            "thread_ts": container.get("thread_ts"),
        }
        texts = (block["text"]["text"] for block in message.get("blocks", []) if block["type"] == "section")
        return cls(
            action=action["action_id"],
            value=action.get("selected_option", action)["value"],
            user=body["user"]["id"],
            channel=body.get("channel", {}).get("id", ""),
            ts=message["ts"],
            thread_ts=message.get("thread_ts"),
            shown="\n".join(texts) if with_text else "",
        )

    @property
    def work_id(self) -> str:
        """A message's buttons decide one thing, so only the first click counts."""
        return f"{self.ts}:{self.channel}:click"


def is_from_a_person(event: dict[str, Any], bot_user: str) -> bool:
    """Whether it may be. Only Slack's directory can tell an app that posts for a person from a bot."""
    if event.get("user") in (None, "USLACKBOT", bot_user) or (event.get("bot_id") and not event.get("app_id")):
        return False
    return event.get("subtype") in (None, "thread_broadcast", "file_share", "me_message")


def bounded(text: str) -> str:
    """One character past the limit is enough for the turn to refuse it."""
    return text[: MAX_MESSAGE_LENGTH + 1]


def _table(block: dict[str, Any]) -> str:
    def words(element: dict[str, Any]) -> str:
        own = element.get("text") or element.get("value") or element.get("url") or ""
        return str(own) + "".join(map(words, element.get("elements", [])))

    return "\n".join(f"| {' | '.join(words(cell or {}) for cell in row)} |" for row in block.get("rows", []))


def mentions(text: str) -> set[str]:
    """Such as "@U123" and "!here"."""
    return set(_MENTION.findall(text))


def plain_text(text: str, bot_user: str) -> str:
    def readable(token: re.Match[str]) -> str:
        target, label = token[1], token[2]
        if target == f"@{bot_user}":
            return ""
        if target.startswith("@"):
            return target
        if target.startswith("#"):
            return f"#{label}" if label else target
        if target.startswith("!"):
            return label or f"@{target[1:]}"
        if target == f"mailto:{label}":
            return label
        return target if not label or label in (target, target.partition("://")[2]) else f"{label} ({target})"

    plain = _TOKEN.sub(readable, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return _AFTER_A_MENTION.sub("", plain.strip())
