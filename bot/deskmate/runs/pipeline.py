"""Runs a domain's agents in sequence, on one budget and one log, and checks what each hands on."""

from asyncio import to_thread
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NoReturn

from pydantic_ai import Agent

from deskmate.checks.reply import starts_with_not_found, without_citations
from deskmate.checks.verdict import Verdict
from deskmate.checks.writing import Sifted
from deskmate.limits import LimitReachedError
from deskmate.models.provider import Provider
from deskmate.runs import replies
from deskmate.runs.agent import AgentLoop, Draft
from deskmate.runs.domain_run import DomainRun
from deskmate.runs.endings import EndedError, Ending, Reply
from deskmate.runs.guard import ModelFailedError
from deskmate.runs.verify import verify_facts, verify_text
from deskmate_domains.contract import Composition, Facts, Findings, Written
from deskmate_tools.language import N_, _
from deskmate_tools.text import literal

_FACTS_UNREAD = N_("the model that checks my answers gave no verdict")


async def run_pipeline(run: DomainRun, provider: Provider) -> Reply:
    roles = _Roles(run, provider)
    try:
        if run.domain.pipeline:
            await run.domain.pipeline(run, roles)
    except LimitReachedError as stop:
        return await to_thread(replies.stopped, run, stop, roles.reply(unfinished=_("Draft, unedited")))
    except ModelFailedError as error:
        reply = roles.reply(unfinished=_("Draft, unedited: {reason}").format(reason=error.failure.translated()))
        if not (reply and reply.written):
            raise
        return reply
    if refused := [call for call in run.calls_that("act") if call.outcome == "error"]:
        return replies.failed(literal(refused[-1].result.text))
    if reply := roles.reply():
        return reply
    if failed := [verdict for verdict in roles.verdicts if not verdict.passed]:
        return await to_thread(replies.unchecked, run, failed[-1].excuse)
    return await to_thread(replies.not_found, run)


@dataclass(frozen=True)
class _Text:
    written: Written
    verdict: Verdict
    cut_short: bool


class _Roles:
    """The contract's `Roles`."""

    def __init__(self, run: DomainRun, provider: Provider) -> None:
        self._run = run
        self._provider = provider
        self._research: Sifted | None = None
        self._texts: list[_Text] = []
        self._reused: Written | None = None
        earlier = (exchange.written.facts for exchange in run.history if exchange.written)
        self._unjudged_facts = {line for facts in earlier if not facts.judged for line in facts.lines}

    @property
    def verdicts(self) -> list[Verdict]:
        return [*filter(None, [self._research]), *(text.verdict for text in self._texts)]

    async def choose(self, question: str, options: Mapping[str, str]) -> str | None:
        listed = "\n".join(f"{name}: {meaning}" for name, meaning in options.items())
        instructions = f"Say which of these the message asks for. Reply with one word from this list.\n{listed}"
        return (await self._run.guard.choose(self._provider, "choice", instructions, question, options)).option

    async def read(self, instructions: str, text: str) -> str:
        self._run.guard.need_step()
        response = await self._run.guard.short_call(self._provider, "reading", instructions, text)
        return (response.text or "").rpartition("</think>")[2].strip()

    def ask(self, question: str) -> NoReturn:
        raise EndedError(replies.question(Findings(), question))

    def reuse(self, written: Written) -> None:
        self._reused = written

    def leave_undone(self, words: str) -> None:
        self._run.undone.append(words)

    async def research(self, part: str, agent: Agent[None, str], prompt: str) -> Facts:
        run = self._run
        draft = _draft(await AgentLoop(run, self._provider, agent).open(prompt))
        self._research = sifted = await verify_facts(run, agent.name or part, draft.text)
        run.parts[part] = _listed(sifted)
        facts = Facts(
            lines=list(map(without_citations, sifted.kept)), checked=sifted.checked, judged=sifted.by != "none"
        )
        self._unjudged_facts |= set() if facts.judged else set(facts.lines)
        return facts

    async def compose(
        self, part: str, agent: Agent[None, str], prompt: str, facts: Facts, extract: Callable[[str], str] = str
    ) -> Composition:
        run = self._run
        own = [passage.text for passage in run.turn.request.surroundings.files]
        prompt = "\n\n".join([prompt, "The asker's own file:", *own]) if own else prompt
        draft = _draft(await AgentLoop(run, self._provider, agent, alone=True).say(prompt))
        run.parts[part], basis = draft.text, facts.model_copy(update={"lines": [*facts.lines, *own]})
        text = "" if starts_with_not_found(draft.text) else without_citations(extract(draft.text))
        verdict = await verify_text(run, agent.name or part, draft.text, text, basis)
        facts = facts.model_copy(update={"judged": self._unjudged_facts.isdisjoint(facts.lines)})
        written = Written(text=text, facts=facts, judged=facts.judged and verdict.by != "none")
        self._texts.append(_Text(written, verdict, draft.cut_short))
        return Composition(text, [problem.detail for problem in verdict.problems])

    def reply(self, unfinished: str = "") -> Reply | None:
        """The last text that passed the check, or else the facts. `unfinished` says why it is not the final one."""
        run, research = self._run, self._research
        sources = replies.cited_sources(run, research.quotes if research else {})
        no_source = _("_Unchecked: no source was found for this topic, so verify it before you use it._")
        if again := self._reused:
            unread = _("Unchecked draft, as {reason}. Check it yourself: I cannot post it").format(
                reason=_(_FACTS_UNREAD)
            )
            notes = ["" if again.judged else f"**{unread}**", again.text, "" if again.facts.checked else no_source]
            return Reply("answered", replies.paragraphs(*notes), again.text, written=again)
        if not (best := self._best()):
            if not research or not research.kept or research.by == "none":
                return None
            heading = _("**I have no text that passed my checks. These are the facts that I found:**")
            notes = ["" if research.checked else no_source, replies.half_checked_note(run)]
            return Reply(
                "quoted", replies.paragraphs(heading, _listed(research), *notes), "(Only facts were found.)", sources
            )
        if not best.written.judged:
            excuse = next((verdict.excuse for verdict in self.verdicts if verdict.excuse), _FACTS_UNREAD)
            warning = _("Unchecked draft, as {reason}. Check it yourself: I cannot post it")
            unfinished = warning.format(reason=_(excuse))
        elif not unfinished and best is not self._texts[-1]:
            unfinished = _("Draft, unedited: the edited text failed my checks")
        text = replies.paragraphs(
            f"**{unfinished}**" if unfinished else "",
            best.written.text,
            replies.cut_short_note(run) if best.cut_short else "",
            "" if best.written.facts.checked else no_source,
            replies.half_checked_note(run),
        )
        return Reply("answered", text, best.written.text, sources, written=best.written)

    def _best(self) -> _Text | None:
        """Once a judge has rejected a text, its retry is not given out unread."""
        sound = [text for text in self._texts if not text.verdict.problems]
        read = [text for text in sound if text.verdict.passed]
        was_rejected = any(text.verdict.problems and text.verdict.by == "judge" for text in self._texts)
        return next(reversed(read or ([] if was_rejected else sound)), None)


def _draft(said: Draft | Ending) -> Draft:
    if isinstance(said, Draft):
        return said
    raise EndedError(said)


def _listed(sifted: Sifted) -> str:
    return "\n".join(f"- {fact}" for fact in sifted.kept)
