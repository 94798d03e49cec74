"""What TripMate's tools found, typed for the card, and as the lines that the model reads."""

from collections.abc import Sequence

from pydantic import BaseModel

from deskmate_domains.contract import File, Run, ToolResult
from deskmate_domains.tripmate import trip_wording, wording
from deskmate_tools.language import N_, _
from deskmate_tools.travel.itinerary import Lodging
from deskmate_tools.travel.marks import Mark, verdict
from deskmate_tools.travel.options import Kind, Option
from deskmate_tools.travel.trips import Trip

_BUDGET = {
    "within": N_("within your budget"),
    "over": N_("over your budget"),
    "unknown": N_("not compared with your budget, as I have no exchange rate"),
}
_MERITS = {
    "cheapest": N_("cheapest"),
    "fastest": N_("fastest"),
    "fewest stops": N_("fewest stops"),
    "negotiated": N_("company fare"),
}


class Weather(BaseModel):
    place: str
    when: str
    days: list[str]
    summary: str
    remarks: list[str]
    credit: str


class Listing(BaseModel):
    """Numbered options of one kind."""

    heading: str
    options: list[Option]
    remarks: list[str]
    found: int = 0
    """How many there were to pick from."""
    link: str | None = None

    @property
    def small_print(self) -> list[str]:
        some = _("These are {n} of {all}.").format(n=len(self.options), all=self.found)
        return [*([some] if self.found > len(self.options) else []), *self.remarks]


class Report(BaseModel):
    weather: Weather | None = None
    trip: Trip | None = None
    remarks: list[str] = []
    listings: list[Listing] = []
    recalled: bool = False
    """The options are those of an earlier reply."""
    trip_lists: dict[str, list[Trip]] = {}
    """By heading."""
    files: list[File] = []
    for_asker_only: bool = False
    """The lists of trips were asked for where others can read."""

    def result(self, *, private: bool) -> ToolResult:
        lines = []
        if weather := self.weather:
            lines += [_("Weather in {place}, {when}").format(**dict(weather)), *weather.days, *weather.remarks]
        lines += [*(trip_wording.lines(self.trip) if self.trip else []), *self.remarks]
        for listing in self.listings:
            options = (f"{o.number}. {'; '.join(option_lines(o, private=private))}" for o in listing.options)
            lines += [listing.heading, *options, " ".join(listing.small_print)]
        for heading, trips in {} if self.for_asker_only else self.trip_lists.items():
            lines += [heading, *map(trip_wording.brief, trips)]
        return ToolResult(
            text="\n".join(filter(None, lines)),
            private=private and (bool(self.trip_lists) or any(o.budget for one in self.listings for o in one.options)),
            data={"report": self.model_dump(mode="json")},
        )


def reports(run: Run) -> list[Report]:
    found = (call.result.data.get("report") for call in run.calls if call.outcome == "ok")
    return [Report.model_validate(data) for data in found if data]


def options_of(found: list[Report], kind: Kind) -> list[Option]:
    return [o for report in found for listing in report.listings for o in listing.options if o.kind == kind]


def option_lines(option: Option, *, private: bool, said: Sequence[Mark] = ()) -> list[str]:
    """The first is its headline. The marks that were `said` of the whole list are left out."""
    item = option.item
    if isinstance(item, Lodging):
        lines = [item.stay.hotel.name, f"{option.price}: {wording.nights(item.stay)}", item.stay.hotel.notes or ""]
    else:
        fare, merits = item.home or item.fare, ", ".join(_(_MERITS[merit]) for merit in option.merits)
        headline = " · ".join(filter(None, [wording.ticket(option.price, fare), merits]))
        lines = [headline, wording.carrier(fare), wording.timetable(fare)]
    return list(filter(None, [*lines, *judgements(option, private=private, said=said)]))


def judgements(option: Option, *, private: bool, said: Sequence[Mark] = ()) -> list[str]:
    """The company's rules, and apart from them the traveller's own budget."""
    own = _("Personal: {verdict}").format(verdict=budget(option)) if private and option.budget else ""
    marks = [mark for mark in option.marks if mark not in said and not (said and mark.within)]
    return list(filter(None, [verdict(marks), own]))


def shared_marks(options: Sequence[Option]) -> list[Mark]:
    """Those to say once: all of them if every option has the same, and else what counts against every one."""
    common = [mark for mark in options[0].marks if all(mark in option.marks for option in options)]
    if len(options) < 2:
        return []
    return common if all(option.marks == common for option in options) else [m for m in common if not m.within]


def budget(option: Option) -> str:
    return _(_BUDGET[option.budget]) if option.budget else ""
