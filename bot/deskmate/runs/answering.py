"""Gets one domain from its goal to a reply: by its agent when there is a model, and else by direct mode."""

from pydantic_ai.exceptions import UnexpectedModelBehavior

from deskmate.checks.reply import citations, starts_with_not_found
from deskmate.checks.verdict import Verdict
from deskmate.limits import LimitReachedError
from deskmate.models.provider import Provider
from deskmate.record import REPLY, Mode
from deskmate.runs import replies, stops
from deskmate.runs.conversation import Conversation, Draft
from deskmate.runs.domain_run import DomainRun
from deskmate.runs.guard.core import ModelFailedError
from deskmate.runs.pipeline import run_pipeline
from deskmate.runs.recall import SavedRun
from deskmate.runs.replies import Reply
from deskmate.runs.request import PlannedCall
from deskmate.runs.state import Pause
from deskmate.runs.verify import gave_up, retry_prompt, verify_reply
from deskmate_tools.language import _
from deskmate_tools.text import literal

_DONE = "DONE"
_AFTER_AN_ACT = f"The asker has been told this. If nothing else in their message remains, reply with just {_DONE}."


async def answer(run: DomainRun) -> tuple[Mode, Reply | None]:
    """The domain's reply. There may be none when the run was interrupted."""
    provider = run.shared.provider
    mode: Mode = "agent" if provider else "direct"
    why = _("No model is set")
    try:
        for call in run.shared.request.opening if run.typed else ():
            if call.tool in run.tools:
                await run.step(call.tool, call.arguments)
        if run.shared.interruption:
            return mode, None
        if provider:
            if run.shared.request.surroundings.files and not run.depth:
                run.read_files()
            try:
                return mode, await (run_pipeline if run.domain.pipeline else _by_agent)(run, provider)
            except ModelFailedError as error:
                why = _("The model is unavailable ({reason})").format(reason=error.failure.translated())
                if error.failure.kind == "setup":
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
        return mode, None if run.shared.interruption else replies.quoted(run, note)
    except LimitReachedError as stop:
        return mode, stops.stopped(run, stop)


async def answer_with(run: DomainRun, call: PlannedCall) -> Reply | None:
    """The reply to a button, whose call needs no model."""
    try:
        await run.step(call.tool, call.arguments)
    except LimitReachedError as stop:
        return stops.stopped(run, stop)
    return None if run.shared.interruption else replies.chosen(run)


async def go_on(run: DomainRun, provider: Provider, saved: SavedRun, done: Reply) -> Reply:
    """Lets the agent finish the message after its act. Code says what was done, whatever the model makes of it."""
    conversation, told = Conversation(run, provider, run.domain.agent), len(run.calls)
    try:
        draft = await conversation.resume(saved.conversation, saved.call_id, f"{done.gist}\n{_AFTER_AN_ACT}")
    except LimitReachedError as stop:
        if len(run.calls) > told or stop.reason == "user":
            return stops.stopped(run, stop, done)
        run.guard.log_event(f"The agent did not go on: {stops.describe_limit(stop, run.guard.limits)}.")
        return done
    except (ModelFailedError, UnexpectedModelBehavior):
        return done
    more = await _beside_an_act(run, draft, has_results=len(run.calls) > told)
    if not more and not run.shared.interruption and run.steps[-1].tool != REPLY:
        run.log_reply(run.agent_name, draft.text, "Not posted: the action's own result is the answer.", (), kept=True)
    return replies.after(done, more) if more else done


async def _by_agent(run: DomainRun, provider: Provider) -> Reply | None:
    if run.domain.opening:
        await run.domain.opening(run)
        findings = run.domain.findings(run)
        if findings.question and not (run.shared.doubtful or run.shared.interruption):
            return replies.question(findings, findings.question)
    conversation = Conversation(run, provider, run.domain.agent)
    draft = await conversation.open()
    if run.shared.interruption:
        return await _before_the_pause(run, draft)
    if (verdict := await _check(run, draft)).problems:
        steps = len(run.guard.steps)
        try:
            draft = await conversation.say(retry_prompt(run, verdict))
        except LimitReachedError as stop:
            if len(run.guard.steps) > steps or stop.reason == "user":
                raise
            run.guard.log_event(f"No retry: {stops.describe_limit(stop, run.guard.limits)}.")
            return replies.unchecked(run)
        if run.shared.interruption:
            return await _before_the_pause(run, draft)
        verdict = await _check(run, draft)
        # Having just claimed an answer, it must give up in so many words for the passages to be withheld.
        if verdict.problems or (gave_up(run, draft.text) and not starts_with_not_found(draft.text)):
            return await _in_place_of_the_reply(run)
    if verdict.by == "none":
        return await _in_place_of_the_reply(run)
    return replies.not_found(run) if gave_up(run, draft.text) else replies.answered(run, draft, verdict)


async def _check(run: DomainRun, draft: Draft) -> Verdict:
    if not gave_up(run, draft.text):
        return await verify_reply(run, draft.text)
    run.log_reply(run.agent_name, draft.text, "NOT_FOUND", (), kept=True)
    return Verdict(by="exact")


async def _before_the_pause(run: DomainRun, draft: Draft) -> Reply | None:
    """The agent's answer to the rest of the message, which it gave together with its act."""
    if not isinstance(run.shared.interruption, Pause):
        return None
    return await _beside_an_act(run, draft, has_results=any(call.outcome == "ok" for call in run.calls[1:]))


async def _beside_an_act(run: DomainRun, draft: Draft, *, has_results: bool) -> Reply | None:
    """Words that come with an act, if they add something to it and pass the check. They get no retry."""
    text = draft.text
    if text.strip(" .") in ("", _DONE) or gave_up(run, text):
        return None
    if run.domain.needs_handbook and not citations(text) and not has_results:
        return None
    try:
        run.guard.need_step()
        verdict = await verify_reply(run, text)
    except LimitReachedError:
        return None
    return None if not verdict.passed else replies.answered(run, draft, verdict)


async def _in_place_of_the_reply(run: DomainRun) -> Reply:
    """A model that never called a tool leaves nothing to show, so the fixed plan fetches what it can."""
    if run.domain.plan:
        try:
            await run.domain.plan(run)
        except LimitReachedError as stop:
            run.guard.log_event(f"Nothing more was fetched: {stops.describe_limit(stop, run.guard.limits)}.")
    return replies.unchecked(run)
