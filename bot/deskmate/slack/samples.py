"""Posts one message of each kind to an operator's DM, to show whether the real Slack accepts it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from deskmate import report
from deskmate.app import App
from deskmate.errors import SetupError
from deskmate.ids import new_id
from deskmate.record import Approval, RunRecord
from deskmate.slack.api import SlackRefusedError, web_client, with_retries
from deskmate.slack.delivery import shown_and_rest
from deskmate.slack.outbound.blocks import button, row, section, table
from deskmate.slack.outbound.controls import STOP, controls, feedback
from deskmate.slack.outbound.mrkdwn import escape, first_table, to_mrkdwn
from deskmate.slack.outbound.outbox import Extras, Outbox, Target
from deskmate.slack.progress import plan_block
from deskmate.slack.referrals import cards
from deskmate.slack.workspace import identify
from deskmate_domains.contract import Expects, Proposal
from deskmate_tools.referrals import ReferralRow

_PATIENCE = 20
_NOTHING = "sample"
"""The ID behind every button. No run, proposal or referral has it, so a click does nothing."""
_TABLE = "A sample table:\n\n| Item | Price |\n| --- | --- |\n| Tea | 2 |\n| Coffee | 3 |"


@dataclass(frozen=True)
class Sent:
    kind: str
    arrived: bool
    """Perhaps only in its plain form."""
    objection: str


class _ListeningClient(AsyncWebClient):
    """Keeps what Slack objected to, which the outbox hides by sending a plainer message."""

    objection = ""

    async def api_call(self, api_method: str, **arguments: Any) -> AsyncSlackResponse:
        try:
            return await super().api_call(api_method, **arguments)
        except SlackApiError as error:
            data = getattr(error.response, "data", None)
            if isinstance(data, dict) and data.get("error") != "ratelimited":
                details = data.get("errors") or (data.get("response_metadata") or {}).get("messages") or []
                self.objection = self.objection or "; ".join(map(str, [data.get("error"), *details]))
            raise


async def send_samples(app: App, member: str, answered: RunRecord) -> AsyncIterator[Sent]:
    """`answered` lends its words and steps. The first message starts a thread, which holds the others."""
    usual = web_client(app.settings)
    client = _ListeningClient(usual.token, base_url=usual.base_url, retry_handlers=[])
    outbox, key = Outbox(client, app.engine), f"doctor-{new_id()}"
    await identify(usual)
    try:
        opened = await with_retries(lambda: client.conversations_open(users=member), patience=3)
        channel = str(opened["channel"]["id"])
        opening = "`deskmate doctor` posts samples in this thread. They are made up, and their buttons do nothing."
        thread = Target(channel, await outbox.post(key, Target(channel), opening, patience=_PATIENCE))
    except SlackRefusedError as refusal:
        raise SetupError(
            f"Slack took no DM for {member} ({refusal.code}). Give the member ID from your Slack profile."
        ) from None
    samples = _Samples(app, client, outbox, key, thread, member)
    for kind, send in samples.kinds(answered.model_copy(update={"run_id": _NOTHING})).items():
        client.objection = ""
        try:
            await asyncio.wait_for(send(), 2 * _PATIENCE)
        except (SlackRefusedError, TimeoutError) as error:
            yield Sent(kind, arrived=False, objection=client.objection or str(error) or "no reply in time")
        else:
            yield Sent(kind, arrived=True, objection=client.objection)


@dataclass(frozen=True)
class _Samples:
    app: App
    client: AsyncWebClient
    outbox: Outbox
    key: str
    thread: Target
    member: str

    def kinds(self, record: RunRecord) -> dict[str, Callable[[], Awaitable[object]]]:
        proposal = Proposal(where="nowhere", text="A sample proposal.", editable=True)
        proposed = {"answer": proposal.text, "sources": [], "approval": Approval(id=_NOTHING, proposal=proposal)}
        log = report.log_name(self.key), "Step log", report.step_log(record)
        return {
            "an answer": partial(self._reply, record),
            "an answer with a table": partial(self._reply, record.model_copy(update={"answer": _TABLE, "sources": []})),
            "a step log": partial(self.outbox.upload, f"{self.key}:file", self.thread, *log),
            "a run's progress": partial(self._progress, record),
            "a proposal": partial(self._reply, record.model_copy(update=proposed)),
            "a question for a team": partial(self._card, "reply"),
            "a request for a decision": partial(self._card, "decision"),
            "a message that only you see": self._ephemeral,
        }

    async def _post(self, mrkdwn: str, *more: Any, extras: Extras | None = None) -> str:
        key = f"{self.key}:{new_id()}"
        return await self.outbox.post(key, self.thread, mrkdwn, *more, patience=_PATIENCE, extras=extras)

    async def _reply(self, record: RunRecord) -> None:
        (text, rest), found = shown_and_rest(record), first_table(record.answer)
        extras = Extras((found[0], table(found[1])) if found else None, feedback(record))
        actions = controls(self.app.domains, record, has_more=bool(rest))
        await self._post(text, escape(report.footer(record)), actions, extras=extras)

    async def _progress(self, record: RunRecord) -> None:
        text, stop = "A sample of a run's progress.", row([button(STOP, "Stop", f"{_NOTHING}:{self.member}")])
        ts, blocks = await self._post(text, "", stop), [plan_block(record.steps), stop]
        update = partial(self.client.chat_update, channel=self.thread.channel, ts=ts, text=text)
        try:
            await with_retries(partial(update, blocks=blocks), patience=_PATIENCE)
        except SlackRefusedError:
            await with_retries(partial(update, blocks=[section(text), stop]), patience=_PATIENCE)

    async def _card(self, expects: Expects) -> None:
        referral = ReferralRow(id=_NOTHING, run_id=_NOTHING, expects=expects, subject="A sample")
        text = to_mrkdwn(f"A sample that waits for a **{expects}**.")
        await self._post(text, cards.footer(referral, "a colleague"), cards.team_buttons(referral))

    async def _ephemeral(self) -> None:
        text, place = "A sample that only you see.", self.thread
        await with_retries(
            lambda: self.client.chat_postEphemeral(
                channel=place.channel, thread_ts=place.thread_ts, user=self.member, text=text, blocks=[section(text)]
            ),
            patience=_PATIENCE,
        )
