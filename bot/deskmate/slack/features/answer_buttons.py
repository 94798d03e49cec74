"""The buttons that show more of an answer, or keep it out of review."""

from deskmate import report
from deskmate.record import RunRecord
from deskmate.slack.actions import Action, RefusedActionError, its_asker
from deskmate.slack.context import SlackContext
from deskmate.slack.outbound.controls import KEEP_PRIVATE, SHOW_REST, SHOW_STEPS
from deskmate.slack.outbound.delivery import shown_and_rest, step_log
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.outbound.splitting import SECTION_LENGTH
from deskmate.slack.payloads import Click
from deskmate.store.privacy.conversations import groups_needed
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import File
from deskmate_tools.language import _, speaking

_LONGEST_REST = 3 * SECTION_LENGTH
"""Past this, the answer comes as a file."""


class AnswerClick(Click):
    """Its own class, because the queue tells work apart by that."""


class AnswerButtons:
    def __init__(self, slack: SlackContext) -> None:
        self._slack = slack
        slack.actions.on(SHOW_REST, SHOW_STEPS, do=self._on_click, load=slack.its_run, allow=self._may_still_show)
        slack.actions.on(KEEP_PRIVATE, do=self._on_click, load=slack.its_run, allow=its_asker)
        slack.queue.handle_delivery(AnswerClick, self._do)

    async def _on_click(self, action: Action, _record: RunRecord) -> None:
        click = AnswerClick.of(action.body)
        await self._slack.queue.deliver(f"{click.channel}:{click.thread_ts}", click)

    async def _do(self, click: Click) -> None:
        if not (record := await self._slack.run(click.value)):
            return
        target = Target(click.channel, click.thread_ts)
        with speaking(record.language):
            if click.action == KEEP_PRIVATE:
                await self._keep_private(click, record)
            elif click.action == SHOW_STEPS:
                await self._slack.posts.queue(f"log:{target.lane}", step_log(record.run_id, record, target))
            else:
                await self._show_rest(record, target)

    async def _may_still_show(self, _action: Action, record: RunRecord) -> None:
        """Its sources may have been restricted since."""
        [needed] = await retry_in_thread(groups_needed, self._slack.app.engine, [record.provenance])
        if not record.has_words or (
            needed and not needed <= (await self._slack.access(record.user, record.channel)).groups
        ):
            raise RefusedActionError(_("I can no longer show that. Please ask again."))

    async def _keep_private(self, click: Click, record: RunRecord) -> None:
        await retry_in_thread(self._slack.app.runs.keep_out_of_review, record)
        text = _("Done. I have removed this question and its answer. Reviewers see only its counts and cost.")
        await self._slack.actions.tell(click, text)

    async def _show_rest(self, record: RunRecord, target: Target) -> None:
        if not (rest := shown_and_rest(record)[1]):
            return
        if record.saw_handbook and await self._slack.workspace.outsiders_can_read(target.channel):
            target = Target(await self._slack.workspace.direct_channel(record.user))
        key = f"{record.run_id}:rest"
        if len(rest) <= _LONGEST_REST:
            await self._slack.posts.post(key, target, rest)
        else:
            whole = File(name=f"deskmate-answer-{record.run_id}.md", content=report.answer_markdown(record))
            await self._slack.posts.post(key, target, _("Here is the whole answer."), "", None, whole)
