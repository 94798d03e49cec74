"""Referrals in the App Home: those that wait for a person or their team, and their own."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from sqlmodel import col, select

from deskmate.slack.context import SlackContext
from deskmate.slack.outbound.blocks import Block, button, header, section, small_print
from deskmate.slack.outbound.mrkdwn import escape
from deskmate.slack.referrals.cards import WRITE_BACK, message_link, state_text, takes_messages, team_buttons
from deskmate.slack.referrals.courier import Courier
from deskmate.store.tables import RunRow
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import Asker
from deskmate_tools.language import _, ngettext
from deskmate_tools.referrals import ReferralRow
from deskmate_tools.text import shorten

_WAITING_SHOWN, _OWN_SHOWN = 10, 5


class Lists:
    def __init__(self, slack: SlackContext, courier: Courier) -> None:
        self._slack = slack
        self._courier = courier
        self._store = slack.app.referrals

    async def of(self, person: Asker) -> list[Block]:
        posted = [row for row in await retry_in_thread(self._store.unfinished) if row.ts]
        channels = await self._slack.workspace.channels_of(person.id, {row.team for row in posted} - {""})
        if any(row.is_with_one_person and not row.recipient for row in posted):  # An earlier release sent it.
            channels |= {await self._slack.workspace.direct_channel(person.id)}
        theirs = [row for row in posted if row.recipient == person.id or channels & {row.team, row.channel}]
        theirs.sort(key=lambda row: row.handled_by not in ("", person.id))  # What a colleague has taken can wait.
        blocks = []
        for expects, title in (("decision", _("Waiting for your decision")), ("reply", _("Questions for your team"))):
            blocks += await self._waiting(person, title, [row for row in theirs if row.expects == expects], channels)
        return blocks + await self._their_own(person)

    async def _waiting(
        self, person: Asker, title: str, rows: Sequence[ReferralRow], channels: frozenset[str]
    ) -> list[Block]:
        """The approvers also see what went to a manager, and cannot decide that."""
        blocks = []
        for row in rows[:_WAITING_SHOWN]:
            run = await self._slack.run(row.run_id)
            if not run or (row.expects == "decision" and person.id in (run.user, row.about)):
                continue
            has_it = row.recipient == person.id or row.channel in channels
            line = await self._line(
                row, person, escape(run.user_name), message_link(row) if has_it else _("With their manager")
            )
            blocks += [section(line), team_buttons(row)] if has_it else [section(line)]
        if (more := len(rows) - _WAITING_SHOWN) > 0:
            text = ngettext("{number} more is waiting.", "{number} more are waiting.", more)
            blocks.append(small_print(text.format(number=more)))
        return [header(title), *blocks] if blocks else []

    async def _their_own(self, person: Asker) -> list[Block]:
        """The unfinished ones first, and then the newest."""
        sent = col(ReferralRow.run_id).in_(select(RunRow.id).where(RunRow.user_id == person.id))
        rows = [row for row in reversed(await retry_in_thread(self._store.where, sent)) if takes_messages(row)]
        blocks = [header(_("Questions that you sent to a team"))] if rows else []
        for row in sorted(rows, key=lambda row: row.state == "closed")[:_OWN_SHOWN]:
            line = await self._line(row, person, _("Answered") if row.answered_at and not row.waiting_since else "")
            blocks.append(section(line) | {"accessory": button(WRITE_BACK, _("Write back"), row.id)})
        return blocks

    async def _line(self, row: ReferralRow, reader: Asker, *details: str) -> str:
        sent = f"{row.created_at.astimezone(ZoneInfo(reader.timezone)):%Y-%m-%d}" if row.created_at else ""
        facts = [f"*{state_text(row, await self._courier.handler_name(row))}*", sent, *details]
        return f"{escape(shorten(row.subject, 200))}\n{' · '.join(filter(None, facts))}".strip()
