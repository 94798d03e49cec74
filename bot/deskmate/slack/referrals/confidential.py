"""The confidential line: a report to one named contact, and the messages between the two.

No run, model or queued item holds its words. They are stored only until Slack has them.
"""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import BaseModel
from sqlalchemy.exc import OperationalError

from deskmate.ids import derived_id
from deskmate.slack.actions import Action, RefusedActionError, its_value
from deskmate.slack.api import SlackRefusedError, message_at
from deskmate.slack.context import SlackContext
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.controls import CONFIDE
from deskmate.slack.outbound.mrkdwn import escape
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.outbound.posts import Ephemeral
from deskmate.slack.payloads import SlackMessage
from deskmate.slack.referrals.cards import quote
from deskmate.store.privacy.retention import compact
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import Asker
from deskmate_tools.language import N_, _
from deskmate_tools.referrals import CONFIDENCE, ReferralMessageRow, ReferralRow, Referrals

REPORT_FORM, WRITE, WRITE_FORM, SEND = "confide_form", "confide_write", "confide_write_form", "confide_send"
_ENDED = N_("This confidential line has ended, so nothing was sent.")
_READING_SECONDS = 1.5


class StoredConfidence(BaseModel):
    message: str


class TypedConfidence(BaseModel):
    """A message under either end of a line. It stays in Slack, and is read from there once its author has chosen."""

    referral: str
    user: str
    ts: str
    chosen: bool = False


