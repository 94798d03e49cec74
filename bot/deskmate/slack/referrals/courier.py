"""Posts a referral's card and its messages, each once. Every method may be called again after a crash."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from slack_sdk.web.async_client import AsyncWebClient
from sqlmodel import col

from deskmate.app import App
from deskmate.record import RunRecord
from deskmate.runs.referrals import Sender
from deskmate.slack.actions import Action, RefusedActionError
from deskmate.slack.api import OUTAGE_SECONDS, SlackRefusedError, download, message_at
from deskmate.slack.context import staff_only_target
from deskmate.slack.outbound.blocks import Block, small_print
from deskmate.slack.outbound.mrkdwn import escape, to_mrkdwn
from deskmate.slack.outbound.outbox import Outbox, Target
from deskmate.slack.outbound.posts import update_message
from deskmate.slack.referrals import cards
from deskmate.slack.workspace import Workspace
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import Asker, ToolError
from deskmate_tools.language import N_, _, speaking
from deskmate_tools.referrals import ReferralMessageRow, ReferralRow
from deskmate_tools.text import literal

log = logging.getLogger(__name__)
GONE = N_("I no longer have that request.")
_NOT_A_MEMBER, _NO_RECIPIENT, _TOO_LATE = "asker_not_in_channel", "recipient_not_found", "too_late"
_STILL_TIMELY = timedelta(hours=12)


@dataclass(frozen=True)
class Referral:
    """The record, with the run that sent it."""

    row: ReferralRow
    run: RunRecord

    @property
    def team_thread(self) -> Target:
        return Target(self.row.channel, self.row.ts)

    @property
    def lane(self) -> str:
        """The asker's thread, which is how `erase` finds queued work that holds words about them."""
        return self.run.thread


