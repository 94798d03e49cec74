"""What the bot says unasked: a budget that is running low or spent, the weekly digest, and the domains' notices."""

import logging
from contextlib import suppress
from datetime import datetime

from deskmate.models.spend import Spend
from deskmate.review.digest import weekly_digest
from deskmate.review.figures import WARNING_SHARE, month_spend
from deskmate.slack.api import SlackRefusedError
from deskmate.slack.context import SlackContext
from deskmate.slack.outbound.mrkdwn import escape, to_mrkdwn
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.referrals.upkeep import Upkeep
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract.messages import Notice

log = logging.getLogger(__name__)


class Notices:
    def __init__(self, slack: SlackContext, referrals: Upkeep) -> None:
        self._referrals = referrals
        self._slack = slack
        self._told: set[str] = set()
        slack.queue.handle_delivery(Notice, self._post)
        slack.app.messenger.queue = lambda notice: slack.posts.queue(f"notice:{notice.to}", notice)

    async def warn_if_budget_is_low(self) -> None:
        """Once a month when most of the budget is used, and once when it refuses a call. Again for a new budget."""
        spend = await retry_in_thread(month_spend, self._slack.app)
        key = f"{'cap' if spend.cap_reached else 'budget'}:{spend.month}:{spend.budget}"
        if key in self._told or not (spend.cap_reached or spend.share >= WARNING_SHARE):
            return
        self._told.add(key)
        told = False
        try:
            told = await self._tell_admins(key, _budget_notice(spend))
        finally:
            if not told:
                self._told.discard(key)

    async def send_digest(self) -> None:
        settings = self._slack.app.settings
        parts = ["*Deskmate's last seven days*"]
        for heading, lines in (await retry_in_thread(weekly_digest, self._slack.app)).items():
            parts.append("\n".join([f"*{heading}*", *(f"• {escape(line)}" for line in lines)]))
        text = "\n\n".join(parts)
        key = f"digest:{datetime.now(settings.timezone):%G-%V}"
        if settings.review_channel and not await self._slack.workspace.outsiders_can_read(settings.review_channel):
            await self._slack.outbox.post(key, Target(settings.review_channel), text)
        else:
            await self._tell_admins(key, text)

    async def _post(self, notice: Notice) -> None:
        slack, key, text = self._slack, f"notice:{notice.key}", to_mrkdwn(notice.text)
        if notice.kind == "admins":
            await self._tell_admins(key, text)
        elif notice.kind == "person":
            with suppress(SlackRefusedError):
                own = Target(await slack.workspace.direct_channel(notice.to))
                await slack.posts.post(key, own, text, "", None, *notice.files)
        elif notice.kind == "reminder":
            await self._referrals.remind(notice.to, text)
        else:
            await self._referrals.withdraw(notice.to, text)

    async def _tell_admins(self, key: str, mrkdwn: str) -> bool:
        """Each gets it once, whichever replica sends it."""
        workspace = self._slack.workspace
        try:
            admins = await workspace.admins()
        except SlackRefusedError as refusal:
            log.warning("Slack would not list the admins (%s), so they were not told: %s", refusal.code, key)
            return False
        for admin in admins:
            with suppress(SlackRefusedError):
                await self._slack.outbox.post(f"{key}:{admin}", Target(await workspace.direct_channel(admin)), mrkdwn)
        return True


def _budget_notice(spend: Spend) -> str:
    state = (
        ":no_entry: This month's budget is spent: a model call was refused, because it could have gone over."
        if spend.cap_reached
        else ":warning: This month's budget is running low. Runs that need the model stop when it is spent."
    )
    lines = [state, f"Deskmate has used {spend}. Raise it under Settings, or in `DESKMATE_LIMITS__WORKSPACE_COST`."]
    if spend.unconfirmed:
        lines.append(
            "Unconfirmed charges are for calls that the provider may not have billed. "
            "`deskmate spend show` lists them, and says how to correct them."
        )
    return "\n".join(lines)
