"""Direct mode's fixed plan, and what to show of a run that has no pitch."""

import asyncio

from deskmate_domains.common.follow_ups import question_chain
from deskmate_domains.common.tools import search_documents
from deskmate_domains.contract import Findings, Run
from deskmate_domains.tripmate import card, party, policy
from deskmate_domains.tripmate.reading import TripRequest, read_request
from deskmate_domains.tripmate.tools import get_flights, get_weather, lookup_traveller
from deskmate_tools.text import literal

_FROM_WHERE = "Which city are you flying from?"
_TO_WHERE = "Which city would you like to go to?"


async def gather_facts(run: Run) -> None:
    request = await asyncio.to_thread(_request, run)
    if not request.destination or party.is_refused(run):
        return
    if request.wants_flights and not request.origin and not _tried(run, lookup_traveller.name):
        await run.call(lookup_traveller.name)
    if request.wants_weather and not _tried(run, get_weather.name):
        await run.call(get_weather.name, place=request.destination)
    origin = request.origin or _profile(run).get("home_city")
    if request.wants_flights and origin and not _tried(run, get_flights.name) and not _open_question(run):
        await run.call(get_flights.name, origin=origin, destination=request.destination)
    if policy.is_due(run) and not _open_question(run):
        await run.call(search_documents.name, query=policy.QUERY)


def findings(run: Run) -> Findings:
    request, profile, facts = _request(run), _profile(run), card.render(run)
    if party.is_refused(run):
        return facts
    done = {call.tool for call in run.calls if call.outcome == "ok"}
    wanted = {get_weather.name: request.wants_weather, get_flights.name: request.wants_flights}
    traveller = ", from ".join(literal(value) for value in profile.values() if value)
    text = "\n\n".join(filter(None, [traveller and f"**Traveller:** {traveller}", facts.text]))
    if question := _open_question(run):
        text = ""
    elif not request.destination and not done & wanted.keys():
        question = _TO_WHERE
    elif request.wants_flights and not (request.origin or profile.get("home_city") or _tried(run, get_flights.name)):
        question, text = _FROM_WHERE, text if profile else f"**Traveller:** {literal(run.asker.name)}\n\n{text}"
    missing = [card.SUBJECTS[tool].lower() for tool, needed in wanted.items() if needed and tool not in done]
    return Findings(text, facts.passages, missing, question)


def not_found(run: Run) -> str:
    return "\n\n".join(["I couldn't find what that trip needs.", *card.gaps(run)])


def _request(run: Run) -> TripRequest:
    messages = question_chain(run)
    replies_before = ["", *(earlier.reply for earlier in run.history)][-len(messages) :]
    return read_request(messages, replies_before, _FROM_WHERE)


def _open_question(run: Run) -> str | None:
    """A tool's request to say which place or which dates, unless a later call settled it."""
    last = {call.tool: call for call in run.calls if call.outcome != "repeat"}
    return next((c.result.text for c in last.values() if c.outcome == "error" and c.result.text.endswith("?")), None)


def _tried(run: Run, tool: str) -> bool:
    return any(call.tool == tool and call.fault != "malformed" for call in run.calls)


def _profile(run: Run) -> dict[str, str | None]:
    found = [call for call in run.calls if call.tool == lookup_traveller.name and call.outcome == "ok"]
    return found[-1].result.data if found else {}
