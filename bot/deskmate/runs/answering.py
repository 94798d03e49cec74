"""Gets one domain from its goal to an ending: by the agent when there is a model, and else by direct mode."""

from dataclasses import replace

from pydantic_ai.exceptions import UnexpectedModelBehavior

from deskmate.checks.answer import find_problems, says_not_found
from deskmate.checks.grounds import Problem
from deskmate.checks.reply import citations, only_asks, starts_with_not_found
from deskmate.limits import LimitReachedError
from deskmate.models.provider import Provider
from deskmate.record import Mode
from deskmate.runs import endings, stops
from deskmate.runs.acts import DeclinedError, OutdatedError, PausedError
from deskmate.runs.checking import checked, grounds_of, log_reply
from deskmate.runs.conversation import Conversation, Draft
from deskmate.runs.domain_run import DomainRun
from deskmate.runs.endings import Ending
from deskmate.runs.guard import ModelFailedError
from deskmate.runs.pipeline import run_pipeline
from deskmate_tools.text import literal, shorten


async def answer(run: DomainRun, provider: Provider | None, *, takes_offer: bool = False) -> tuple[Mode, Ending]:
    mode: Mode = "agent" if provider and not takes_offer else "direct"
    why = "No model is set"
    try:
        if takes_offer and (offer := run.domain.offer):
            call = await run.call(offer.tool, **{offer.argument: run.goal})
            return mode, endings.acted(run) or endings.failed(literal(call.result.text))
        if provider:
            try:
                return mode, await (run_pipeline if run.domain.pipeline else _by_agent)(run, provider)
            except ModelFailedError as error:
                why = f"The model is unavailable ({error.failure.text})"
                if error.failure.kind == "setup":
                    fault = f"I can't answer: {literal(error.failure.text)}. An admin needs to fix it."
                    return mode, endings.acted(run) or endings.failed(fault)
            except UnexpectedModelBehavior:
                why = "The model's reply could not be used"
            mode = "direct"
            run.guard.log_event(f"{why}. Direct mode took over.")
        if acted := endings.acted(run):
            return mode, acted
        if not run.domain.plan:
            return mode, endings.failed(f"{why}, and I need one for this. An admin can check DESKMATE\\_MODEL.")
        await run.domain.plan(run)
        return mode, endings.quoted(run, f"{why}, so this is what my tools found, as it is.")
    except LimitReachedError as stop:
        return mode, stops.stopped(run, stop, endings.acted(run))
    except PausedError as pause:
        return mode, _after_acts(run, endings.awaiting(pause.approval))
    except DeclinedError as refusal:
        return mode, _after_acts(run, endings.declined(refusal.expired))
    except OutdatedError:
        return mode, endings.outdated(run)


async def _by_agent(run: DomainRun, provider: Provider) -> Ending:
    if run.domain.opening:
        await run.domain.opening(run)
        if run.domain.findings(run).question:
            return endings.quoted(run, "")
    conversation = Conversation(run, provider, run.domain.agent)
    draft = await conversation.open()
    if problems := await _check(run, draft):
        if acted := endings.acted(run):
            return acted
        steps = len(run.guard.steps)
        try:
            draft = await conversation.say(_retry_prompt(run, problems))
        except LimitReachedError as stop:
            if len(run.guard.steps) > steps or stop.reason == "user":
                raise
            run.guard.log_event(f"No retry: {stops.describe_limit(stop, run.guard.limits)}.")
            return endings.quoted(run, endings.UNCHECKED)
        # Having just claimed an answer, it must give up in so many words for the passages to be withheld.
        if await _check(run, draft) or (_gave_up(run, draft) and not starts_with_not_found(draft.text)):
            return endings.acted(run) or await _in_place_of_the_reply(run)
    if (acted := endings.acted(run)) and (acted.status == "failed" or _adds_nothing(run, draft)):
        return acted
    return endings.not_found(run) if _gave_up(run, draft) else _after_acts(run, endings.answered(run, draft))


def _after_acts(run: DomainRun, ending: Ending) -> Ending:
    """Code says what was done, whatever the model makes of it."""
    acted = endings.acted(run)
    return replace(ending, answer=endings.paragraphs(acted.answer, ending.answer)) if acted else ending


async def _in_place_of_the_reply(run: DomainRun) -> Ending:
    """A model that never called a tool leaves nothing to show, so the fixed plan fetches what it can."""
    if run.domain.plan:
        try:
            await run.domain.plan(run)
        except LimitReachedError as stop:
            run.guard.log_event(f"Nothing more was fetched: {stops.describe_limit(stop, run.guard.limits)}.")
    return endings.quoted(run, endings.UNCHECKED)


async def _check(run: DomainRun, draft: Draft) -> list[Problem]:
    """Check the reply, and log it as a step whether or not it passes."""

    def check() -> list[Problem]:
        own = [] if only_asks(draft.text) else run.domain.review(run, draft.text)
        rules = [Problem(kind=f"a {run.agent_name} rule", detail=one) for one in own]
        return find_problems(draft.text, grounds_of(run)) + rules

    problems: list[Problem] = []
    if _gave_up(run, draft):
        summary = "NOT_FOUND"
    elif endings.acted(run) and _adds_nothing(run, draft):
        summary = "Not posted: the action's own result is the answer."
    else:
        problems, summary = await checked(run, check), shorten(draft.text, 300)
    log_reply(run, run.agent_name, draft.text, summary, problems)
    return problems


def _adds_nothing(run: DomainRun, draft: Draft) -> bool:
    """After an act, a handbook agent's words without a citation can only say again that it was done."""
    return _gave_up(run, draft) or (run.domain.needs_handbook and not citations(draft.text))


def _gave_up(run: DomainRun, draft: Draft) -> bool:
    # A pitch that says what is missing still has a card to show.
    return says_not_found(draft.text) if run.domain.needs_handbook else starts_with_not_found(draft.text)


def _retry_prompt(run: DomainRun, problems: list[Problem]) -> str:
    """Without a reminder of NOT_FOUND, which makes a weak model give up on a passage that does answer."""
    reasons = "\n".join(f"- {problem.detail}" for problem in problems)
    return (
        f"Your reply was not sent, because it failed a check:\n{reasons}\n\n"
        "Write it again using only tool results, with each passage's number, like [1], after what it says."
        f"\n\nQuestion: {run.goal}"
    )
