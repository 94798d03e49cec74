"""Try it: a reviewer asks as a made-up person."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from deskmate.evaluation.trial import Circumstances, try_question
from deskmate.ids import derived_id
from deskmate.record import EVAL, Provenance, RunRecord
from deskmate.review.actions import NoSuchRunError, Review, require_country, require_text
from deskmate.runs.request import MAX_MESSAGE_LENGTH


@dataclass(frozen=True)
class TrialForm:
    question: str
    country: str = ""
    groups: Collection[str] = ()
    domain: str = ""
    after: str = ""
    """The run that this one follows up on."""


def may_route(review: Review) -> bool:
    """Whether the bot may pick the domain, which could otherwise be one that they do not review."""
    return review.reviewer.domains.issuperset(review.app.domains)


def trial_thread(review: Review, run_id: str) -> str:
    record = review.run(run_id)
    if record.channel != EVAL:
        raise NoSuchRunError
    return record.thread


class Trials:
    def __init__(self) -> None:
        self._under_way: dict[str, asyncio.Task[RunRecord]] = {}

    async def ask(self, review: Review, form: TrialForm, once: str) -> RunRecord:
        """`once` names the form that was shown, so that sending it again asks nothing more."""
        run_id = derived_id(review.reviewer.id, once, repr(form))
        if run_id not in self._under_way:
            self._under_way[run_id] = asyncio.create_task(_try_it(review, form, run_id))
            self._under_way[run_id].add_done_callback(lambda _: self._under_way.pop(run_id))
        return await asyncio.shield(self._under_way[run_id])


async def _try_it(review: Review, form: TrialForm, run_id: str) -> RunRecord:
    app, question = review.app, require_text(form.question, MAX_MESSAGE_LENGTH)
    review.require_groups(form.groups)
    if form.domain or not may_route(review):
        review.require_domain(form.domain)
    context = Circumstances(country=require_country(form.country), groups=list(form.groups), domain=form.domain or None)
    if asked := await asyncio.to_thread(app.runs.get, run_id):
        return asked
    thread = await asyncio.to_thread(trial_thread, review, form.after) if form.after else f"{EVAL}-{run_id}"
    if context.country:  # Stored as any asker's, so that a case saved from the run finds it.
        await asyncio.to_thread(app.people.remember, thread, country=context.country)
    await asyncio.to_thread(app.handbook.index)  # So that loading it uses none of the run's time.
    provenance = Provenance(groups=frozenset(form.groups))
    record = await try_question(
        app, question, context, asker_id=thread, thread=thread, provenance=provenance, run_id=run_id
    )
    await asyncio.to_thread(review.audit, "tried a question", [None if record.is_report else record.run_id])
    return record
