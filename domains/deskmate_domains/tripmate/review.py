"""What a pitch must get right beyond its figures."""

import re

from deskmate_domains.contract import Run
from deskmate_tools.travel.travellers import Travellers


def problems(run: Run, reply: str) -> list[str]:
    """Where others can read, the asker's budget may appear only if it is already in the open."""
    profile = None if run.private else Travellers(run.resources.database).find(run.asker.id)
    if profile and profile.budget and str(profile.budget) in set(_amounts(reply)) - set(_amounts(_known(run))):
        return [f"{profile.budget} is in no tool result. Give prices exactly as the tools do."]
    return []


def _known(run: Run) -> str:
    results = [text for call in run.calls for text in (call.result.text, *(p.text for p in call.result.passages))]
    return "\n".join([run.goal, *(earlier.question for earlier in run.history), *results])


def _amounts(text: str) -> list[str]:
    return re.findall(r"(?:[£€]|\b[A-Z]{3} )\d+(?:,\d{3})*(?:\.\d\d)?", text)
