"""Direct mode's fixed plan, and what to show of a run that has no pitch."""

import asyncio

from deskmate_domains.common.follow_ups import question_chain
from deskmate_domains.contract import Call, Findings, Run
from deskmate_domains.tripmate import card
from deskmate_domains.tripmate.reading import TripRequest, read_request
from deskmate_domains.tripmate.tools import get_flights, get_weather, lookup_traveller
from deskmate_tools.text import literal

_FROM_WHERE = "Which city are you flying from?"


async def gather_facts(run: Run) -> None:
    request = await asyncio.to_thread(_request, run)
    if not request.destination:
        return
    if request.wants_flights and not request.origin and not _tried(run, lookup_traveller.name):
        await run.call(lookup_traveller.name)
    if request.wants_weather and not _tried(run, get_weather.name):
        await run.call(get_weather.name, place=request.destination)
    origin = request.origin or _profile(run).get("home_city")
    if request.wants_flights and origin and not _tried(run, get_flights.name):
        await run.call(get_flights.name, origin=origin, destination=request.destination)


def findings(run: Run) -> Findings:
    request, profile = _request(run), _profile(run)
    traveller = ", from ".join(literal(value) for value in profile.values() if value)
    wanted = {get_weather.name: request.wants_weather, get_flights.name: request.wants_flights}
    done = {call.tool for call in run.calls if call.outcome == "ok"}
    text = "\n\n".join(filter(None, [traveller and f"**Traveller:** {traveller}", card.render(run)]))

    question = next((call.result.text for call in run.calls if call.result.text.endswith("?")), None)
    if question and not done & wanted.keys():
        text = ""
    elif not request.destination and not done & wanted.keys():
        question = "Which city would you like to go to?"
    elif request.wants_flights and not (request.origin or profile.get("home_city") or get_flights.name in done):
        question = _FROM_WHERE
    else:
        question = None
    return Findings(
        text=text,
        passages=[passage for call in run.calls for passage in call.result.passages][:1],
        missing=[card.SUBJECTS[tool].lower() for tool, needed in wanted.items() if needed and tool not in done],
        question=question,
    )


def not_found(run: Run) -> str:
    return "\n\n".join(["I couldn't find what that trip needs.", *card.gaps(run)])


def _request(run: Run) -> TripRequest:
    messages = question_chain(run)
    replies_before = ["", *(earlier.reply for earlier in run.history)][-len(messages) :]
    return read_request(
        [f"from {text}" if reply == _FROM_WHERE else text for reply, text in zip(replies_before, messages, strict=True)]
    )


def _tried(run: Run, tool: str) -> Call | None:
    return next((call for call in reversed(run.calls) if call.tool == tool and call.outcome != "repeat"), None)


def _profile(run: Run) -> dict[str, str | None]:
    found = [call for call in run.calls if call.tool == lookup_traveller.name and call.outcome == "ok"]
    return found[-1].result.data if found else {}
