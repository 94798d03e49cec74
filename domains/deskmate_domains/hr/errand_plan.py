"""The errands without a model: which one a message asks for, and how their results are shown."""

import asyncio
import re
from dataclasses import replace
from datetime import date

import numpy as np

from deskmate_domains.contract import Call, Choice, Findings, Resources, Run
from deskmate_domains.hr.errand_examples import ERRAND_EXAMPLES, POLICY_EXAMPLES
from deskmate_domains.hr.errands import NEAREST, PENDING, SOURCE, TYPES, leave_balance, my_leave_requests, who_is_out
from deskmate_domains.hr.examples import EXAMPLES
from deskmate_domains.hr.leave_requests import request_leave, withdraw_leave
from deskmate_tools.dates import MONTHS, WEEKDAYS
from deskmate_tools.embedding import Vectors
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.people.employee import spell_day
from deskmate_tools.people.leave import leave_words
from deskmate_tools.text import keywords, literal
from deskmate_tools.travel.dates import read_dates

ERRANDS = (leave_balance, my_leave_requests, who_is_out, request_leave, withdraw_leave)

_ERRAND_OF: dict[str, str | None] = dict.fromkeys([*EXAMPLES, *POLICY_EXAMPLES])
_ERRAND_OF |= {text: name for name, texts in ERRAND_EXAMPLES.items() for text in texts}
_DATE = rf"\d[\w./-]*|\b(?!may i)(?:{'|'.join(MONTHS + WEEKDAYS)})\b"
_DATES = re.compile(rf"(?:{_DATE})(?: (?:and |to |- )?(?:{_DATE}))*", re.IGNORECASE)
_ALIKE = 0.6
SURELY = 0.85
_MOST_BUTTONS = 3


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
    return _DATES.sub("tomorrow", text[:500])


def _vectors(resources: Resources) -> Vectors:
    if not resources.embedder:
        return np.zeros(0, dtype=np.float32)
    return resources.embedder.embed_fixed([*map(_undated, _ERRAND_OF)])


async def run_errand(run: Run) -> None:
    """Runs or proposes the errand that the message asks for, if any."""
    if errand_calls(run):
        return
    name = await asyncio.to_thread(likely_errand, run.resources, run.goal)
    if name is None or name not in run.tools:
        return
    try:
        dates = read_dates(run.goal, run.today)
    except BadInputError:
        dates = None
    period = {"start_date": dates.start, "end_date": dates.end or dates.start} if dates and not dates.assumed else {}
    if name == request_leave.name:
        if not period:
            return
        balances = await run.call(leave_balance.name)
        named = [kind for kind in balances.result.data.get(TYPES, []) if leave_words(kind) <= set(keywords(run.goal))]
        if balances.outcome == "ok":
            await run.call(name, type=max(named, key=len, default="annual leave"), **period)
    elif name == withdraw_leave.name:
        await run.call(name, start_date=period.get("start_date"))
    else:
        await run.call(name, **(period if name == who_is_out.name else {}))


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
    return Findings(text=text, choices=card.choices)


def errand_card(run: Run) -> Findings:
    """Under a model's words. No check of figures would catch a wrong status, so code states the real ones."""
    card = _sources_and_buttons(run)
    lines = [f"- {literal(line)}" for call in errand_calls(run) for line in call.result.data.get(NEAREST, [])]
    return replace(card, text="\n".join([*lines, "", card.text]).strip())


def _sources_and_buttons(run: Run) -> Findings:
    """Where the figures are from and how old they are, and a way to withdraw what is pending."""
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
    return Findings(text=" ".join(f"_{literal(source)}_" for source in sources), choices=choices[:_MOST_BUTTONS])
