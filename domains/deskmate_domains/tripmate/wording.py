"""One wording for each travel fact, so that the model and the card say the same."""

from datetime import UTC

from deskmate_tools.text import count
from deskmate_tools.travel.dates import TripDates, spell
from deskmate_tools.travel.fares import Fare, Quote
from deskmate_tools.travel.travellers import Units
from deskmate_tools.travel.weather import DayWeather

_MM_IN_AN_INCH = 25.4


def when(dates: TripDates) -> str:
    span = (
        f"{spell(dates.start)} to {spell(dates.end)}" if dates.end and dates.end != dates.start else spell(dates.start)
    )
    return f"{span} (dates assumed)" if dates.assumed else span


def weather_cells(weather: DayWeather, units: Units) -> list[str]:
    metric = units == "metric"
    low, high = (
        f"{round(celsius)}°C" if metric else f"{round(celsius * 1.8 + 32)}°F"
        for celsius in (weather.low_celsius, weather.high_celsius)
    )
    rain = "unknown"
    if weather.rain_mm is not None:
        rain = f"{weather.rain_mm:g} mm" if metric else f"{weather.rain_mm / _MM_IN_AN_INCH:.2f} inches"
    return [spell(weather.day), f"typical: {weather.sky}" if weather.typical else weather.sky, f"{low} to {high}", rain]


def fare(option: Fare) -> str:
    parts = [f"{option.price} {'return' if option.round_trip else 'one way'} for one adult"]
    parts += filter(None, [f"{option.origin} to {option.destination}", option.airline, option.cabin])
    if option.departs:
        parts.append(f"out {option.departs}" + ("" if option.arrives else " local time"))
    if option.arrives:
        later = {0: "", 1: " the next day", -1: " the day before"}.get(
            option.days_later, f" {option.days_later} days later"
        )
        parts.append(f"arriving {option.arrives}{later}, local time")
    if option.stops is not None:
        parts.append(count(option.stops, "stop") if option.stops else "nonstop")
    if option.minutes:
        parts.append(f"{option.minutes // 60} h {option.minutes % 60} min")
    return ", ".join(parts)


def source(quote: Quote) -> str:
    at = quote.quoted_at and quote.quoted_at.astimezone(UTC)
    parts = [
        quote.source,
        f"as of {spell(at.date())}, {at:%H:%M} UTC" if at else "",
        "" if quote.live else "not live prices",
    ]
    return f"Source: {', '.join(filter(None, parts))}."
