"""Words between a team and an asker, and taking, closing and reopening a hand-off."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from sqlmodel import col, select

from deskmate.runs.request import MAX_MESSAGE_LENGTH
from deskmate.slack.actions import Action, RefusedActionError
from deskmate.slack.api import message_at
from deskmate.slack.context import SlackContext
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.blocks import long_field, long_value
from deskmate.slack.outbound.mrkdwn import escape
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.outbound.posts import Ephemeral
from deskmate.slack.payloads import SlackMessage
from deskmate.slack.referrals import cards
from deskmate.slack.referrals.cards import CLOSE, REOPEN, REPLY, SAVE, SEND, TAKE, WRITE_BACK, quote
from deskmate.slack.referrals.courier import GONE, Courier, Referral
from deskmate.store.tables import RunRow
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import Asker
from deskmate_tools.language import N_, _, speaking
from deskmate_tools.referrals import ReferralMessageRow, ReferralRow, State
from deskmate_tools.text import shorten

SEND_FILES = "referral_send_files"
REPLY_FORM, WRITE_BACK_FORM = "referral_reply_form", "referral_write_back_form"
_UNREADABLE = N_("Nothing was sent: I cannot read that message of yours. Use the Reply button instead.")
_MOVES: dict[str, tuple[list[State], State, str]] = {
    TAKE: (["open"], "taken", N_("{name} has taken your question.")),
    CLOSE: (["open", "taken"], "closed", N_("{name} has closed your question. Write back if you need more.")),
    REOPEN: (["closed"], "taken", N_("{name} has reopened your question.")),
}
"""By action: the states that it applies to, the state that follows, and what the asker is told."""


class TeamReply(BaseModel):
    """A message in the team's thread. Where that talk is private, its text is left out."""

    referral: str
    message: SlackMessage


class ChosenReply(BaseModel):
    """A message in the team's private thread, which its author chose to send."""

    referral: str
    user: str
    ts: str


class FormReply(BaseModel):
    referral: str
    user: str
    form: str
    text: str
    to_team: bool
    close: bool
    files: list[str] = []


class ChosenFiles(BaseModel):
    """The files of a message in either thread, which its author chose to send."""

    referral: str
    user: str
    place: Target
    ts: str


class StateChange(BaseModel):
    referral: str
    action: str
    user: str
    name: str


