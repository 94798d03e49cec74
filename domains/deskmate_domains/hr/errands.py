"""The errands as code runs them: the look-up that a message starts, and the text and buttons of its result."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np

from deskmate_domains.contract import Call, Choice, Findings, Resources, Run
from deskmate_domains.hr.acts import request_leave, withdraw_leave
from deskmate_domains.hr.calendar import holidays
from deskmate_domains.hr.examples import ERRAND_EXAMPLES, EXAMPLES, POLICY_EXAMPLES, TEAM_EXAMPLES
from deskmate_domains.hr.forms import request_button
from deskmate_domains.hr.managers import tell_manager
from deskmate_domains.hr.team import find_colleague, my_team, name_in, who_is_out
from deskmate_domains.hr.tools import CHANGEABLE, NEAREST, PENDING, SOURCE, TYPES, leave_balance, my_leave_requests
from deskmate_tools.dates import read_period, without_dates
from deskmate_tools.embedding import Vectors
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.people.employee import spell_day
from deskmate_tools.text import fold, keywords, literal

ERRANDS = (
    leave_balance,
    my_leave_requests,
    who_is_out,
    holidays,
    my_team,
    find_colleague,
    request_leave,
    withdraw_leave,
    tell_manager,
)

_ERRAND_OF: dict[str, str | None] = dict.fromkeys([*EXAMPLES, *POLICY_EXAMPLES])
_ERRAND_OF |= {text: name for name, texts in ERRAND_EXAMPLES.items() for text in texts}
_ERRAND_OF |= dict.fromkeys(TEAM_EXAMPLES, who_is_out.name)
_ALIKE = 0.6
_MOST_BUTTONS = 15
_LOOK_UP_FOR = {
    request_leave.name: leave_balance.name,
    withdraw_leave.name: my_leave_requests.name,
    tell_manager.name: leave_balance.name,
}
"""Words never fill in an act. They start the look-up whose result has the act's form or buttons."""


def likely_errand(resources: Resources, text: str, least: float = _ALIKE) -> str | None:
    """The tool of the example that the text is most like, or None if that is a question for the handbook."""
    return _ERRAND_OF.get(_likest_example(resources, text, least))


def _likest_example(resources: Resources, text: str, least: float = _ALIKE) -> str:
    if resources.embedder:
        scores = (resources.shared(_vectors) @ resources.embedder.embed([_undated(text)])[0]).tolist()
    else:
        words = set(keywords(_undated(text)))
        examples = [set(keywords(_undated(one))) for one in _ERRAND_OF]
        scores = [len(words & one) / (len(words | one) or 1) for one in examples]
    return list(_ERRAND_OF)[scores.index(max(scores))] if max(scores) >= least else ""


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
    example = await asyncio.to_thread(_likest_example, run.resources, run.goal)
    if find_colleague.name in run.tools and (colleague := await _colleague_asked_about(run)):
        await run.call(find_colleague.name, name=colleague)
        return
    name = _ERRAND_OF.get(example)
    if name is None or name == find_colleague.name or name not in run.tools:
        return
    arguments: dict[str, object] = {"team_only": True} if example in TEAM_EXAMPLES else {}
    with suppress(BadInputError):  # The findings ask which dates are meant.
        is_dated = name in (who_is_out.name, holidays.name)
        if is_dated and (period := read_period(run.goal, run.today)) and not period.vague:
            arguments |= {"start_date": period.start, "end_date": period.end or period.start}
    await run.call(_LOOK_UP_FOR.get(name, name), **arguments)


async def _colleague_asked_about(run: Run) -> str:
    """With the examples' name in place of theirs, which would otherwise decide what the message is like."""
    if not (name := await name_in(run.resources, run.goal)):
        return ""
    word = rf"\b(?:{name.replace(' ', '|')})\b"
    text = re.sub(rf"{word}(?: {word})*", "Dana", fold(run.goal))
    return name if await asyncio.to_thread(likely_errand, run.resources, text) == find_colleague.name else ""


def errand_calls(run: Run) -> list[Call]:
    return [call for call in run.calls if call.tool in ERRAND_EXAMPLES and call.fault != "malformed"]


def errand_findings(run: Run) -> Findings:
    """The last call of each errand. Once a request was tried, the balances fetched on the way are not the answer."""
    last = {call.tool: call for call in errand_calls(run) if call.outcome != "repeat"}
    acts = [last[name] for name in _LOOK_UP_FOR if name in last]
    shown = [call for call in acts or last.values() if call.outcome != "refused"]
    if question := next((call.result.text for call in shown if call.fault == "input"), None):
        return Findings(question=question)
    card = _sources_and_buttons(run) if shown and not acts else Findings()
    if shown and not (acts or run.typed) and likely_errand(run.resources, run.goal) == tell_manager.name:
        label, words = _("Tell my manager"), {"message": _("I'm off sick today.")}
        card = replace(
            card, choices=[*card.choices, Choice(label=label, message=label, tool=tell_manager.name, arguments=words)]
        )
    text = "\n\n".join(filter(None, [*(literal(call.result.text) for call in shown), card.text]))
    return Findings(text=text, choices=card.choices, question=_still_to_say(run, card) if shown else None)


def _still_to_say(run: Run, card: Findings) -> str | None:
    """What a look-up could not take from the message."""
    if run.typed:
        return None
    if any(call.tool == who_is_out.name and not call.args.keys() - {"team_only"} for call in run.calls):
        try:
            read_period(run.goal, run.today)
        except BadInputError as error:
            return str(error)
    if any(choice.tool == tell_manager.name for choice in card.choices):
        return _("What shall I do first? Nothing is sent until you have seen it.")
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
    choices += [
        one for data in results for day, kind in data.get(CHANGEABLE, {}).items() for one in _changes(day, kind)
    ]
    types = next((data[TYPES] for data in results if data.get(TYPES)), None)
    form = [request_button(types)] if types else []
    text = " ".join(f"_{literal(source)}_" for source in sources)
    return Findings(text=text, choices=[*choices[:_MOST_BUTTONS], *form] if request_leave.name in run.tools else [])


def _changes(day: str, leave_type: str) -> list[Choice]:
    """For approved leave that starts on that day."""
    cancel, move = (
        text.format(day=spell_day(date.fromisoformat(day))) for text in (_("Cancel {day}"), _("Move {day}"))
    )
    return [
        Choice(label=cancel, message=cancel, tool=withdraw_leave.name, arguments={"start_date": day}),
        Choice(label=move, message=move, form="leave", values={"type": leave_type, "replaces": day}),
    ]