class ConfidentialLine:
    def __init__(self, slack: SlackContext) -> None:
        self._slack = slack
        self._store = Referrals(slack.app.engine, confidential=True)
        slack.actions.on(CONFIDE, do=self._on_offer, load=its_value, allow=self._its_reporter)
        slack.actions.on(REPORT_FORM, do=self._on_report, load=its_value, allow=self._its_reporter)
        for action, do in ((WRITE, self._on_write), (WRITE_FORM, self._on_written), (SEND, self._on_send)):
            slack.actions.on(action, do=do, load=self._line_of, allow=self._at_either_end, gone=_ENDED)
        slack.queue.handle_delivery(StoredConfidence, self._deliver_stored)
        slack.queue.handle_delivery(TypedConfidence, self._offer_or_deliver)

    async def takes(self, message: SlackMessage) -> bool:
        """Whether it was typed under either end of a line. If so, it must go nowhere else."""
        if not message.in_dm or message.thread_ts == message.ts:
            return False

        def find() -> ReferralRow | None:
            to_them = self._store.find(channel=message.channel, ts=message.thread_ts)
            return to_them or self._store.find(sender=message.user, sender_ts=message.thread_ts)

        if (row := await retry_in_thread(find)) and not message.revision:
            item = TypedConfidence(referral=row.id, user=message.user, ts=message.ts)
            await self._slack.queue.deliver(f"referral:{row.id}", item, message.work_id)
        return row is not None

    async def resume(self) -> None:
        """Queues what a crash left stored and not queued."""
        rows = await retry_in_thread(self._store.where)
        for message in await retry_in_thread(self._store.messages, [row.id for row in rows]) if rows else ():
            await self._slack.queue.deliver(f"referral:{message.referral_id}", StoredConfidence(message=message.id))

    async def _its_reporter(self, action: Action, value: str) -> None:
        await self._slack.actions.staff(action)
        if await retry_in_thread(self._slack.app.runs.asker_of, value.split()[0]) != action.user:
            raise RefusedActionError(_("I can't find that message any more. Please send it again."))

    async def _line_of(self, action: Action) -> ReferralRow | None:
        return await retry_in_thread(self._store.find, id=action.value.split()[0])

    async def _at_either_end(self, action: Action, row: ReferralRow) -> None:
        await self._slack.actions.staff(action)
        is_open = row.recipient in self._slack.app.settings.confidential_contacts and not row.outcome
        if not is_open or action.user not in (row.sender, row.recipient):
            raise RefusedActionError(_(_ENDED))

    async def _contacts(self, but: str) -> list[Asker]:
        async def if_still_here(member: str) -> Asker | None:
            is_gone = await self._slack.workspace.has_left(member, patience=0)
            return None if is_gone else await self._slack.workspace.colleague(member, patience=0)

        listed = [member for member in dict.fromkeys(self._slack.app.settings.confidential_contacts) if member != but]
        if not (found := list(filter(None, await asyncio.gather(*map(if_still_here, listed))))):
            settings = self._slack.app.settings
            text = _("I have nobody to pass it to. Please talk to {contact}.")
            raise RefusedActionError(text.format(contact=_(settings.sensitive_contact or settings.contact)))
        return found

    async def _on_offer(self, action: Action, value: str) -> None:
        run_id, *place = value.split()
        contacts, text = await asyncio.gather(self._contacts(but=action.user), self._their_words(action.user, place))
        who = blocks.choice({contact.id: contact.name for contact in contacts})
        if len(contacts) > 1:  # The report may be about one of them.
            del who["initial_option"]
        named = blocks.choice({"no": _("Without my name"), "yes": _("With my name")})
        kept = _(
            "Only this person gets it. I delete the words once they are delivered, and keep only who wrote to whom and "
            "when, so that you can reply to each other. Whoever holds my database, or can export Slack's direct "
            "messages, could find out that it was you."
        )
        fields = [
            blocks.field("contact", _("Who should get it?"), who, required=True),
            *blocks.long_field("text", _("Your message"), text, _("Your own words can still show who you are.")),
            blocks.field("named", _("Your name"), named, required=True),
            blocks.small_print(kept),
        ]
        await self._slack.actions.show(
            action.body, blocks.form(_("In confidence"), fields, _("Send"), REPORT_FORM, run_id)
        )

    async def _their_words(self, user_id: str, place: list[str]) -> str:
        """The report was not kept, so it is read from Slack again. Without it, they start from an empty box."""
        with suppress(TimeoutError):
            found = await asyncio.wait_for(message_at(self._slack.client, *place), _READING_SECONDS) if place else {}
            if found.get("user") == user_id:
                return SlackMessage.of(found, place[0], self._slack.workspace.bot_user).text
        return ""

    async def _on_report(self, action: Action, run_id: str) -> None:
        values, reporter = action.values, await self._slack.actions.staff(action)
        if values["contact"] not in [contact.id for contact in await self._contacts(but=action.user)]:
            raise RefusedActionError(_("Who should get it?"), "contact")
        text, line = _text_of(action), derived_id(action.form_id, run_id)
        row = ReferralRow(id=line, run_id=run_id, expects=CONFIDENCE, subject="", state="closed")
        row.sender, row.recipient, row.changed_at = action.user, values["contact"], datetime.now(UTC)
        await retry_in_thread(self._store.add, row)
        await self._queue(line, line, action.user, reporter.name if values["named"] == "yes" else "", text)

    async def _on_write(self, action: Action, row: ReferralRow) -> None:
        hint = _("They get this with your name.") if action.user == row.recipient else _("I add no name to this.")
        form = blocks.form(
            _("In confidence"), blocks.long_field("text", _("Your message"), "", hint), _("Send"), WRITE_FORM, row.id
        )
        await self._slack.actions.show(action.body, form)

    async def _on_written(self, action: Action, row: ReferralRow) -> None:
        await self._queue(row.id, derived_id(row.id, action.form_id), action.user, "", _text_of(action))

    async def _on_send(self, action: Action, row: ReferralRow) -> None:
        item = TypedConfidence(referral=row.id, user=action.user, ts=action.value.split()[1], chosen=True)
        await self._slack.queue.deliver(f"referral:{row.id}", item)

    async def _queue(self, line: str, key: str, author: str, name: str, text: str) -> None:
        message = ReferralMessageRow(id=key, referral_id=line, author=author, author_name=name, text=text)
        await retry_in_thread(self._store.add, message)
        await self._slack.queue.deliver(f"referral:{line}", StoredConfidence(message=key))

    async def _deliver_stored(self, item: StoredConfidence) -> None:
        message = await retry_in_thread(self._store.message, item.message)
        if not message or not (row := await retry_in_thread(self._store.find, id=message.referral_id)):
            return
        with suppress(SlackRefusedError):  # Neither end can be reached, and the words must not stay.
            if message.id == row.id:
                await self._open(row, message)
            else:
                await self._pass_on(row, message.id, message.author, message.text)
        await retry_in_thread(self._store.forget_message, message.id)
        with suppress(OperationalError):  # A deleted row stays in SQLite's log until that is emptied.
            await asyncio.to_thread(compact, self._slack.app.engine, fully=False)

    async def _open(self, row: ReferralRow, report: ReferralMessageRow) -> None:
        workspace, words = self._slack.workspace, quote(report.text)
        try:
            contact, channel = await workspace.colleague(row.recipient), await workspace.direct_channel(row.recipient)
            with workspace.in_language_of(row.recipient):
                named = _("*A confidential report from {name}:*").format(name=escape(report.author_name))
                heading = (
                    named if report.author_name else _("*A confidential report, from a colleague who gave no name:*")
                )
                below = _("Only you have this. Reply under it, and I will offer to pass your reply on.")
                ts = await self._post(f"{row.id}:report", Target(channel), f"{heading}\n{words}", row, below)
            await retry_in_thread(self._store.change, row.id, channel=channel, ts=ts)
        except SlackRefusedError:
            contact = None
            await retry_in_thread(self._store.change, row.id, outcome="undelivered")
        with workspace.in_language_of(row.sender):
            sent = (
                _("*Sent to {contact}, with your name:*")
                if report.author_name
                else _("*Sent to {contact}, without your name:*")
            )
            heading = (
                sent.format(contact=escape(contact.name))
                if contact
                else _("*I could not reach them, so this was not sent:*")
            )
            below = _("Replies appear under this message. Write there to answer.") if contact else ""
            own = Target(await workspace.direct_channel(row.sender))
            ts = await self._post(f"{row.id}:copy", own, f"{heading}\n{words}", row if contact else None, below)
        await retry_in_thread(self._store.change, row.id, sender_ts=ts)

    async def _offer_or_deliver(self, item: TypedConfidence) -> None:
        if not (row := await retry_in_thread(self._store.find, id=item.referral)):
            return None
        with suppress(SlackRefusedError), self._slack.workspace.in_language_of(item.user):
            here = await self._end_of(row, item.user)
            shown = [
                blocks.section(_("They cannot see the message that you just wrote. Files are never passed on here.")),
                blocks.buttons({SEND: _("Send it in confidence")}, f"{row.id} {item.ts}"),
            ]
            if item.chosen:
                found = await message_at(self._slack.client, here.channel, item.ts, here.thread_ts or "")
                text = found.get("user") == item.user and SlackMessage.of(found, here.channel, "").text
                if text:
                    key = derived_id(row.id, item.ts, found.get("edited", {}).get("ts", ""))
                    return await self._pass_on(row, key, item.user, await self._slack.workspace.with_names(text))
                shown = [
                    blocks.section(
                        _("Nothing was sent: I cannot read that message of yours. Use the Reply button instead.")
                    )
                ]
            await self._slack.posts.ephemeral_now(Ephemeral(target=here, user=item.user, blocks=shown))
        return None

    async def _pass_on(self, row: ReferralRow, key: str, author: str, text: str) -> None:
        workspace, reader = self._slack.workspace, row.sender if author == row.recipient else row.recipient
        arrived = False
        with suppress(SlackRefusedError):
            contact = await workspace.colleague(row.recipient)
            if contact and await workspace.colleague(row.sender):
                with workspace.in_language_of(reader):
                    replied = _("*{name} replied:*").format(name=escape(contact.name))
                    heading = replied if author == row.recipient else _("*They wrote back:*")
                    await self._post(f"{key}:passed", await self._end_of(row, reader), f"{heading}\n{quote(text)}", row)
                arrived = True
        await retry_in_thread(self._store.change, row.id, changed_at=datetime.now(UTC))
        with workspace.in_language_of(author):
            heading = _("*Passed on:*") if arrived else _("*I could not reach them, so this was not sent:*")
            own, offer = await self._end_of(row, author), None if arrived else self._to_another(row, author)
            await self._slack.outbox.post(f"{key}:copy", own, f"{heading}\n{quote(text)}", "", offer)

    def _to_another(self, row: ReferralRow, author: str) -> blocks.Block | None:
        others = set(self._slack.app.settings.confidential_contacts) - {row.sender, row.recipient}
        offer = blocks.buttons({CONFIDE: _("Pass it on in confidence")}, row.run_id)
        return offer if others and author == row.sender else None

    async def _end_of(self, row: ReferralRow, member: str) -> Target:
        if member == row.recipient:
            return Target(row.channel, row.ts)
        return Target(await self._slack.workspace.direct_channel(row.sender), row.sender_ts)

    async def _post(self, key: str, target: Target, mrkdwn: str, row: ReferralRow | None, below: str = "") -> str:
        """As one message, so that a report has one thread."""
        reply = blocks.buttons({WRITE: _("Reply")}, row.id) if row else None
        return await self._slack.outbox.post(key, target, mrkdwn, below, reply)


def _text_of(action: Action) -> str:
    if not (text := blocks.long_value(action.values, "text")):
        raise RefusedActionError(_("Please write something."), "text")
    return text
