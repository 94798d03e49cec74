"""Asks a question as a made-up person. Such a run sends nothing, runs no act and stays out of the statistics."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel

from deskmate.app import App
from deskmate.ids import new_id
from deskmate.limits import Limits
from deskmate.record import EVAL, Provenance, RunRecord
from deskmate.runs.request import Given, Request
from deskmate.runs.turn import take_turn
from deskmate_domains.contract import Asker, Exchange, Person
from deskmate_tools.countries import country_code

ASKER = "asker"
"""The author of those earlier turns that are the made-up person's own."""


def _known_country(name: str) -> str:
    if not (code := country_code(name)):
        raise ValueError("no country is known by that name")
    return code


class Circumstances(BaseModel):
    """Who asks, and what was said before."""

    country: Annotated[str, AfterValidator(_known_country)] | None = None
    groups: Annotated[list[str], AfterValidator(sorted)] = []
    history: list[Exchange] = []
    domain: str | None = None
    """Set when the message is not routed, as in a pinned channel."""


def made_up_id() -> str:
    return f"{EVAL}-{new_id()}"


async def try_question(
    app: App,
    question: str,
    context: Circumstances,
    *,
    asker_id: str,
    thread: str,
    provenance: Provenance,
    limits: Limits | None = None,
    run_id: str | None = None,
) -> RunRecord:
    """The run is stored, and charged to the month and to the made-up person's day."""
    history = [
        turn.model_copy(update={"author": asker_id if turn.author in (ASKER, "") else "colleague"})
        for turn in context.history
    ]
    request = Request(
        run_id=run_id or new_id(),
        text=question,
        thread=thread,
        channel=EVAL,
        asker=Asker(id=asker_id, name="A made-up person", timezone=app.settings.timezone.key, groups=context.groups),
        private=True,
        may_act=False,
        domain=context.domain if context.domain in app.domains else None,
        provenance=provenance,
        limits=limits or Limits(),
        given=Given(person=Person(country=context.country), history=history),
    )
    return await take_turn(app, request)