class Talk:
    def __init__(self, slack: SlackContext, courier: Courier) -> None:
        self._slack = slack
        self._courier = courier
        self._store = slack.app.referrals
        for ids, do, allow in (
            ((SEND,), self._on_send, courier.with_its_team),
            ((REPLY,), self._on_reply, courier.with_its_team),
            ((REPLY_FORM,), self._on_form, courier.with_its_team),
            (_MOVES, self._on_move, courier.with_its_team),
            ((SEND_FILES,), self._on_files, self._either_side),
            ((WRITE_BACK,), self._on_write_back, self._its_asker),
            ((WRITE_BACK_FORM,), self._on_form, self._its_asker),
        ):
            slack.actions.on(*ids, do=do, load=courier.of, allow=allow, gone=GONE)
        slack.queue.handle_delivery(TeamReply, self._relay_or_offer)
        slack.queue.handle_delivery(ChosenReply, self._send_chosen)
        slack.queue.handle_delivery(ChosenFiles, self._send_files)
        slack.queue.handle_delivery(FormReply, self._send_form)
        slack.queue.handle_delivery(StateChange, self._change)

    async def takes(self, message: SlackMessage) -> bool:
        """Whether the message is a reply under a referral's card. If so, it is queued."""
        if message.thread_ts == message.ts:
            return False
        if not (found := await self._courier.find(channel=message.channel, ts=message.thread_ts)):
            return False
        kept = message.model_copy(update={"text": ""}) if found.row.private_talk else message
        await self._slack.queue.deliver(found.lane, TeamReply(referral=found.row.id, message=kept), message.work_id)
        return True

    async def offers_to_send_files(self, message: SlackMessage) -> bool:
        """Whether the asker's files came in a thread with an open referral. If so, a button for them is queued."""
        sent = select(RunRow.id).where(RunRow.thread == message.thread, RunRow.user_id == message.user)
        rows = await retry_in_thread(self._store.where, col(ReferralRow.run_id).in_(sent)) if message.has_files else []
        if not (row := next((row for row in reversed(rows) if cards.takes_messages(row)), None)):
            return False
        with self._slack.workspace.in_language_of(message.user):
            label = _("Send the file to the team") if row.expects == "reply" else _("Send the file to the approver")
            offer = _files_offer(Target(message.channel, message.thread_ts), message, row.id, label)
        await self._slack.queue.deliver(f"ephemeral:{message.user}", offer, f"{message.work_id}:files")
        return True

    async def _either_side(self, action: Action, found: Referral) -> None:
        in_the_teams_thread = (action.click.channel, action.click.thread_ts) == (found.row.channel, found.row.ts)
        await (self._courier.with_its_team if in_the_teams_thread else self._its_asker)(action, found)

    async def _on_files(self, action: Action, found: Referral) -> None:
        place, ts = Target(action.click.channel, action.click.thread_ts), action.value.split()[1]
        await self._slack.queue.deliver(
            found.lane, ChosenFiles(referral=found.row.id, user=action.user, place=place, ts=ts)
        )

    async def _send_files(self, item: ChosenFiles) -> None:
        found, author = await self._courier.find(id=item.referral), await self._courier.colleague(item.user)
        message = await message_at(self._slack.client, item.place.channel, item.ts, item.place.thread_ts or item.ts)
        if not (found and author):
            return
        key, files = f"{found.row.id}:files:{item.ts}", _file_ids(message)
        if message.get("user") != item.user or not files:
            with self._slack.workspace.in_language_of(item.user):
                await self._slack.posts.ephemeral(item.place, item.user, _(_UNREADABLE))
        elif item.place == found.team_thread:
            await self._to_asker(found, key, author, "", files=files)
        else:
            await self._to_team(found, key, item.user, "", files)

    async def _its_asker(self, action: Action, found: Referral) -> None:
        if found.run.user != action.user:
            raise RefusedActionError(_("Only the person who asked can write back."))
        if not cards.takes_messages(found.row):
            raise RefusedActionError(_("That is no longer open, so I cannot add to it."))

    async def _on_send(self, action: Action, found: Referral) -> None:
        item = ChosenReply(referral=found.row.id, user=action.user, ts=action.value.split()[1])
        await self._slack.queue.deliver(found.lane, item)

    async def _on_reply(self, action: Action, found: Referral) -> None:
        in_private = found.run.in_dm or not found.run.slack_thread
        readers = _("The asker gets this with your name.")
        readers += "" if in_private else " " + _("They asked in a channel, so others there can read it too.")
        then = blocks.choice({"keep": _("Keep it open"), "close": _("Close it")})
        files = blocks.field("files", _("Files"), blocks.FILES, hint=_("They go to the asker's direct messages."))
        fields = [*long_field("text", _("Your reply"), "", readers), files, blocks.field("then", _("Afterwards"), then)]
        await self._show(action, found, _("Reply"), fields, _("Send to asker"), REPLY_FORM)

    async def _on_write_back(self, action: Action, found: Referral) -> None:
        hint = _("The team gets this with your name, and a copy goes in the thread where you asked.")
        fields = [*long_field("text", _("Your message"), "", hint), blocks.field("files", _("Files"), blocks.FILES)]
        await self._show(action, found, _("Write back"), fields, _("Send"), WRITE_BACK_FORM)

    async def _show(
        self, action: Action, found: Referral, title: str, fields: list[blocks.Block], submit: str, form: str
    ) -> None:
        question = blocks.sections(quote(shorten(found.row.subject, 500))) if found.row.subject else []
        await self._slack.actions.show(
            action.body, blocks.form(title, [*question, *fields], submit, form, found.row.id)
        )

    async def _on_form(self, action: Action, found: Referral) -> None:
        if not (text := long_value(action.values, "text")):
            raise RefusedActionError(_("Please write something."), "text")
        how = {"to_team": action.id == WRITE_BACK_FORM, "close": action.values.get("then") == "close"}
        files = action.values.get("files", "").split()
        item = FormReply(referral=found.row.id, user=action.user, form=action.form_id, text=text, files=files, **how)
        await self._slack.queue.deliver(found.lane, item)

    async def _on_move(self, action: Action, found: Referral) -> None:
        row = found.row
        if row.state in _MOVES[action.id][0]:
            name = (await self._slack.actions.staff(action)).name
            await self._slack.queue.deliver(
                found.lane, StateChange(referral=row.id, action=action.id, user=action.user, name=name)
            )
            return
        await self._slack.refresh_home(action.user)
        if row.handled_by != action.user:
            state = cards.state_text(row, await self._courier.handler_name(row))
            raise RefusedActionError(_("That has changed meanwhile: {state}.").format(state=state))

    async def _relay_or_offer(self, item: TeamReply) -> None:
        message = item.message
        if not (found := await self._courier.find(id=item.referral)):
            return
        author = await self._courier.colleague(message.user, message.user_team)
        if not found.row.private_talk:
            if message.text or not (author and message.has_files):
                await self._to_asker(found, f"{message.run_id}:relay", author, message.text)
            if author and message.has_files:
                with self._slack.workspace.in_language_of(author.id):
                    label = _("Send the file to the asker")
                    await self._slack.posts.ephemeral_now(_files_offer(found.team_thread, message, found.row.id, label))
        elif author:
            with self._slack.workspace.in_language_of(author.id):
                offer = [
                    blocks.section(_("The asker cannot see the message that you just wrote.")),
                    blocks.buttons({SEND: _("Send to asker")}, f"{found.row.id} {message.ts}"),
                ]
            await self._slack.posts.ephemeral_now(Ephemeral(target=found.team_thread, user=author.id, blocks=offer))

    async def _send_chosen(self, item: ChosenReply) -> None:
        """The message is read now, so that an edit counts and a deleted message stays unsent."""
        if not (found := await self._courier.find(id=item.referral)):
            return
        author = await self._courier.colleague(item.user)
        message = await message_at(self._slack.client, found.row.channel, item.ts, found.row.ts)
        if message.get("user") != item.user:
            with self._slack.workspace.in_language_of(item.user):
                why = _(_UNREADABLE)
            await self._slack.posts.ephemeral(found.team_thread, item.user, why)
            return
        key = f"{found.row.id}:relay:{item.ts}:{message.get('edited', {}).get('ts', '')}"
        chosen = SlackMessage.of(message, found.row.channel, self._slack.workspace.bot_user)
        await self._to_asker(found, key, author, chosen.text, files=_file_ids(message))

    async def _send_form(self, item: FormReply) -> None:
        if not (found := await self._courier.find(id=item.referral)):
            return
        key = f"{found.row.id}:form:{item.form}"
        if not item.to_team:
            author = await self._courier.colleague(item.user)
            await self._to_asker(found, key, author, item.text, files=item.files, from_a_form=True, close=item.close)
        else:
            await self._to_team(found, key, item.user, item.text, item.files)

    async def _to_team(self, found: Referral, key: str, user_id: str, text: str, files: Sequence[str]) -> None:
        with self._courier.in_the_teams_language():
            text = text or _("Here is a file.")
        arrived = await self._courier.write_back(
            ReferralMessageRow(
                id=key, referral_id=found.row.id, author=user_id, author_name=found.run.user_name, text=text
            )
        )
        found = await self._courier.find(id=found.row.id) or found
        with speaking(found.run.language):
            receipt = _("Sent to the team:") if arrived else _("I could not reach the team, so this was not sent.")
            lines = [receipt, quote(await self._slack.workspace.with_names(text))]
            lines += await self._courier.pass_files(key, files if arrived else (), found.team_thread)
            await self._courier.tell_asker(found, f"{key}:receipt", "\n".join(lines))
        await self._slack.refresh_home(user_id)

    async def _to_asker(
        self,
        found: Referral,
        key: str,
        author: Asker | None,
        text: str,
        *,
        files: Sequence[str] = (),
        from_a_form: bool = False,
        close: bool = False,
    ) -> None:
        """Passes a reply on, and shows the team what came of it. Without an `author`, it is not from our staff."""
        row, courier = found.row, self._courier
        with speaking(found.run.language):
            text = text or (_("Here is a file.") if files else "")
        with courier.in_the_teams_language():
            if not author or not 0 < len(text) <= MAX_MESSAGE_LENGTH:
                why = _("Not passed on: I only pass on text from our own staff, of up to {length} characters.")
                await courier.tell_team(found, f"{key}:receipt", why.format(length=f"{MAX_MESSAGE_LENGTH:,}"))
                return
            text, name = await self._slack.workspace.with_names(text), escape(author.name)
            await retry_in_thread(
                self._store.add,
                ReferralMessageRow(id=key, referral_id=row.id, author=author.id, author_name=author.name, text=text),
            )
            with speaking(found.run.language):
                lines = [_("*{name} replied:*").format(name=name), quote(text)]
                lines += [_("_Files go to our direct messages._")] if files and not found.run.in_dm else []
                arrived = await courier.tell_asker(found, key, "\n".join(lines)) or not found.run.slack_thread
            if arrived:
                await self._replied(found, author, close=close)
            lines = [_("Passed on to the asker.") if arrived else _("I could not reach the asker.")]
            if files and not found.run.slack_thread:
                lines.append(_("The file was left behind: send it to them yourself."))
            elif files and arrived:
                lines += await courier.pass_files(key, files, await courier.files_place(found))
            # Among private talk, or after a form, the thread would not show which words went.
            lines += [_("*{name} replied:*").format(name=name), quote(text)] if row.private_talk or from_a_form else []
            save = (
                blocks.buttons({SAVE: _("Save to the handbook")}, f"{row.id} {key}") if row.expects == "reply" else None
            )
            await courier.tell_team(found, f"{key}:receipt", "\n".join(lines), save)

    async def _replied(self, found: Referral, member: Asker, *, close: bool) -> None:
        """The author of a hand-off's first reply takes it."""
        row = found.row
        await retry_in_thread(self._store.note_reply, row.id)
        if close:
            await self._change(StateChange(referral=row.id, action=CLOSE, user=member.id, name=member.name))
        elif row.expects == "reply" and row.state == "open":
            await retry_in_thread(self._store.move, row.id, ["open"], "taken", handled_by=member.id)
            await self._courier.show_state(row.id)
            await self._slack.refresh_home(member.id)

    async def _change(self, item: StateChange) -> None:
        sources, state, news = _MOVES[item.action]
        await retry_in_thread(self._store.move, item.referral, sources, state, handled_by=item.user)
        await self._courier.show_state(item.referral)
        found = await self._courier.find(id=item.referral)
        if found and found.row.changed_at and (found.row.state, found.row.handled_by) == (state, item.user):
            # Named by the change, so that a second click or a replay says nothing again.
            key = f"{found.row.id}:{state}:{found.row.changed_at.timestamp():.6f}"
            with speaking(found.run.language):
                await self._courier.tell_asker(found, key, _(news).format(name=escape(item.name)))
        await self._slack.refresh_home(item.user)


def _file_ids(message: dict[str, Any]) -> list[str]:
    return [file["id"] for file in message.get("files") or []]


def _files_offer(place: Target, message: SlackMessage, referral_id: str, label: str) -> Ephemeral:
    offer = [
        blocks.section(_("They cannot see your file.")),
        blocks.buttons({SEND_FILES: label}, f"{referral_id} {message.ts}"),
    ]
    return Ephemeral(target=place, user=message.user, blocks=offer)
