"""The trip's facts, written by code from tool data."""

from deskmate_domains.contract import Call, Findings, Run
from deskmate_domains.tripmate import party, policy
from deskmate_domains.tripmate.tools import FlightReport, WeatherReport, get_flights, get_weather
from deskmate_tools.text import link, literal

SUBJECTS = {get_weather.name: "Weather", get_flights.name: "Flights"}


def render(run: Run) -> Findings:
    sections = [_weather(call) for call in _done(run, get_weather.name)]
    sections += [_flights(call, run.private) for call in _done(run, get_flights.name)]
    clauses = policy.findings(run)
    return Findings("\n\n".join(dict.fromkeys(filter(None, [*sections, *gaps(run), clauses.text]))), clauses.passages)


def gaps(run: Run) -> list[str]:
    """Says what is missing, whether or not the model does. A failure that a later call made good is left out."""
    if party.is_refused(run):
        return [party.NOT_A_COORDINATOR]
    return [
        f"**{SUBJECTS[call.tool]}:** {literal(call.result.text)}"
        for position, call in enumerate(run.calls)
        if call.tool in SUBJECTS
        and call.outcome in ("error", "timeout")
        and not any(
            later.tool == call.tool and later.outcome == "ok" and _is_retry(call, later)
            for later in run.calls[position:]
        )
    ]


def budget_note(run: Run) -> str:
    reports = [FlightReport.model_validate(call.result.data) for call in _done(run, get_flights.name)]
    lines = [
        f"- {choice.fare.price}, {literal(choice.fare.origin)} to {literal(choice.fare.destination)}: {choice.verdict}"
        for report in reports
        for choice in report.choices
        if choice.verdict
    ]
    return "\n".join(lines)


def _is_retry(failed: Call, later: Call) -> bool:
    """Of the same place, or after a mistake in the call itself. Another city's result makes nothing good."""
    keys = ("place", "origin", "destination")
    same = all(str(failed.args.get(key, "")).split(",")[0] in str(later.args.get(key, "")) for key in keys)
    return same or failed.fault is not None


def _done(run: Run, tool: str) -> list[Call]:
    return [call for call in run.calls if call.tool == tool and call.outcome == "ok"]


def _weather(call: Call) -> str:
    report = WeatherReport.model_validate(call.result.data)
    rows = "\n".join(f"| {' | '.join(map(literal, row))} |" for row in report.rows)
    table = f"| Day | Sky | Temperature | Rain |\n|---|---|---|---|\n{rows}"
    return f"**{literal(report.heading)}**\n\n{table}\n\n{f'{report.remark} {report.credit}'.strip()}"


def _flights(call: Call, private: bool) -> str:
    report = FlightReport.model_validate(call.result.data)
    fares = "\n".join(
        f"- {literal(choice.line(with_verdict=private))} {link('Details', choice.fare.link)}".rstrip()
        for choice in report.choices
    )
    closing = f"{report.source} Nothing is booked. {link('See these flights', report.link)}".rstrip()
    return f"**{literal(report.heading)}**\n\n{fares}\n\n{closing}"
