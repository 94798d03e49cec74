"""Takes back a message that was edited, deleted, or followed so quickly by another that they make one."""

import time

from deskmate.ids import derived_id
from deskmate.routing.router import is_thanks
from deskmate.runs.request import MAX_MESSAGE_LENGTH
from deskmate.slack.context import SlackContext
from deskmate.slack.features.handbook_editing import is_editing
from deskmate.slack.payloads import SlackMessage
from deskmate.slack.progress import ProgressRegistry
from deskmate.store.revisions import last_change, note_change
from deskmate.store.transactions import retry_in_thread
from deskmate.tuning import tuning

EDIT_SECONDS = 600
"""An edit this soon after its message is answered anew."""


class Changes:
    def __init__(self, slack: SlackContext, registry: ProgressRegistry) -> None:
        self._slack = slack
        self._registry = registry
        self._window = slack.app.settings.join_seconds
        self._recent: dict[tuple[str, str, str], tuple[float, SlackMessage]] = {}

    async def supersede(self, subject: str, revision: float) -> None:
        """Stops the runs of the message's earlier revisions. Their answers will not be posted."""
        engine = self._slack.app.engine
        previous = await retry_in_thread(last_change, engine, subject)
        if revision > previous:
            for work_id in {subject, f"{subject}:{previous:.6f}" if previous else subject}:
                await self._registry.stop(derived_id(work_id))
            await retry_in_thread(note_change, engine, subject, revision)

    async def wants_edit(self, message: SlackMessage) -> bool:
        """Whether the edited message is one to answer."""
        if await retry_in_thread(self._slack.app.runs.exists, derived_id(message.subject)):
            return message.revision - float(message.ts) <= EDIT_SECONDS
        waiting = any(recent.subject == message.subject for _, recent in self._recent.values())
        fresh = message.revision - float(message.ts) <= EDIT_SECONDS
        return message.mentions_the_bot or waiting or (fresh and message.in_dm and message.thread_ts == message.ts)

    async def joined(self, message: SlackMessage) -> tuple[SlackMessage, SlackMessage | None]:
        """The message to queue, and the sender's unanswered one before it, which it now includes."""
        now, earlier = time.monotonic(), None
        top_level_dm = message.in_dm and message.thread_ts == message.ts
        place = message.channel, message.user, "" if top_level_dm else message.thread_ts
        while self._recent and now - next(iter(self._recent.values()))[0] >= self._window:
            del self._recent[next(iter(self._recent))]
        if message.in_dm:
            message = message.model_copy(
                update={"not_before": time.time() + min(tuning.hold_for_a_second_message, self._window)}
            )
        if last := self._recent.get(place, (now, None))[1]:
            if float(message.ts) <= float(last.ts):  # A copy, a late arrival, or an edit.
                return (last if last.work_id == message.work_id else message), None
            earlier = last if await self._belong_together(last, message) else None
        if earlier:
            both = {name: getattr(earlier, name) + getattr(message, name) for name in ("files", "media", "forwarded")}
            both |= {"text": f"{earlier.text}\n{message.text}".strip(), "mentions_the_bot": earlier.mentions_the_bot}
            message = message.model_copy(update=both)
        self._recent.pop(place, None)
        self._recent[place] = now, message
        return message, earlier

    async def _belong_together(self, first: SlackMessage, second: SlackMessage) -> bool:
        """Not when the second calls on the bot afresh, or the first has its answer."""
        if second.mentions_the_bot or first.uninvited or len(first.text + second.text) >= MAX_MESSAGE_LENGTH:
            return False
        if any(is_thanks(one.text) or (is_editing(one) and not one.files) for one in (first, second)):
            return False
        if await retry_in_thread(last_change, self._slack.app.engine, first.subject) > first.revision:
            return False
        keys = [f"{first.run_id}:answer:1", *(f"{first.run_id}:edit:{file}:1" for file in first.files)]
        return not any([await self._slack.outbox.was_begun(key) for key in keys])
