"""Gets one domain from its goal to an ending: by its agent when there is a model, and else by direct mode."""

from asyncio import to_thread
from dataclasses import replace

from pydantic_ai.exceptions import UnexpectedModelBehavior

from deskmate.checks.reply import citations, starts_with_not_found
from deskmate.checks.verdict import Verdict
from deskmate.limits import LimitReachedError
from deskmate.models.provider import Provider
from deskmate.record import REPLY, Mode
from deskmate.runs import gaps, replies
from deskmate.runs.agent import AgentLoop, Draft
from deskmate.runs.domain_run import DomainRun
from deskmate.runs.endings import EndedError, Ending, Proposed, Reply
from deskmate.runs.guard import ModelFailedError
from deskmate.runs.pipeline import run_pipeline
from deskmate.runs.recall import SavedRun
from deskmate.runs.request import Message, PlannedCall, PossibleReport
from deskmate.runs.verify import retry_prompt, verify_reply
from deskmate_domains.common.asked_facts import ASKED_FACTS
from deskmate_domains.contract import Findings
from deskmate_tools.language import _
from deskmate_tools.text import literal

_DONE = "DONE"
_AFTER_AN_ACT = f"The asker has been told this. If nothing else in their message remains, reply with just {_DONE}."


async def answer(run: DomainRun) -> tuple[Mode, Ending]:
    provider, trigger = run.turn.provider, run.turn.request.trigger
    mode: Mode = "agent" if provider else "direct"
    why = _("No model has read this") if isinstance(trigger, PossibleReport) else _("No model is set")
    if (asked := run.turn.context.pending) and asked.tool in run.tools and run.intent == "answer" and not run.depth:
        return "direct", await answer_with(run, PlannedCall(tool=asked.tool, arguments=asked.arguments))
    try:
        for call in trigger.opening if isinstance(trigger, Message) and not run.depth else ():
            if call.tool in run.tools:
                await run.call(call.tool, **call.arguments)
        if provider:
            if run.turn.request.surroundings.files and not run.depth:
                run.read_files()
            try:
                return mode, await (run_pipeline if run.domain.pipeline else _by_agent)(run, provider)
            except ModelFailedError as error:
                why = _("The model is unavailable ({reason})").format(reason=error.failure.translated())
                if error.failure.kind == "refused":
                    why = _("The model refused, or its provider's content filter stopped it")
                    if not run.domain.plan:
                        return mode, replies.failed(f"{why}.")
                if error.failure.kind == "setup" and not isinstance(trigger, PossibleReport):
                    fault = _("I can't answer: {reason}. An admin needs to fix it.")
                    return mode, replies.failed(fault.format(reason=literal(error.failure.translated())))
            except UnexpectedModelBehavior:
                why = _("The model's reply could not be used")
            mode = "direct"
            run.guard.log_event(f"{why}. Direct mode took over.")
        if not run.domain.plan:
            text = _("{reason}, and I need one for this. An admin can check {setting}.")
            return mode, replies.failed(text.format(reason=why, setting=literal("DESKMATE_MODEL")))
        await run.domain.plan(run)
        note = _("{reason}, so this is what my tools found, as it is.").format(reason=why)
        return mode, await to_thread(replies.quoted, run, note)
    except EndedError as ended:
        return mode, ended.ending
    except LimitReachedError as stop:
        return mode, await to_thread(replies.stopped, run, stop)


async def answer_with(run: DomainRun, call: PlannedCall) -> Ending:
    """What comes of a button, whose call needs no model."""
    try:
        await run.call(call.tool, **call.arguments)
    except EndedError as ended:
        return ended.ending
    except LimitReachedError as stop:
        return await to_thread(replies.stopped, run, stop)
    return await to_thread(replies.chosen, run)


