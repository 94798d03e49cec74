"""A trip as an iCalendar file."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from icalendar import Calendar, Event

from deskmate_tools import gazetteer
from deskmate_tools.language import N_, _
from deskmate_tools.travel.fares import Fare
from deskmate_tools.travel.itinerary import Itinerary, Journey
from deskmate_tools.travel.places import Place

_MODES = {
    "flight": N_("Flight {start} to {end}"),
    "train": N_("Train {start} to {end}"),
    "ferry": N_("Ferry {start} to {end}"),
}


def calendar_file(plan: Itinerary, uid: str, revision: int, now: datetime) -> str:
    """`uid` stays with the trip, so a calendar replaces an earlier revision's events."""
    events = [event for journey in plan.journeys for event in _journey(journey)]
    for one in plan.lodgings:
        stay = one.stay
        first = next((night for night in plan.nights if stay.check_in <= night < stay.check_out), stay.check_in)
        events.append(_event(stay.hotel.name, first, stay.check_out, one.place.local_label, stay.hotel.link))
    if not plan.journeys and plan.start and plan.end:
        place = plan.destinations[0]
        events.append(_event(place.local_name, plan.start, plan.end + timedelta(1), place.local_label, None))
    calendar = Calendar(prodid="-//Deskmate//TripMate//EN", version="2.0")
    for number, event in enumerate(events, 1):
        event.add("uid", f"{uid}-{number}@deskmate")
        event.add("sequence", revision)
        event.add("dtstamp", now)
        calendar.add_component(event)
    return str(calendar.to_ical().decode())


def _journey(journey: Journey) -> list[Event]:
    query, link = journey.query, journey.link
    events = [_leg(journey.fare, query.origin, query.destination, query.depart, link)]
    if query.back and journey.home:
        events.append(_leg(journey.home, query.destination, query.origin, query.back, link))
    elif query.back and journey.fare.round_trip:
        title = _title(journey.fare, query.destination, query.origin)
        events.append(_event(title, query.back, query.back + timedelta(1), query.destination.local_label, link))
    return events


def _title(fare: Fare, start: Place, end: Place) -> str:
    return _(_MODES[fare.mode]).format(start=start.local_name, end=end.local_name)


def _leg(fare: Fare, start: Place, end: Place, day: date, link: str | None) -> Event:
    title = ", ".join(filter(None, [_title(fare, start, end), fare.airline, *fare.numbers]))
    if not fare.departs:
        return _event(title, day, day + timedelta(1), fare.origin, link)
    departs = _moment(day, fare.departs, fare.origin, start)
    arrives = departs + timedelta(minutes=fare.minutes or 0)
    if fare.arrives:
        arrives = _moment(day + timedelta(fare.days_later), fare.arrives, fare.destination, end)
    return _event(title, departs, max(arrives, departs), fare.origin, link)


def _moment(day: date, clock: str, code: str, place: Place) -> datetime:
    """A town's airport may lie in another time zone."""
    zone = ZoneInfo((gazetteer.airport(code) or place).timezone)
    return datetime.combine(day, time.fromisoformat(clock), zone).astimezone(UTC)


def _event(title: str, start: date, end: date, location: str, link: str | None) -> Event:
    event = Event()
    event.add("summary", title)
    event.add("dtstart", start)
    if end > start:
        event.add("dtend", end)
    event.add("location", location)
    event.add("description", " ".join(filter(None, [_("Deskmate books nothing."), link])))
    return event
