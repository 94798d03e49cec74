"""The trip's facts, written by code from tool data."""

from deskmate_domains.contract import Call, Run
from deskmate_domains.tripmate import wording
from deskmate_domains.tripmate.tools import FlightReport, WeatherReport, get_flights, get_weather
from deskmate_tools.text import literal

SUBJECTS = {get_weather.name: "Weather", get_flights.name: "Flights"}


def render(run: Run) -> str:
    done = [call for call in run.calls if call.outcome == "ok"]
    sections = [_weather(call) for call in done if call.tool == get_weather.name]
    sections += [_flights(call) for call in done if call.tool == get_flights.name]
    return "\n\n".join(dict.fromkeys(sections + gaps(run)))


def gaps(run: Run) -> list[str]:
    """Says what is missing, whether or not the model does."""
    last = {call.tool: call for call in run.calls if call.tool in SUBJECTS and call.outcome != "repeat"}
    return [
        f"**{SUBJECTS[call.tool]}:** {literal(call.result.text)}"
        for call in last.values()
        if call.outcome in ("error", "timeout")
    ]


def _weather(call: Call) -> str:
    report = WeatherReport.model_validate(call.result.data)
    rows = "\n".join(f"| {' | '.join(map(literal, wording.weather_cells(day)))} |" for day in report.days)
    table = f"| Day | Sky | Temperature | Rain |\n|---|---|---|---|\n{rows}"
    return f"**{literal(report.heading)}**\n\n{table}\n\n{f'{report.remark} {report.credit}'.strip()}"


def _flights(call: Call) -> str:
    report = FlightReport.model_validate(call.result.data)
    fares = "\n".join(f"- {literal(wording.fare(fare))}" for fare in report.quote.fares)
    return f"**{literal(report.heading)}**\n\n{fares}\n\nSource: {report.quote.source}. Nothing is booked."
