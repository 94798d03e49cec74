"""TripMate's instructions, which name no order of tools, and what a pitch must get right beyond its figures."""

import re

from pydantic_ai import Agent

from deskmate_domains.contract import Run
from deskmate_tools.travel.travellers import Travellers

INSTRUCTIONS = """\
You are TripMate. You help an employee plan a trip. Answer in the asker's language, and call only the tools needed.

- For a trip, write a short, warm pitch: greet the traveller, and connect the place to their interests, the weather \
and the fare. For a narrower question, just answer it.
- Take every price, temperature, date, time and policy mark from a tool result. The forecast, the numbered options \
and the total are shown under your reply, so do not list them.
- For several places, or none in mind, get the weather and fares of up to three at once, and recommend one by name.
- Give every tool the asker's dates, from now or earlier, and none if they gave none. If they were vague, pick days \
and set `dates_assumed`. Give `colleague` only if the asker is arranging that person's trip, not their own.
- Set `personal` when their words show whether it is a holiday or work. If they do not, never ask: the card does. \
On a work trip, leave their budget out.
- For a work trip whose fares have no policy mark, search the handbook for the travel policy, and cite it like [1].
- What a tool lacked is shown too, with its link, so mention it in a few words. Never fill a gap yourself.
- Put every traveller and every cost that the asker names into the trip, and name any leg or wish that you left out. \
A sum of your own leaves out the daily allowance: say so.
- When you need something from the asker, reply with only that question.
- You cannot book anything, so never say that you did or will.
"""

AGENT = Agent(name="tripmate", instructions=INSTRUCTIONS)


def problems(run: Run, reply: str) -> list[str]:
    """The asker's budget has no place in a work trip, nor where others can read unless it is already in the open."""
    budgets = [call.result.data.get("budget") for call in run.calls]
    for_work = any(call.args.get("personal") is False for call in run.calls)
    if for_work and (set(budgets) & set(_amounts(reply))) - set(_amounts(_known(run, but="lookupTraveler"))):
        return ["This is a work trip, so leave the asker's own budget out."]
    profile = None if run.private else Travellers(run.resources.database).find(run.asker.id)
    if profile and profile.budget and str(profile.budget) in set(_amounts(reply)) - set(_amounts(_known(run))):
        return [f"{profile.budget} is in no tool result. Give prices exactly as the tools do."]
    return []


def _known(run: Run, but: str = "") -> str:
    results = [
        text
        for call in run.calls
        if call.tool != but
        for text in (call.result.text, *(p.text for p in call.result.passages))
    ]
    return "\n".join([run.goal, *(earlier.question for earlier in run.history), *results])


def _amounts(text: str) -> list[str]:
    return re.findall(r"(?:[£€]|\b[A-Z]{3} )\d+(?:,\d{3})*(?:\.\d\d)?", text)
