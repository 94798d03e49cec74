"""The parts of an HR run that code does: the look-ups that a message starts, and how their results are shown."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
from babel import Locale

from deskmate_domains.common.asked_facts import ASKED_FACTS
from deskmate_domains.common.follow_ups import question_chain
from deskmate_domains.common.local_rules import unquoted_local_sources, was_asked_their_country
from deskmate_domains.common.tools import FIRST_FEW, reader_of, search_documents
from deskmate_domains.contract import Call, Choice, Findings, Resources, Run, ToolResult
from deskmate_domains.hr.acts import request_leave, withdraw_leave
from deskmate_domains.hr.calendar import holidays
from deskmate_domains.hr.examples import ERRAND_EXAMPLES, EXAMPLES, POLICY_EXAMPLES
from deskmate_domains.hr.tools import NEAREST, PENDING, SOURCE, TYPES, leave_balance, my_leave_requests, who_is_out
from deskmate_tools.dates import read_period, without_dates
from deskmate_tools.embedding import Vectors
from deskmate_tools.errors import BadInputError
from deskmate_tools.handbook import Passage
from deskmate_tools.language import _
from deskmate_tools.people.employee import spell_day
from deskmate_tools.text import keywords, link, literal, shorten

ERRANDS = (leave_balance, my_leave_requests, who_is_out, holidays, request_leave, withdraw_leave)

_ERRAND_OF: dict[str, str | None] = dict.fromkeys([*EXAMPLES, *POLICY_EXAMPLES])
_ERRAND_OF |= {text: name for name, texts in ERRAND_EXAMPLES.items() for text in texts}
_ALIKE = 0.6
_SURELY = 0.85
_MOST_BUTTONS = 15
_SAME_SUBJECT = 0.45
_MOST_WORDS = 0.75
_NEAR, _MOST_NEAR = 0.5, 3
_LOOK_UP_FOR = {request_leave.name: leave_balance.name, withdraw_leave.name: my_leave_requests.name}
"""Words never fill in an act. They start the look-up whose result has the act's form or buttons."""


def likely_errand(resources: Resources, text: str, least: float = _ALIKE) -> str | None:
    """The tool of the example that the text is most like, or None if that is a question for the handbook."""
    if resources.embedder:
        scores = (resources.shared(_vectors) @ resources.embedder.embed([_undated(text)])[0]).tolist()
    else:
        words = set(keywords(_undated(text)))
        examples = [set(keywords(_undated(one))) for one in _ERRAND_OF]
        scores = [len(words & one) / (len(words | one) or 1) for one in examples]
    return list(_ERRAND_OF.values())[scores.index(max(scores))] if max(scores) >= least else None


def _undated(text: str) -> str:
    """With one word in place of its dates, which would otherwise decide what it is like."""
    return without_dates(text[:500], "tomorrow")


def _vectors(resources: Resources) -> Vectors:
    if not resources.embedder:
        return np.zeros(0, dtype=np.float32)
    return resources.embedder.embed_fixed([*map(_undated, _ERRAND_OF)])


async def run_errand(run: Run) -> None:
    """Starts the look-up that the message seems to ask for, if any."""
    if errand_calls(run):
        return
    name = await asyncio.to_thread(likely_errand, run.resources, run.goal)
    if name is None or name not in run.tools:
        return
    days = {}
    with suppress(BadInputError):  # The findings ask which dates are meant.
        if (
            name in (who_is_out.name, holidays.name)
            and (period := read_period(run.goal, run.today))
            and not period.vague
        ):
            days = {"start_date": period.start, "end_date": period.end or period.start}
    await run.call(_LOOK_UP_FOR.get(name, name), **days)


def errand_calls(run: Run) -> list[Call]:
    return [call for call in run.calls if call.tool in ERRAND_EXAMPLES and call.fault != "malformed"]


def errand_findings(run: Run) -> Findings:
    """The last call of each errand. Once a request was tried, the balances fetched on the way are not the answer."""
    last = {call.tool: call for call in errand_calls(run) if call.outcome != "repeat"}
    acts = [last[name] for name in (request_leave.name, withdraw_leave.name) if name in last]
    shown = [call for call in acts or last.values() if call.outcome != "refused"]
    if question := next((call.result.text for call in shown if call.fault == "input"), None):
        return Findings(question=question)
    card = _sources_and_buttons(run) if shown and not acts else Findings()
    text = "\n\n".join(filter(None, [*(literal(call.result.text) for call in shown), card.text]))
    return Findings(text=text, choices=card.choices, question=_still_to_say(run, card) if shown else None)


def _still_to_say(run: Run, card: Findings) -> str | None:
    """What a look-up could not take from the message."""
    if run.typed:
        return None
    if any(call.tool == who_is_out.name and not call.args for call in run.calls):
        try:
            read_period(run.goal, run.today)
        except BadInputError as error:
            return str(error)
    if any(choice.form for choice in card.choices) and likely_errand(run.resources, run.goal) == request_leave.name:
        return _("Which leave do you want to request? Please fill in the form, so that I get it exactly right.")
    return None


def errand_card(run: Run) -> Findings:
    """Under a model's words. No check of figures would catch a wrong status, so code states the real ones."""
    card = _sources_and_buttons(run)
    lines = [f"- {literal(line)}" for call in errand_calls(run) for line in call.result.data.get(NEAREST, [])]
    return replace(card, text="\n".join([*lines, "", card.text]).strip())


def _sources_and_buttons(run: Run) -> Findings:
    """Where the figures are from and how old they are, and ways to request leave and to withdraw what is pending."""
    results = [call.result.data for call in errand_calls(run) if call.outcome == "ok"]
    sources = dict.fromkeys(data[SOURCE] for data in results if SOURCE in data)
    days = {day: spell_day(date.fromisoformat(day)) for data in results for day in data.get(PENDING, [])}
    choices = [
        Choice(
            label=_("Withdraw {day}").format(day=spelt),
            message=_("Withdraw my leave request for {day}").format(day=spelt),
            tool=withdraw_leave.name,
            arguments={"start_date": day},
        )
        for day, spelt in days.items()
    ]
    types = next((data[TYPES] for data in results if data.get(TYPES)), None)
    request = _("Request leave")
    form = [Choice(label=request, message=request, form="leave", options={"type": types})] if types else []
    text = " ".join(f"_{literal(source)}_" for source in sources)
    return Findings(text=text, choices=[*choices[:_MOST_BUTTONS], *form] if request_leave.name in run.tools else [])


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
