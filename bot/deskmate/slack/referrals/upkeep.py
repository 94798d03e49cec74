"""Sees that every referral is before someone who can deal with it: posting, reassigning, withdrawing and reminding."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime, time
from time import monotonic

from pydantic import BaseModel
from sqlmodel import col

from deskmate.clock import off_the_clock
from deskmate.runs.referrals import Sender
from deskmate.settings import Settings
from deskmate.slack.api import SlackRefusedError
from deskmate.slack.context import SlackContext
from deskmate.slack.outbound.blocks import section
from deskmate.slack.outbound.mrkdwn import escape
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.referrals.cards import message_link
from deskmate.slack.referrals.courier import Courier, Referral
from deskmate.store.transactions import DATABASE_ERRORS, retry_in_thread
from deskmate.tuning import tuning
from deskmate_domains.contract import Decider, ToolError
from deskmate_tools.language import _, speaking
from deskmate_tools.people.calendars import Calendars
from deskmate_tools.people.directory import Directory
from deskmate_tools.referrals import ReferralMessageRow, ReferralRow
from deskmate_tools.working_days import Calendar

log = logging.getLogger(__name__)
_MORNING = time(9)


class ReferralToPost(BaseModel):
    referral: str


class ReferralToCheck(BaseModel):
    referral: str


class HandOffReminder(BaseModel):
    referral: str


class WrittenBack(BaseModel):
    referral: str
    id: str
    author: str
    author_name: str
    text: str


def reminder_time(sent: datetime, settings: Settings, calendar: Calendar) -> datetime:
    """For a hand-off, by the company's time zone and its recipient's working days."""
    day = calendar.add(sent.astimezone(settings.timezone).date(), settings.handoff_reminder_days)
    return datetime.combine(day, _MORNING, settings.timezone)


def _is_off(calendar: Calendar, now: datetime, settings: Settings) -> bool:
    """Only where their own days or place are known, so that a guess holds no reminder back."""
    return bool(calendar.week.days or calendar.region) and not calendar.works(now.astimezone(settings.timezone).date())


class Upkeep(Sender):
    """As a `Sender` it queues the post, so that no time limit of the run's can cut that off."""

    def __init__(self, slack: SlackContext, courier: Courier) -> None:
        self._slack = slack
        self._courier = courier
        self._store = slack.app.referrals
        slack.queue.handle_delivery(ReferralToPost, lambda item: courier.post_card(item.referral))
        slack.queue.handle_delivery(ReferralToCheck, self._check)
        slack.queue.handle_delivery(HandOffReminder, lambda item: self.remind(item.referral))
        slack.queue.handle_delivery(WrittenBack, self._write_back)

    async def post(self, referral_id: str) -> None:
        await self.queue(ReferralToPost(referral=referral_id))
        deadline = monotonic() + tuning.referral_post_wait
        with off_the_clock():
            while monotonic() < deadline:  # Another replica may be posting it, so there is no event to wait for.
                row = await retry_in_thread(self._store.find, id=referral_id)
                if not row or row.ts or row.due_at or row.state == "closed":
                    break
                await asyncio.sleep(0.05)
        await self._courier.promise(referral_id)

    async def pass_on(self, message: ReferralMessageRow) -> None:
        await self.queue(WrittenBack(referral=message.referral_id, **message.model_dump()))

    async def queue(self, item: ReferralToPost | ReferralToCheck | HandOffReminder | WrittenBack) -> None:
        """All that moves one card takes its turn."""
        await self._slack.posts.queue(f"referral:{item.referral}", item)

    async def post_what_is_due(self) -> None:
        with suppress(*DATABASE_ERRORS):  # The next look finds it.
            for row in await asyncio.to_thread(self._store.scheduled, col(ReferralRow.due_at) <= datetime.now(UTC)):
                if not await self._slack.queue.is_busy(f"referral:{row.id}"):
                    await self.queue(ReferralToPost(referral=row.id))

    async def look_at_all(self) -> None:
        for row in await retry_in_thread(self._store.unfinished):
            if await self._slack.queue.is_busy(f"referral:{row.id}"):
                continue
            if not row.ts or row.expects == "decision":
                await self.queue(ReferralToCheck(referral=row.id))
            elif await retry_in_thread(self._is_due, row, None):
                await self.queue(HandOffReminder(referral=row.id))

    async def decider(self, found: Referral, patience: float) -> Decider | None:
        """Who should have a request instead, if it is not with them. `ToolError` says that it no longer stands."""
        row, run, app, workspace = found.row, found.run, self._slack.app, self._slack.workspace
        if (whose := row.about or (run.user if run.slack_thread else "")) and await workspace.has_left(whose, patience):
            raise ToolError(_("That request no longer stands: the person whom it is for has left."))
        domain = app.installed.get(run.domain)
        today = await retry_in_thread(domain.decider, app.resources[run.domain], row.id) if domain else None
        if not row.is_with_one_person:
            return None
        wanted = today or Decider(row.team, row.recipient_email or None)
        if not (today or wanted.email):  # An earlier release did not note whom it went to.
            return None
        person = await workspace.member_with_email(wanted.email, patience) if wanted.email else None
        if not person or person.id in (run.user, row.about):
            return Decider(wanted.channel or row.team)
        is_theirs = person.id == row.recipient or await workspace.direct_channel(person.id, patience) == row.channel
        return None if is_theirs else wanted

    async def withdraw(self, referral_id: str, mrkdwn: str) -> None:
        """Puts the text in place of the card and its buttons."""
        await retry_in_thread(self._store.end, referral_id, "withdrawn", text=mrkdwn, draft="")
        if found := await self._courier.find(id=referral_id):
            await self._courier.take_off_the_buttons(found.row, mrkdwn)

    async def remind(self, referral_id: str, mrkdwn: str = "") -> None:
        """A team is reminded in the channel itself, as nobody follows the thread of a question that nobody took."""
        if not (found := await self._courier.find(id=referral_id)) or found.row.state == "closed" or not found.row.ts:
            return
        row, names = found.row, {"handler": f"<@{found.row.handled_by}>", "asker": escape(found.run.user_name)}
        with self._courier.in_the_teams_language():
            if row.expects == "decision":
                own = _("A reminder: the request from {asker} is still waiting for a decision.").format(**names)
            elif row.handled_by:
                own = _("Reminder for {handler}: the question from {asker} is not closed yet.").format(**names)
            else:
                own = _("Reminder: nobody has taken the question from {asker} yet.").format(**names)
            in_its_thread = mrkdwn or row.expects == "decision"
            target, text = (
                (found.team_thread, mrkdwn or own)
                if in_its_thread
                else (Target(row.channel), f"{own} {message_link(row)}")
            )
        since = "" if mrkdwn or not row.waiting_since else f":{row.waiting_since.timestamp():.0f}"
        try:
            await self._slack.outbox.post(f"{row.id}:reminder{since}", target, text)
        except SlackRefusedError as refusal:
            log.error("Slack refused the reminder of %s (%s). It is tried again later.", row.id, refusal.code)
        else:
            await retry_in_thread(self._store.change, row.id, reminded=True)

    async def _check(self, item: ReferralToCheck) -> None:
        await self._courier.post_card(item.referral)
        found = await self._courier.find(id=item.referral)
        if not found or found.row.state == "closed" or found.row.expects != "decision":
            return
        with suppress(SlackRefusedError), speaking(found.run.language):  # If Slack will not say, nothing is moved.
            try:
                instead = await self.decider(found, tuning.referral_patience)
            except ToolError as ending:
                await self.withdraw(found.row.id, why := escape(str(ending)))
                if ended := await self._courier.find(id=found.row.id):
                    await self._courier.tell_asker(ended, f"{found.row.id}:ended", why)
                return
            if instead:
                await self._reassign(found, instead)
            elif await retry_in_thread(self._is_due, found.row, found.run.domain):
                await self.remind(found.row.id)

    async def _reassign(self, found: Referral, to: Decider) -> None:
        row, text = found.row, await self._courier.card_text(found.row)
        with self._courier.in_the_teams_language():
            await self._courier.take_off_the_buttons(row, text, section(f"*{_('This has gone to someone else.')}*"))
        whom = escape(to.email) if to.email else f"<#{to.channel}>"
        if to.email or to.channel:
            news = _("Your request has gone to {recipient}, as the colleague who had it can no longer decide it.")
            await self._courier.tell_asker(found, f"{row.id}:reassigned:{row.reassigned}", news.format(recipient=whom))
        anew: dict[str, object] = dict.fromkeys(("channel", "ts", "recipient"), "")
        anew |= {"team": to.channel, "recipient_email": to.email or "", "text": text, "reassigned": row.reassigned + 1}
        anew |= {"waiting_since": datetime.now(UTC), "reminded": False}
        await retry_in_thread(self._store.change, row.id, col(ReferralRow.state) != "closed", **anew)
        await self._courier.post_card(row.id)

    def _is_due(self, row: ReferralRow, domain_name: str | None) -> bool:
        app, since = self._slack.app, row.waiting_since or row.created_at
        if row.reminded or not since:
            return False
        now, calendars = datetime.now(UTC), Calendars(app.engine, app.settings.company)
        colleague = Directory(app.engine).find(row.recipient_email) if row.recipient_email else None
        calendar = calendars.of(colleague, app.people.find(row.recipient)) if colleague else calendars.of_the_company()
        if row.expects == "reply":
            return bool(app.settings.handoff_reminder_days) and reminder_time(since, app.settings, calendar) <= now
        domain = app.installed.get(domain_name or "")
        wait = domain.remind_after(app.resources[domain.name].options) if domain and domain.remind_after else None
        return wait is not None and now - since >= wait and not (colleague and _is_off(calendar, now, app.settings))

    async def _write_back(self, item: WrittenBack) -> None:
        message = ReferralMessageRow(referral_id=item.referral, **item.model_dump(exclude={"referral"}))
        if not await self._courier.write_back(message) and (found := await self._courier.find(id=item.referral)):
            with speaking(found.run.language):
                await self._courier.tell_asker(
                    found, f"{item.id}:receipt", _("I could not reach the team, so this was not sent.")
                )
