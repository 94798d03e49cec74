"""The App Home: what to ask, one's own profile and runs, and for reviewers what needs them."""

from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

from deskmate.app import App
from deskmate.record import RunRecord
from deskmate.review.access import SignIn
from deskmate.review.actions import Review
from deskmate.review.figures import handbook_state, month_spend
from deskmate.review.listing import Filters
from deskmate.review.unanswered import unanswered
from deskmate.settings import channel_settings
from deskmate.slack.actions import anyone, its_value
from deskmate.slack.api import SlackRefusedError, with_retries
from deskmate.slack.context import SlackContext
from deskmate.slack.features.forms import home_buttons
from deskmate.slack.outbound.blocks import DIVIDER, Block, button, header, row, section, sections, small_print
from deskmate.slack.outbound.mrkdwn import escape, to_mrkdwn
from deskmate.slack.payloads import HomeView
from deskmate.slack.referrals.lists import Lists
from deskmate.store.privacy.views import privacy_notice
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import Asker
from deskmate_tools.language import N_, _, speaking
from deskmate_tools.text import shorten

OPEN_RUN, ANSWER_GROUP, OPEN_BROWSER = "review_open", "review_answer", "review_browser"

_SHOWN = 8
_MOST_BLOCKS = 100
_STATUSES = {
    "answered": N_("answered"),
    "quoted": N_("quoted"),
    "not_found": N_("not found"),
    "needs_input": N_("needs input"),
    "awaiting_approval": N_("awaiting approval"),
    "stopped": N_("stopped"),
    "failed": N_("failed"),
}


class Home:
    def __init__(self, slack: SlackContext, referrals: Lists) -> None:
        self._slack = slack
        self._referrals = referrals
        slack.on_event["app_home_opened"] = self._on_opened
        # The link in that button is now used up.
        slack.actions.on(
            OPEN_BROWSER, do=lambda action, _: slack.refresh_home(action.user), load=its_value, allow=anyone
        )
        slack.queue.handle_delivery(HomeView, self._publish)

    async def _on_opened(self, body: dict[str, Any]) -> None:
        if body["event"].get("tab", "home") == "home":
            await self._slack.refresh_home(body["event"]["user"])

    async def _publish(self, item: HomeView) -> None:
        app = self._slack.app
        with suppress(SlackRefusedError):
            with speaking(app.settings.language):
                blocks = [section(_("I can only help this organisation's own staff."))]
            if asker := await self._slack.workspace.colleague(item.user):
                review = await self._slack.review_as(item.user, patience=60)
                named = {
                    channel for one in app.resources.values() for channel in channel_settings(one.options).values()
                }
                asker.channels = await self._slack.workspace.channels_of(item.user, named)
                with speaking(app.settings.language or asker.locale):
                    blocks = await self._referrals.of(asker)
                    blocks += [*_topics(app), *await _of_the_domains(app, asker)]
                    blocks += await retry_in_thread(_own_runs, app, asker)
                    blocks += await retry_in_thread(_for_reviewers, app, review) if review else []
            view = {"type": "home", "blocks": blocks[:_MOST_BLOCKS]}
            await with_retries(lambda: self._slack.client.views_publish(user_id=item.user, view=view))


def run_line(record: RunRecord, remark: str = "") -> str:
    facts = [f"{record.started_at:%d %b %H:%M} UTC", record.domain, remark or _(_STATUSES[record.status])]
    return f"{escape(shorten(record.goal, 150))}\n_{escape(' · '.join(facts))}_"


def _topics(app: App) -> list[Block]:
    topics = [f"*{escape(_(d.description))}*\n“{escape(d.examples[0])}”" for d in app.domains.values()]
    blocks = [header(_("What you can ask")), *sections("\n\n".join(topics))]
    return [*blocks, small_print(_("Send me a direct message, or mention me in a channel."))]


async def _of_the_domains(app: App, asker: Asker) -> list[Block]:
    blocks = []
    for name, domain in app.domains.items():
        parts = await retry_in_thread(domain.home, app.resources[name], asker)
        for part in await parts if isinstance(parts, Awaitable) else parts:
            blocks += [header(part.title), *sections(to_mrkdwn(part.text))]
            blocks += [home_buttons(name, part.choices)] if part.choices else []
            blocks += [small_print(to_mrkdwn(part.hint))] if part.hint else []
    return blocks


def _own_runs(app: App, asker: Asker) -> list[Block]:
    runs = [run_line(record) for record in app.runs.newest(5, user_id=asker.id) if record.has_words]
    blocks = [header(_("Your recent questions")), *sections("\n\n".join(runs) or _("None yet."))]
    return [*blocks, header(_("Who can read them")), section(privacy_notice(app.settings) + _named_reviewers(app))]


def _named_reviewers(app: App) -> str:
    with_admins, without = _("For {domain}: {people} and the admins."), _("For {domain}: {people}, and not the admins.")
    return "".join(
        "\n"
        + (with_admins if domain.admins_review else without).format(
            domain=escape(name), people=", ".join(f"<@{member}>" for member in domain.reviewers[:20]) or _("nobody")
        )
        for name, domain in app.settings.domains.items()
        if domain.reviewers or not domain.admins_review
    )


def _for_reviewers(app: App, review: Review) -> list[Block]:
    spend = month_spend(app)
    filled = min(20, round(20 * spend.share))
    spent = _("*Spent this month:* {amount}").format(amount=spend)
    blocks = [DIVIDER, header(_("Review")), section(f"{spent}\n`{'█' * filled}{'░' * (20 - filled)}`")]
    if app.settings.public_url:
        link = SignIn(app.engine).link(str(app.settings.public_url), review.reviewer.id)
        blocks.append(row([button(OPEN_BROWSER, _("Open in the browser"), "review") | {"url": link}]))
        blocks.append(small_print(_("The link works once, for ten minutes. Open this tab again for a new one.")))

    waiting, more = review.listing.page(Filters(show="attention"), _SHOWN)
    blocks.append(header(_("Runs that need a look")))
    blocks += [
        section(run_line(one.record, ", ".join(one.concerns)))
        | {"accessory": button(OPEN_RUN, "Open", one.record.run_id)}
        for one in waiting
    ] or [section(_("None."))]
    blocks += [small_print(_("More appear as you mark these handled."))] if more else []

    blocks.append(header(_("Unanswered questions")))
    blocks += [
        section(f"*{len(group.gaps)} ×* {escape(shorten(group.question, 200))}")
        | {"accessory": button(ANSWER_GROUP, _("Answer"), group.gaps[0].id)}
        for group in unanswered(app, review.views)[:_SHOWN]
    ] or [section(_("None."))]
    state = (escape(shorten(line, 250)) for line in handbook_state(app, review.reviewer.groups))
    return [*blocks, header(_("Handbook")), *sections("\n".join(state))]
