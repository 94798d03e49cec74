"""One wording for each travel fact, in plain text, so that the model, the card and the approver read the same."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, date

from babel.dates import format_date, format_skeleton

from deskmate_tools.language import N_, _, current_language, ngettext
from deskmate_tools.travel.dates import TripDates, spell
from deskmate_tools.travel.fares import Fare, Quote
from deskmate_tools.travel.hotels import Stay
from deskmate_tools.travel.money import Price
from deskmate_tools.travel.nasa_power import MonthWeather
from deskmate_tools.travel.places import Place
from deskmate_tools.travel.travellers import Units
from deskmate_tools.travel.weather import DayWeather
from deskmate_tools.travel.wishes import CABIN_NAMES, Wishes

_MM_IN_AN_INCH = 25.4
_WET_DAY_MM = 1
_MODES = {"flight": N_("flight"), "train": N_("train"), "ferry": N_("ferry")}


def day(when: date) -> str:
    return spell(when)


def short_day(when: date) -> str:
    language = current_language()
    return f"{when:%a} {when.day} {when:%b}" if language == "en" else format_skeleton("MMMEd", when, locale=language)


def span(start: date, end: date | None) -> str:
    return _("{start} to {end}").format(start=day(start), end=day(end)) if end and end != start else day(start)


def when(dates: TripDates) -> str:
    text = span(dates.start, dates.end)
    return _("{dates} (dates assumed)").format(dates=text) if dates.assumed else text


def understood(*found: Place) -> list[str]:
    """Owns up to each corrected slip."""
    return [
        _("I read “{typed}” as {place}.").format(typed=p.misspelt_as, place=p.local_label)
        for p in found
        if p.misspelt_as
    ]


def weather_line(weather: DayWeather, units: Units) -> str:
    sky = _("typical: {sky}").format(sky=_(weather.sky)) if weather.typical else _(weather.sky)
    parts = [sky, _temperatures(weather.low_celsius, weather.high_celsius, units)]
    if weather.rain_mm:
        parts.append(_rain(weather.rain_mm, units))
    return ", ".join(parts)


def weather_summary(days: Sequence[DayWeather], units: Units) -> str:
    lowest, highest = min(one.low_celsius for one in days), max(one.high_celsius for one in days)
    parts = [_temperatures(lowest, highest, units), _(Counter(one.sky for one in days).most_common(1)[0][0])]
    if wet := sum((one.rain_mm or 0) >= _WET_DAY_MM for one in days):
        parts.append(ngettext("{n} wet day", "{n} wet days", wet).format(n=wet))
    text = ", ".join(parts)
    return _("typical: {sky}").format(sky=text) if any(one.typical for one in days) else text


def typical_month(first: date, month: MonthWeather, units: Units) -> str:
    name = format_date(first, "LLLL", locale=current_language())
    text = _("Typical for {month}: {temperature} on average over day and night")
    text = text.format(month=name, temperature=_temperature(month.mean_celsius, units))
    if month.rain_mm is None:
        return text
    return _("{weather}, and {rain} of rain in the month").format(weather=text, rain=_rain(month.rain_mm, units))


def _rain(mm: float, units: Units) -> str:
    return f"{mm:g} mm" if units == "metric" else f"{mm / _MM_IN_AN_INCH:.2f} inches"


def _temperature(celsius: float, units: Units) -> str:
    return f"{round(celsius)}°C" if units == "metric" else f"{round(celsius * 1.8 + 32)}°F"


def _temperatures(low: float, high: float, units: Units) -> str:
    return _("{start} to {end}").format(start=_temperature(low, units), end=_temperature(high, units))


def ticket(price: Price, fare: Fare) -> str:
    return (_("{price} return") if fare.round_trip else _("{price} one way")).format(price=price)


def carrier(fare: Fare) -> str:
    mode = "" if fare.mode == "flight" else _(_MODES[fare.mode]).capitalize()
    return ", ".join(filter(None, [mode, fare.airline, " + ".join(fare.numbers), fare.cabin]))


def timetable(fare: Fare) -> str:
    arrives = fare.arrives
    if arrives and fare.days_later:
        later = {1: _("{time} the next day"), -1: _("{time} the day before")}.get(fare.days_later)
        arrives = (later or _("{time}, {n} days later")).format(time=arrives, n=fare.days_later)
    start, end = (" ".join(filter(None, pair)) for pair in ((fare.origin, fare.departs), (fare.destination, arrives)))
    return ", ".join(filter(None, [f"{start} → {end}", stops_and_duration(fare)]))


def stops_and_duration(fare: Fare) -> str:
    parts = []
    if fare.stops is not None:
        stops = ngettext("{n} stop", "{n} stops", fare.stops).format(n=fare.stops) if fare.stops else _("nonstop")
        parts.append(stops + (f" ({', '.join(fare.via)})" if fare.via else ""))
    if fare.minutes:
        parts.append(f"{fare.minutes // 60} h" + (f" {fare.minutes % 60} min" if fare.minutes % 60 else ""))
    return ", ".join(parts)


def nights(stay: Stay) -> str:
    number, rates = len(stay.nights), sorted(set(stay.nights), key=lambda night: night.amount)
    rate = str(rates[0]) if len(rates) == 1 else _("{start} to {end}").format(start=rates[0], end=rates[-1])
    return ngettext("{n} night at {rate}", "{n} nights at {rate}", number).format(n=number, rate=rate)


def wishes(asked: Wishes, names: Iterable[str] = tuple(Wishes.model_fields)) -> list[str]:
    """Those of the named wishes that were made."""
    most = asked.max_stops or 0
    stops = ngettext("at most {n} stop", "at most {n} stops", most).format(n=most) if most else _("nonstop")
    words = {
        "mode": asked.mode and _(_MODES[asked.mode]),
        "cabin": asked.cabin and _(CABIN_NAMES[asked.cabin]),
        "airline": asked.airline,
        "max_stops": asked.max_stops is not None and stops,
        "depart_after": asked.depart_after and _("leaving after {time}").format(time=f"{asked.depart_after:%H:%M}"),
        "depart_before": asked.depart_before and _("leaving before {time}").format(time=f"{asked.depart_before:%H:%M}"),
        "arrive_before": asked.arrive_before
        and _("arriving before {time}").format(time=f"{asked.arrive_before:%H:%M}"),
    }
    return [str(words[name]) for name in names if words[name]]


def source(quote: Quote) -> str:
    at = quote.quoted_at and quote.quoted_at.astimezone(UTC)
    parts = [
        _(quote.source),
        _("as of {day}, {time} UTC").format(day=day(at.date()), time=f"{at:%H:%M}") if at else "",
        "" if quote.live else _("not live prices"),
    ]
    return _("Source: {source}.").format(source=", ".join(filter(None, parts)))


def exchange_note(prices: Iterable[Price], currency: str | None) -> list[str]:
    listed = list(prices)
    notes = [_("Converted at Frankfurter's rate of {day}.").format(day=p.rate_of) for p in listed if p.rate_of][:1]
    if currency and any(price.shown.currency != currency for price in listed):
        notes.append(_("I have no exchange rate into {currency}.").format(currency=currency))
    return notes