async def go_on(run: DomainRun, provider: Provider, saved: SavedRun, done: Reply) -> Reply | Proposed:
    """Lets the agent finish the message after its act. Code says what was done, whatever the model makes of it."""
    loop, told = AgentLoop(run, provider, run.domain.agent), len(run.calls)
    try:
        said = await loop.resume(saved.conversation, saved.call_id, f"{done.gist}\n{_AFTER_AN_ACT}")
    except LimitReachedError as stop:
        if len(run.calls) > told or stop.reason == "user":
            return await to_thread(replies.stopped, run, stop, done)
        run.guard.log_event(f"The agent did not go on: {replies.describe_limit(stop, run.guard.limits)}.")
        return done
    except (ModelFailedError, UnexpectedModelBehavior):
        return done
    match said:
        case Proposed(words=words):
            more = await _beside_an_act(run, words, has_results=len(run.calls) > told + 1)
            return replace(said, said=replies.after(done, more) if more else done)
        case Reply():
            return replies.after(done, said)
        case Draft(text):
            if more := await _beside_an_act(run, text, has_results=len(run.calls) > told):
                return replies.after(done, more)
            if run.steps[-1].tool != REPLY:
                run.log_reply(run.agent_name, text, "Not posted: the action's own result is the answer.", (), kept=True)
        case _:
            run.guard.log_event("The message was not handed on, because its action had been tried.")
    return done


async def _by_agent(run: DomainRun, provider: Provider) -> Ending:
    if run.domain.opening:
        await run.domain.opening(run)
        findings = await to_thread(run.domain.findings, run)
        must_be_read = isinstance(run.turn.request.trigger, PossibleReport) or run.turn.context.referrals
        if findings.question and not must_be_read:
            return replies.question(findings, findings.question)
    loop = AgentLoop(run, provider, run.domain.agent)
    if not isinstance(result := await _checked(run, await loop.open()), Verdict):
        return result
    if result.problems:
        steps = len(run.guard.steps)
        try:
            said = await loop.say(retry_prompt(run, result))
        except LimitReachedError as stop:
            if len(run.guard.steps) > steps or stop.reason == "user":
                raise
            run.guard.log_event(f"No retry: {replies.describe_limit(stop, run.guard.limits)}.")
            return await to_thread(replies.unchecked, run)
        if not isinstance(result := await _checked(run, said), Verdict):
            return result
    if run.domain.plan:  # A model that never called a tool leaves nothing to show.
        try:
            await run.domain.plan(run)
        except LimitReachedError as stop:
            run.guard.log_event(f"Nothing more was fetched: {replies.describe_limit(stop, run.guard.limits)}.")
    return await to_thread(replies.unchecked, run, result.excuse)


async def _checked(run: DomainRun, said: Draft | Ending) -> Ending | Verdict:
    """The ending that the agent's turn comes to, or else the verdict that keeps its reply from being posted."""
    if isinstance(said, Proposed):
        has_results = any(call.outcome == "ok" for call in run.calls[1:])
        return replace(said, said=await _beside_an_act(run, said.words, has_results=has_results))
    if not isinstance(said, Draft):
        return said
    text, named = gaps.split(said.text) if gaps.can_have_gaps(run) else (said.text, [])
    if wanted := next((name for name in ASKED_FACTS if text.strip("`*. ").startswith(f"ASK_{name.upper()}")), None):
        run.log_reply(run.agent_name, said.text, f"ASK_{wanted.upper()}", (), kept=True)
        return replies.question(Findings(wants=wanted), _(ASKED_FACTS[wanted].question))
    shown = await gaps.general(run, named)
    if run.undone and not (text or named):
        run.log_reply(run.agent_name, "CANNOT", "CANNOT", (), kept=True)
        return Reply("not_found", _("I can't do that. Please ask {contact}.").format(contact=run.contact))
    if starts_with_not_found(text) or (named and not text):
        run.log_reply(run.agent_name, said.text, "NOT_FOUND", (), kept=True)
        reply = await to_thread(replies.not_found, run)
    elif (verdict := await verify_reply(run, text)).passed:
        reply = await to_thread(replies.answered, run, text, verdict, cut_short=said.cut_short)
        if named and reply.status == "answered" and all(one.support == "no_claim" for one in verdict.sentences):
            reply = replace(reply, status="not_found")
    else:
        return verdict
    return gaps.told(run, reply, shown, some_left_out=len(named) > len(shown))


async def _beside_an_act(run: DomainRun, words: str, *, has_results: bool) -> Reply | None:
    """Words that come with an act, if they add something to it and pass the check. They get no retry."""
    text = gaps.split(words)[0]
    if text.strip(" .") in ("", _DONE) or starts_with_not_found(text):
        return None
    if run.domain.needs_handbook and not citations(text) and not has_results:
        return None
    try:
        run.guard.need_step()
        verdict = await verify_reply(run, text)
    except LimitReachedError:
        return None
    return await to_thread(replies.answered, run, text, verdict) if verdict.passed else None
