"""One wording for each travel fact, so that the model and the card say the same."""

from datetime import date

from deskmate_tools.text import count
from deskmate_tools.travel.fares import Fare
from deskmate_tools.travel.weather import DayWeather


def day(value: date) -> str:
    return f"{value:%a} {value.day} {value:%b %Y}"


def dates(start: date, end: date | None) -> str:
    return day(start) if end in (None, start) else f"{day(start)} to {day(end or start)}"


def weather_cells(weather: DayWeather) -> list[str]:
    temperatures = f"{round(weather.low_celsius)}°C to {round(weather.high_celsius)}°C"
    rain = "unknown" if weather.rain_mm is None else f"{weather.rain_mm:g} mm"
    return [day(weather.day), weather.sky, temperatures, rain]


def fare(option: Fare) -> str:
    parts = [f"{option.price} {'return' if option.round_trip else 'one way'} for one adult"]
    parts.append(f"{option.origin} to {option.destination}")
    if option.airline:
        parts.append(option.airline)
    if option.departs and option.arrives:
        later = f" ({option.days_later:+} day)" if option.days_later else ""
        parts.append(f"out {option.departs}, arriving {option.arrives}{later} local time")
    if option.stops is not None:
        parts.append(count(option.stops, "stop") if option.stops else "nonstop")
    if option.minutes:
        parts.append(f"{option.minutes // 60} h {option.minutes % 60} min")
    return ", ".join(parts)
