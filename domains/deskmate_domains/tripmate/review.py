"""What a pitch must get right beyond its figures."""

import re

from deskmate_domains.contract import Run
from deskmate_domains.tripmate import policy
from deskmate_domains.tripmate.reading import well_known_places
from deskmate_tools.text import fold
from deskmate_tools.travel import places

_BOOKING = re.compile(
    r"\b(I(?:['’]ve| have|['’]ll| will| can| just)? (?:\w+ )?(?<!not )(?<!never )(book|reserv)(e|ed)?|"
    r"(?<!nothing )(is|are|been|you['’]re) (now |all )?(booked|reserved))\b",
    re.IGNORECASE,
)
_BUDGET_VERDICT = re.compile(r"\b(within|over|under|fits|exceeds) (your|the|their) budget\b", re.IGNORECASE)


def problems(run: Run, reply: str) -> list[str]:
    results = fold(
        "\n".join([*(c.result.text for c in run.calls), *(p.text for c in run.calls for p in c.result.passages)])
    )
    asked = fold("\n".join([run.goal, *(earlier.question for earlier in run.history)]))
    found = [
        f"{name} is in no tool result. Name only the places that the tools were asked about."
        for name in well_known_places(reply)
        if fold(name) not in results + asked and not any(fold(label) in results for label in places.labels(name))
    ]
    if _BOOKING.search(reply):
        found.append("The reply implies a booking. You cannot book anything.")
    if _BUDGET_VERDICT.search(reply) and "your budget" not in results and not re.search(r"\d", asked):
        found.append("No tool result compares a fare with a budget, so leave the budget out.")
    if policy.is_due(run):
        found.append("This is a work trip: search the handbook for the travel policy before you reply.")
    return found
