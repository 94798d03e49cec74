"""The parts of an HR run that code does: the search that a message starts, and how results are shown."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from babel import Locale

from deskmate_domains.common.asked_facts import ASKED_FACTS
from deskmate_domains.common.follow_ups import question_chain
from deskmate_domains.common.local_rules import unquoted_local_sources, was_asked_their_country
from deskmate_domains.common.tools import FIRST_FEW, reader_of, search_documents
from deskmate_domains.contract import Findings, Resources, Run, ToolResult
from deskmate_domains.hr.errands import errand_findings, likely_errand, run_errand
from deskmate_tools.handbook import Passage
from deskmate_tools.language import _
from deskmate_tools.text import keywords, link, literal, shorten

_SURELY = 0.85
_SAME_SUBJECT = 0.45
_MOST_WORDS = 0.75
_NEAR, _MOST_NEAR = 0.5, 3


async def _search_in_any_language(run: Run, **arguments: Any) -> ToolResult:
    """Adds the handbook's languages, when the model could not otherwise know which to search again in."""
    result = await search_documents.function(run, **arguments)
    if run.has_model and not run.calls:
        languages = await asyncio.to_thread(lambda: run.resources.handbook.index().languages)
        if languages and (languages != ("en",) or not result.passages):
            names = ", ".join(Locale("en").languages.get(code, code) for code in languages)
            result.text = f"The handbook is in: {names}. {result.text}".strip()
    return result


search_handbook = replace(search_documents, function=_search_in_any_language)


async def plan(run: Run) -> None:
    await search_the_question(run)
    await run_errand(run)


async def search_the_question(run: Run) -> None:
    if not run.calls:
        *earlier, goal = question_chain(run)
        if earlier and _gave_their_country(run):  # The last line is also searched alone, so the question goes there.
            earlier, goal = [*earlier[:-1], goal], earlier[-1]
        lines = [*(shorten(question, 300) for question in earlier), " ".join(goal.split())]
        await run.call(search_documents.name, query="\n".join(lines))


def _gave_their_country(run: Run) -> bool:
    return run.intent == "answer" and was_asked_their_country(run)


def findings(run: Run) -> Findings:
    """An errand's result has passages under it, in case the message was about the policy after all."""
    errands, found = errand_findings(run), _handbook_findings(run)
    if not (errands.text or errands.question):
        return found
    is_sure = errands.question or run.typed or likely_errand(run.resources, run.goal, _SURELY)
    return replace(errands, passages=() if is_sure else found.passages[:_MOST_NEAR])


def _handbook_findings(run: Run) -> Findings:
    done = [call for call in run.calls if call.outcome == "ok"]
    searches = [call.result for call in done if call.tool == search_documents.name]
    passages = []
    if searches:  # The question's own search comes first: a model that went astray searched for other things.
        shown = max(FIRST_FEW, searches[0].data.get("contenders", 0))
        passages = [*searches[0].passages[:shown], *searches[-1].passages[:1]]
    needs_country = done and done[0].result.data.get("needs_country") and not was_asked_their_country(run)
    if needs_country and likely_errand(run.resources, run.goal) not in run.tools:
        return Findings(question=_(ASKED_FACTS["country"].question), wants="country")
    digits = re.findall(r"\d+(?:\.\d+)?", " ".join(passage.text for passage in passages).replace(",", ""))
    numbers = set(map(Decimal, digits))
    sums = [
        _("Calculated: {result}").format(result=literal(call.result.text))
        for call in done
        if (sum_ := call.result.computed) and len(sum_.inputs) > 1 and numbers.issuperset(sum_.inputs)
    ]
    failures = [literal(call.result.text) for call in run.calls if call.outcome in ("error", "timeout")]
    local = [_local_sources(run, passages)] if passages else []
    text = "\n\n".join(filter(None, [*sums, *local] if searches else failures[:1]))
    return Findings(text=text, passages=list(dict.fromkeys(passages)))


def _local_sources(run: Run, quoted: Sequence[Passage]) -> str:
    return unquoted_local_sources(run, reader_of(run, run.person.country), quoted)


def not_found(run: Run) -> str:
    if (errands := errand_findings(run)).text or errands.question:  # The model gave up, but a tool said why.
        return errands.text or literal(errands.question or "")
    if (errand := likely_errand(run.resources, run.goal, _SURELY)) and errand not in run.tools:
        return _("I can't see personal records such as your balances, and I found no answer in the handbook.")
    nothing = _("I couldn't find an answer to that in the handbook.")
    near = _near_sections(run)
    closest = _("The closest sections are: {sections}.").format(sections="; ".join(near)) if near else ""
    return " ".join(filter(None, [nothing, closest, "" if run.has_model else _local_sources(run, ())]))


def _near_sections(run: Run) -> list[str]:
    """Those of the passages that the run was shown which really are on the question's subject."""
    hits = run.resources.handbook.index().search(run.goal, FIRST_FEW, reader_of(run, run.person.country))
    close = [hit.passage for hit in hits if hit.similarity >= _NEAR and hit.passage in run.passages.values()]
    labels = {one.heading: link(one.heading, one.url) or literal(one.heading) for one in close}
    return list(labels.values())[:_MOST_NEAR]


def is_covered(resources: Resources, text: str) -> bool:
    words = set(keywords(text))
    # A few words can be the name of a system or a scheme, of which the embedding model knows nothing.
    enough = max(min(3, len(words)), _MOST_WORDS * len(words), 1)
    return any(
        hit.similarity >= _SAME_SUBJECT or len(words & set(keywords(hit.passage.full_text))) >= enough
        for hit in resources.handbook.index().search(text, 5)
    )