class Courier(Sender):
    """As a `Sender` it posts at once, which suits the terminal. The serving bot calls it from the delivery queue."""

    def __init__(self, app: App, client: AsyncWebClient, workspace: Workspace, outbox: Outbox) -> None:
        self._app = app
        self._store = app.referrals
        self._client = client
        self._workspace = workspace
        self._outbox = outbox

    async def find(self, **columns: str) -> Referral | None:
        row = await retry_in_thread(self._store.find, **columns)
        run = await retry_in_thread(self._app.runs.get, row.run_id) if row else None
        return Referral(row, run) if row and run else None

    async def of(self, action: Action) -> Referral | None:
        """For the dispatcher: the referral whose id starts the value."""
        return await self.find(id=action.value.split()[0])

    async def with_its_team(self, action: Action, found: Referral) -> Asker:
        """For the dispatcher: whoever clicked, if they are staff in the channel that has it."""
        member = await self._workspace.colleague(action.user, patience=0)
        # A message's button proves that they can see the channel. An App Home may be older than their leaving it.
        is_there = action.is_form or action.click.channel == found.row.channel
        if member and (is_there or await self._workspace.channels_of(member.id, [found.row.channel])):
            return member
        raise RefusedActionError(_("Only our own staff in the team's channel can do that."))

    async def colleague(self, user_id: str, team: str | None = None, patience: float = OUTAGE_SECONDS) -> Asker | None:
        with suppress(SlackRefusedError):
            return await self._workspace.colleague(user_id, team, patience)
        return None

    async def handler_name(self, row: ReferralRow) -> str:
        handler = await self.colleague(row.handled_by, patience=5) if row.handled_by else None
        return handler.name if handler else ""

    def in_the_teams_language(self) -> AbstractContextManager[None]:
        return speaking(self._app.settings.language)

    async def post(self, referral_id: str) -> None:
        await self.post_card(referral_id)
        await self.promise(referral_id)

    async def promise(self, referral_id: str) -> None:
        """From here on a refusal is told to the asker in a message. One that has come already is raised."""
        if not await retry_in_thread(
            self._store.change, referral_id, col(ReferralRow.outcome) != "undelivered", promised=True
        ):
            row = await retry_in_thread(self._store.find, id=referral_id)
            raise ToolError(_why_undelivered(row.text if row else ""))

    async def post_card(self, referral_id: str) -> None:
        if not (found := await self.find(id=referral_id)) or found.row.ts or found.row.state == "closed":
            return
        row, run = found.row, found.run
        if row.due_at and row.due_at > datetime.now(UTC):
            return
        try:
            if row.due_at and not row.channel and datetime.now(UTC) > row.due_at + _STILL_TIMELY:
                raise SlackRefusedError(_TOO_LATE)
            if not row.channel and not await self._address(found):
                return
            key, target = f"{row.id}:referral" + (f":{row.reassigned}" if row.reassigned else ""), Target(row.channel)
            with self.in_the_teams_language():
                below, actions = cards.footer(row, run.user_name), cards.team_buttons(row)
            if row.expects == "nothing":
                await self._outbox.post_long(f"{row.id}:post", target, row.text, below)
                await retry_in_thread(self._store.move, row.id, ["open"], "closed", text="")
                return
            ts = await self._outbox.post(key, target, row.text, below, actions)
        except SlackRefusedError as refusal:
            await self._undelivered(found, refusal.code)
            return
        await retry_in_thread(self._store.change, row.id, ts=ts)
        if (now := await self.find(id=row.id)) and now.row.outcome == "withdrawn":  # While it waited for Slack.
            await update_message(self._client, row.channel, ts, now.row.text)
        elif row.recipient_email and not row.recipient and not row.reassigned:
            with speaking(run.language):
                text = _("I could not reach {person} in Slack, so your request went to {channel}.")
                text = text.format(person=escape(row.recipient_email), channel=f"<#{row.channel}>")
                await self.tell_asker(found, f"{row.id}:rerouted", text)

    async def _address(self, found: Referral) -> bool:
        """Settles where it goes, so that every later try goes there too. False if it has been withdrawn meanwhile."""
        row, workspace = found.row, self._workspace
        if (
            row.expects == "nothing"
            and row.team
            and found.run.slack_thread
            and not await workspace.channels_of(found.run.user, [row.team])
        ):
            raise SlackRefusedError(_NOT_A_MEMBER)
        person = await workspace.member_with_email(row.recipient_email, OUTAGE_SECONDS) if row.recipient_email else None
        row.recipient = person.id if person and person.id not in (found.run.user, row.about) else ""
        row.channel = await workspace.direct_channel(row.recipient, OUTAGE_SECONDS) if row.recipient else row.team
        if not row.channel:
            raise SlackRefusedError(_NO_RECIPIENT)
        if row.draft and row.expects == "reply":
            row.text = cards.with_links(await workspace.with_names(row.draft))
        elif row.draft:
            row.text = (escape if row.expects == "decision" else to_mrkdwn)(row.draft)
        settled = {"recipient": row.recipient, "channel": row.channel, "text": row.text, "draft": ""}
        return await retry_in_thread(self._store.change, row.id, col(ReferralRow.state) != "closed", **settled)

    async def _undelivered(self, found: Referral, code: str) -> None:
        row = found.row
        if row.recipient and row.team:  # Their DM is closed to the bot.
            await retry_in_thread(self._store.change, row.id, recipient="", channel=row.team)
            await self.post_card(row.id)
            return
        await retry_in_thread(self._store.end, row.id, "undelivered", text=code, draft="")
        if row.team and code not in (_NOT_A_MEMBER, _TOO_LATE):
            news = f"Slack refused my message to the channel {row.team} ({literal(code)}). Check that I am a member."
            await self._app.messenger.tell_admins(f"refused:{row.team}:{datetime.now(UTC):%Y-%m-%d}", news)
        if (now := await self.find(id=row.id)) and now.row.promised and now.row.outcome == "undelivered":
            with speaking(found.run.language):
                text = _("What I said that I had sent did not arrive. {reason}").format(reason=_why_undelivered(code))
                await self.tell_asker(now, f"{row.id}:undelivered", escape(text))

    async def show_state(self, referral_id: str) -> None:
        """Brings a hand-off's card up to date."""
        if (found := await self.find(id=referral_id)) and (row := found.row).text and row.ts:
            with self.in_the_teams_language():
                below = small_print(cards.footer(row, found.run.user_name, await self.handler_name(row)))
                await update_message(self._client, row.channel, row.ts, row.text, cards.team_buttons(row), below)

    async def take_off_the_buttons(self, row: ReferralRow, mrkdwn: str, *more: Block) -> None:
        if row.ts:
            await update_message(self._client, row.channel, row.ts, mrkdwn, *more)

    async def card_text(self, row: ReferralRow) -> str:
        """Earlier releases did not keep that of a request for a decision, so it is read from Slack."""
        if row.text:
            return row.text
        card = await message_at(self._client, row.channel, row.ts, row.ts)
        sections = (block for block in card.get("blocks", []) if block["type"] == "section")
        return "\n".join(block["text"]["text"] for block in sections) or escape(row.subject)

    async def pass_files(self, key: str, file_ids: Sequence[str], target: Target) -> list[str]:
        """Copies them there. Returns a line of mrkdwn on each."""
        lines = []
        for file_id in file_ids:
            try:
                name, data = await download(self._client, file_id)
                await self._outbox.upload(f"{key}:file:{file_id}", target, name, name, data)
            except (ToolError, SlackRefusedError) as error:
                lines.append(_("A file was not passed on: {reason}").format(reason=escape(str(error))))
            else:
                lines.append(_("Passed on the file {name}.").format(name=escape(name)))
        return lines

    async def files_place(self, found: Referral) -> Target:
        """For the asker. A letter is theirs alone, so it never goes to a channel."""
        if found.run.in_dm:
            return Target(found.run.channel, found.run.slack_thread)
        return Target(await self._workspace.direct_channel(found.run.user))

    async def pass_on(self, message: ReferralMessageRow) -> None:
        if not await self.write_back(message):
            raise ToolError(_("I could not reach the team, so this was not sent."))

    async def write_back(self, message: ReferralMessageRow) -> bool:
        """Posts the asker's words under the card. The referral then waits for the team again."""
        await self.post_card(message.referral_id)
        if not (found := await self.find(id=message.referral_id)) or not cards.takes_messages(row := found.row):
            return False
        words = cards.quote(await self._workspace.with_names(message.text))
        with self.in_the_teams_language():
            heading = _("*{name} wrote back:*").format(name=escape(message.author_name))
            # Someone who only used the buttons does not follow the thread.
            handler = _("For {name}").format(name=f"<@{row.handled_by}>") if row.handled_by else ""
        if not await self.tell_team(found, message.id, f"{heading}\n{words}", footer=handler):
            return False
        await retry_in_thread(self._store.add, message)
        if not row.waiting_since or row.state == "closed":
            await retry_in_thread(self._store.change, row.id, waiting_since=datetime.now(UTC), reminded=False)
        if row.state == "closed":  # It goes back to whoever closed it.
            await retry_in_thread(self._store.move, row.id, ["closed"], "taken" if row.handled_by else "open")
            await self.show_state(row.id)
        return True

    async def tell_team(
        self, found: Referral, key: str, mrkdwn: str, actions: Block | None = None, footer: str = ""
    ) -> bool:
        try:
            await self._outbox.post_long(key, found.team_thread, mrkdwn, footer, actions)
        except SlackRefusedError as refusal:
            log.error("Slack refused the message %s: %s", key, refusal.code)
            return False
        return True

    async def tell_asker(self, found: Referral, key: str, mrkdwn: str) -> Target | None:
        """Where it went: their thread, or else their DM. A run from the terminal has neither."""
        if not found.run.slack_thread:
            return None
        actions = cards.asker_buttons(found.row)
        try:
            try:
                await self._outbox.post_long(
                    key, target := await staff_only_target(self._workspace, found.run), mrkdwn, "", actions
                )
            except SlackRefusedError:
                target = Target(await self._workspace.direct_channel(found.run.user))
                await self._outbox.post_long(f"{key}:dm", target, mrkdwn, "", actions)
        except SlackRefusedError as refusal:
            log.error("Slack refused the message %s: %s", key, refusal.code)
            return None
        return target


def _why_undelivered(code: str) -> str:
    if code == _NOT_A_MEMBER:
        return _("Nothing was sent: you and I must both be members of that channel.")
    if code == _TOO_LATE:
        return _("I was not running at its time, and it may be out of date by now. Ask me to post it again.")
    if code == _NO_RECIPIENT:
        return _("Nothing was sent: I could not find the recipient in Slack.")
    return _("Slack refused the message ({code}). An admin can invite me to the channel.").format(code=code)
