"""Direct mode's fixed plan, and what to show of a run that has no pitch."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

from deskmate_domains.common.follow_ups import question_chain
from deskmate_domains.common.tools import search_documents
from deskmate_domains.contract import Call, Findings, Run
from deskmate_domains.tripmate import cards, policy
from deskmate_domains.tripmate.reading import TripRequest, mentions, read_errand, read_request
from deskmate_domains.tripmate.reports import options_of, reports
from deskmate_domains.tripmate.tools import date_arguments, get_flights, get_hotels, get_weather, lookup_traveller
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.text import literal
from deskmate_tools.travel.dates import TripDates, read_dates
from deskmate_tools.travel.itinerary import Journey
from deskmate_tools.travel.options import as_shown, is_comparison

_SEARCHES = (lookup_traveller.name, get_weather.name, get_flights.name)


async def gather_facts(run: Run) -> None:
    if run.typed:
        return
    if errand := _errand(run):
        tool, arguments = errand
        if tool in run.tools and not _tried(run, tool):
            await run.call(tool, **arguments)
        return
    request = await asyncio.to_thread(_request, run)
    try:
        when = _dates(run)
    except BadInputError:  # The findings ask which dates are meant.
        return
    whose = {"colleague": request.colleague} if request.colleague else {}
    needs_profile = request.colleague or (request.wants_flights and not request.origin)
    if request.destinations and needs_profile and not _tried(run, lookup_traveller.name):
        await run.call(lookup_traveller.name, **whose)
    if _is_refused(run, request):
        return
    origin = request.origin or _profile(run).get("home_city")
    tried = {name for name in (get_weather.name, get_flights.name, get_hotels.name) if _tried(run, name)}
    for place in request.destinations:
        calls: list[tuple[object, str, dict[str, Any]]] = [
            (request.wants_weather, get_weather.name, {"place": place}),
            (
                request.wants_flights and origin,
                get_flights.name,
                {"origin": origin, "destination": place} | request.filters | whose,
            ),
            (request.wants_hotels, get_hotels.name, {"place": place} | whose),
        ]
        for wanted, tool, arguments in calls:
            if wanted and tool not in tried and not _open_question(run):
                await run.call(tool, **arguments, **date_arguments(tool, when))
    if request.for_work and policy.can_search(run) and not _open_question(run):
        await run.call(search_documents.name, query=policy.QUERY)


def findings(run: Run) -> Findings:
    # A button or an errand has run one tool, which says all that there is to say.
    if _errand(run) or (run.calls and not any(call.tool in _SEARCHES for call in run.calls) and _is_about_a_trip(run)):
        return _of_an_errand(run)
    request, profile, facts = TripRequest() if run.typed else _request(run), _profile(run), cards.render(run)
    if _is_refused(run, request):
        return facts
    done = {call.tool for call in run.calls if call.outcome == "ok"}
    wanted = {get_weather.name: request.wants_weather, get_flights.name: request.wants_flights}
    traveller = _(", from ").join(literal(value) for value in profile.values() if value) or literal(run.asker.name)
    heading = f"**{_('Traveller')}:** {traveller}" if _tried(run, lookup_traveller.name) else ""
    text = "\n\n".join(filter(None, [heading, _recommendation(run), facts.text, *_left_out(run, request)]))
    if question := _open_question(run) or _question_of_dates(run):
        text = ""
    elif run.typed:
        return replace(facts, text=text)
    elif not request.destinations and not done & wanted.keys():
        question, text = _("Which city would you like to go to?"), "\n\n".join(_left_out(run, request))
    elif request.wants_flights and not (request.origin or profile.get("home_city") or _tried(run, get_flights.name)):
        question = _("Which city are you flying from?")
    missing = [_(cards.SUBJECTS[tool]).lower() for tool, needed in wanted.items() if needed and tool not in done]
    return replace(facts, text=text, missing=missing, question=question)


def not_found(run: Run) -> str:
    return "\n\n".join([_("I couldn't find what that trip needs."), *cards.gaps(run)])


def _errand(run: Run) -> tuple[str, dict[str, Any]] | None:
    """A run that has searched is no errand, whatever its words."""
    searched = any(call.tool in _SEARCHES for call in run.calls)
    return None if searched or run.typed else read_errand(run.goal, in_a_thread=bool(run.history))


def _is_about_a_trip(run: Run) -> bool:
    return any(call.tool != search_documents.name and call.fault != "malformed" for call in run.calls)


def _of_an_errand(run: Run) -> Findings:
    if question := _open_question(run):
        return Findings(question=question)
    facts = cards.render(run, with_recalled=not any(report.trip for report in reports(run)))
    failures = [literal(c.result.text) for c in run.calls if c.outcome == "error" and c.tool not in cards.SUBJECTS]
    return replace(facts, text="\n\n".join(filter(None, [facts.text, *failures])))


def _request(run: Run) -> TripRequest:
    """From the messages that this one leans on. If those name no place, from the whole thread."""
    messages = [*(earlier.question for earlier in run.history), run.goal]
    answers = [False, *(earlier.status == "needs_input" for earlier in run.history)]
    recent = len(question_chain(run))
    request = read_request(messages[-recent:], answers[-recent:])
    return request if request.destinations or not run.history else read_request(messages, answers)


def _dates(run: Run) -> TripDates | None:
    """The latest that the thread gives. The card shows them."""
    for message in reversed(question_chain(run)):
        if found := read_dates(message, run.today):
            return found
    for earlier in reversed(run.history):
        with suppress(BadInputError):  # It was asked about at the time.
            if earlier.domain == "travel" and (found := read_dates(earlier.question, run.today)):
                # A message that names a place may be about another trip.
                return replace(found, assumed=found.assumed or bool(mentions(run.goal)))
    return None


def _question_of_dates(run: Run) -> str | None:
    try:
        if not run.calls:
            _dates(run)
    except BadInputError as error:
        return str(error)
    return None


def _is_refused(run: Run, request: TripRequest) -> bool:
    return (
        request.colleague not in (None, run.asker.id) and run.asker.id not in run.resources.options.travel_coordinators
    )


def _recommendation(run: Run) -> str:
    """Of a comparison: the cheapest place that breaks no rule."""
    if not is_comparison(options := options_of(reports(run), "fare")):
        return ""
    allowed = [option for option in as_shown(options) if all(mark.within is not False for mark in option.marks)]
    if not allowed or len({option.price.shown.currency for option in allowed}) > 1:
        return ""
    best = min(allowed, key=lambda option: option.price.shown.amount)
    name = best.item.query.destination.local_name if isinstance(best.item, Journey) else ""
    return literal(_("Going by price, I would pick {place}, at {price}.").format(place=name, price=best.price))


def _left_out(run: Run, request: TripRequest) -> list[str]:
    covered = str([call.args for call in run.calls])
    said = {
        _("I left out {what}. Without a model I plan one leg at a time, so ask for each."): [
            name for name in request.places_left_out if name not in covered
        ],
        _("I left out these words, which I need a model to act on: {what}."): request.words_left_out[:12],
    }
    return [literal(text.format(what=", ".join(what))) for text, what in said.items() if what]


def _open_question(run: Run) -> str | None:
    """What a tool needs to be told, unless a later call settled it."""
    last: dict[str, Call] = {call.tool: call for call in run.calls if call.outcome != "repeat"}
    return next((call.result.text for call in last.values() if call.fault == "input"), None)


def _tried(run: Run, tool: str) -> bool:
    return any(call.tool == tool and call.fault != "malformed" for call in run.calls)


def _profile(run: Run) -> dict[str, str | None]:
    found = [call for call in run.calls if call.tool == lookup_traveller.name and call.outcome == "ok"]
    return {name: found[-1].result.data[name] for name in ("name", "home_city")} if found else {}
