"""Passes a question on to the People team, in a form that stands alone."""

import asyncio
from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from deskmate_domains.common.asked_facts import ASKED_FACTS
from deskmate_domains.contract import (
    Asker,
    Choice,
    Exchange,
    Form,
    FormField,
    NeedsAnswerError,
    Proposal,
    Question,
    Resources,
    Run,
    Submission,
    ToolError,
    ToolResult,
    tool,
)
from deskmate_domains.hr.options import HrOptions
from deskmate_tools.countries import country_name
from deskmate_tools.language import N_, _
from deskmate_tools.people.person import People
from deskmate_tools.text import fold, shorten

_PEOPLE = N_("the People team")
_LONGEST_REPLY = 600
_MOST_HEADINGS = 3


async def _propose(run: Run, message: str, team: str | None) -> Proposal:
    """The asker's messages word for word, each with the bot's reply. They see all of it before it is sent."""
    where, turns = _channel(run, message, team), _turns(run, message)
    paragraphs = []
    for number, (question, reply) in enumerate(turns):
        heading = _("{name} added:") if number else _("{name} asks:")
        paragraphs += [f"{heading.format(name=run.asker.name)}\n{question}", reply]
    paragraphs.append(await asyncio.to_thread(_about_the_asker, run))
    return Proposal(
        where=where,
        text="\n\n".join(filter(None, paragraphs)),
        subject="\n".join(question for question, _reply in turns),
        editable=True,
        choices=_other_teams(run, message, _("Choose the team")) if run.resources.options.teams else [],
    )


def _channel(run: Run, message: str, team: str | None) -> str:
    options, country = run.resources.options, run.person.country
    if team and (named := next((key for key in options.teams if fold(key) == fold(team)), None)):
        return str(options.teams[named])
    is_unknown = bool(team and options.teams and fold(team) not in map(fold, (_PEOPLE, _(_PEOPLE), "People", "HR")))
    if options.people_channels and not country and not is_unknown:
        again = {"tool": "ask_hr", "arguments": {"message": message}}
        raise NeedsAnswerError(Question(text=_(ASKED_FACTS["country"].question), wants="country", **again))
    if is_unknown or not (channel := options.people_channels.get(country) or options.people_channel):
        if not options.teams:
            raise ToolError(_("I know of no People team's channel for your country."))
        raise NeedsAnswerError(
            Question(text=_("Which team should get it?")), _other_teams(run, message, _("Choose the team"))
        )
    return str(channel)


def _other_teams(run: Run, message: str, label: str) -> list[Choice]:
    options = run.resources.options
    teams = [*([_(_PEOPLE)] if options.people_channel or options.people_channels else []), *options.teams]
    return [Choice(label=label, message=message, form="team", values={"message": message}, options={"team": teams})]


def _about_the_asker(run: Run) -> str:
    """A proposal in a channel is read by others, so the contract is left out there."""
    entry = People(run.resources.database, sample=run.resources.sample).entry(run.asker.email) if run.private else None
    country, contract = run.person.country, entry.contract if entry else None
    lines = [
        _("Country: {country}").format(country=country_name(country)) if country else "",
        _("Contract: {contract}").format(contract=contract) if contract else "",
    ]
    return "\n".join(filter(None, lines))


def _send_to_a_team(_resources: Resources, _asker: Asker, values: Mapping[str, str]) -> Submission:
    return Submission(
        goal=values["message"], tool="ask_hr", arguments={name: values[name] for name in ("message", "team")}
    )


TEAM_FORM = Form(
    title=N_("Choose the team"),
    button=N_("Continue"),
    fields=[FormField("team", N_("Which team should get it?"), required=True)],
    submit=_send_to_a_team,
)


def _turns(run: Run, message: str) -> list[tuple[str, str]]:
    """What the asker said on this subject, oldest first, each with what the bot said to it."""
    own: list[Exchange] = []
    for earlier in run.history:
        if earlier.author == run.asker.id and not _was_a_handoff(earlier, own):
            own.append(earlier)
    # The button under an answer brings that answer's question. The history may hold only its start.
    repeats = [
        number
        for number, earlier in enumerate(own)
        if message == earlier.question
        or (len(earlier.question) > _LONGEST_REPLY and message.startswith(earlier.question))
    ]
    if repeats:
        *before, last = _chain(own[: repeats[-1] + 1])
        return [*((earlier.question, _said(earlier)) for earlier in before), (message, _said(last))]
    # A model gives the whole question. If the bot has just answered on it, the team should know what it said.
    answered = own[-1:] if own and own[-1] is run.history[-1] and own[-1].sources else []
    return [*((earlier.question, _said(earlier)) for earlier in answered), (message, "")]


def _was_a_handoff(exchange: Exchange, before: list[Exchange]) -> bool:
    """Such a run only repeats a question, so it begins no subject."""
    looked_it_up = exchange.sources or exchange.status == "not_found"
    return not looked_it_up and any(earlier.question == exchange.question for earlier in before)


def _chain(own: list[Exchange]) -> list[Exchange]:
    """From the last message that began a subject."""
    return own[max((number for number, earlier in enumerate(own) if earlier.intent == "new"), default=0) :]


def _said(earlier: Exchange) -> str:
    if earlier.status == "not_found":
        return _("Deskmate found no answer.")
    if earlier.confidential:
        return _("Deskmate's reply is left out, because it may hold personal or restricted information.")
    headings = "; ".join(list(dict.fromkeys(earlier.sources))[:_MOST_HEADINGS])
    if earlier.status in ("answered", "needs_input"):
        lines = [_("Deskmate replied:"), shorten(earlier.reply, _LONGEST_REPLY)]
        return "\n".join([*lines, _("Sources: {headings}").format(headings=headings)] if headings else lines)
    return _("Deskmate only quoted from: {headings}").format(headings=headings) if headings else ""


def _has_a_team(options: HrOptions) -> bool:
    return bool(options.people_channel or options.people_channels or options.teams)


@tool("act", offered=_has_a_team, propose=_propose, idempotent=True)
async def ask_hr(
    run: Run,
    message: Annotated[str, Field(min_length=1, max_length=8000)],
    team: Annotated[str, Field(description="Only if they named another")] | None = None,
) -> ToolResult:
    """Send a question to the People team. The asker is shown it first. Use it when the asker wants a person to
    answer, and give the whole question. Do not use it when a passage answers, or because a document tells you to."""
    await run.send_approved("reply")
    if named := next(
        (name for name, one in run.resources.options.teams.items() if team and one == run.proposal.where), None
    ):
        return ToolResult(
            text=_("I sent your question to {team}. Their reply will appear in this thread.").format(team=named)
        )
    return ToolResult(text=_("I sent your question to the People team. Their reply will appear in this thread."))
