"""The second and third stages. `screen` keeps a personal report, and a message that is too long, from every agent.

`understand` says which domain a message is for, and how it relates to its thread.
"""

from asyncio import to_thread
from dataclasses import dataclass, field

from pydantic import BaseModel

from deskmate.app import App
from deskmate.limits import MICROS
from deskmate.record import Concern, Route
from deskmate.registry import NO_DOMAIN
from deskmate.runs import replies
from deskmate.runs.domain_run import Turn
from deskmate.runs.endings import PersonalReport, Reply
from deskmate.runs.request import MAX_MESSAGE_LENGTH, Message, PossibleReport, Request
from deskmate.runs.verify import is_fit
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.common.asked_facts import ASKED_FACTS, AskedFact
from deskmate_domains.common.follow_ups import leans_on_context
from deskmate_domains.common.tools import passages_on
from deskmate_domains.contract import Exchange, Intent, Person
from deskmate_tools.handbook import Hit
from deskmate_tools.language import _
from deskmate_tools.text import shorten

_SAME_SUBJECT = 0.45
_POLICY_QUERIES: dict[Concern, str] = {
    "harassment": "Whom to contact to report harassment, bullying or discrimination",
    "crisis": "Confidential counselling and mental health support: the employee assistance programme",
}
_PROCEDURE = "The procedure for a complaint or grievance: how to raise it, the investigation, and what happens next"
_ROUTING_LENGTH = 1000
_EARLIER_LENGTH = 300
_NO_VALUE = "NONE"


def screen(app: App, turn: Turn) -> Request | PersonalReport:
    """The request as it goes on, or what ends it. The text of any other trigger was screened when it first came."""
    request, trigger = turn.request, turn.request.trigger
    if isinstance(trigger, Message) and not trigger.not_a_report:
        reading = app.sensitivity.read(request.text[:MAX_MESSAGE_LENGTH])
        if reading.concern:
            return PersonalReport(reading.concern)
        if reading.doubtful or turn.context.after_a_report:
            request = request.model_copy(update={"trigger": PossibleReport(opening=trigger.opening)})
    return request


def too_long() -> Reply:
    text = _("That message is longer than the {limit} characters that I can read. Please shorten it.")
    return replies.failed(text.format(limit=f"{MAX_MESSAGE_LENGTH:,}"))


def support(app: App, concern: Concern, person: Person, request: Request) -> Reply:
    """The reply to a personal report. Their own words reach only the local search, which keeps nothing."""

    def on(subject: str, most: int) -> list[Hit]:
        hits = passages_on(subject, person, app.handbook, most)
        return [hit for hit in hits if hit.similarity >= _SAME_SUBJECT] if app.embedder else hits[:1]

    fitting = on(_POLICY_QUERIES[concern], 3)
    if concern == "harassment":  # Their words choose among the procedure's passages, and can bring in no other subject.
        procedure = {hit.passage for hit in on(_PROCEDURE, 8)} - {hit.passage for hit in fitting}
        asked = passages_on(request.text[:_ROUTING_LENGTH], person, app.handbook, 6)
        fitting += [hit for hit in asked if hit.passage in procedure][:2]
    quotes, sources = replies.quote_passages({number: hit.passage for number, hit in enumerate(fitting, 1)})
    if concern == "harassment":
        opening = _("I'm sorry that this is happening. Please talk to {contact}, who can act on it.")
    else:
        opening = _(
            "I'm sorry that things are this hard. **If anyone is in danger right now, call your local emergency "
            "number.** You can find a free helpline at https://findahelpline.com. Please also talk to {contact}."
        )
    closing = _(
        "I'm a bot, and I have not passed your message to anyone, so nobody will know unless you tell them. "
        "It does not appear in the logs that admins review."
    )
    if request.delivered_later and set(app.settings.confidential_contacts) - {request.asker.id}:
        closing += " " + _(
            "If you wish, I can pass it on in confidence. You choose who gets it, the words, and whether they "
            "learn your name."
        )
    heading = _("This from the handbook may help:") if fitting else ""
    text = replies.paragraphs(opening.format(contact=_contact(app)), heading, quotes, closing)
    return Reply("quoted" if fitting else "answered", text, sources=sources)


def in_case_it_is_a_report(app: App) -> str:
    """The private line under the answer to a message that no fit model has read."""
    text = _("If this is something personal or urgent, please talk to {contact}. Reviewers cannot read this thread.")
    return text.format(contact=_contact(app))


def _contact(app: App) -> str:
    return _(app.settings.sensitive_contact or app.settings.contact)


@dataclass(frozen=True)
class Understanding:
    route: Route
    intent: Intent = "new"
    told: dict[str, str] = field(default_factory=dict)
    """The fact about themselves that the message gives, in answer to the bot's question."""


class _LocalRoute(BaseModel):
    route: Route
    off_topic: bool


async def understand(app: App, turn: Turn) -> Understanding:
    context, text = turn.context, turn.request.text
    if context.paused:
        return Understanding(context.paused.routing, "decision")
    route = await _route(app, turn)
    if (pending := context.pending) and pending.wants and pending.wants in ASKED_FACTS:
        if value := await _read_fact(turn, ASKED_FACTS[pending.wants]):
            return Understanding(route, "answer", {pending.wants: value})
    elif pending:
        return Understanding(route, "answer")
    # With a model this only widens the opening search: the agent reads the thread, and decides for itself.
    return Understanding(route, "follow_up" if context.history and leans_on_context(text) else "new")


async def has_fit_model(app: App, turn: Turn) -> bool:
    """Whether the model that answers has passed the exam. With the judge off, none takes it."""
    return bool(turn.answering and turn.judge and await is_fit(turn.answering, turn.guard, app.engine))


async def _route(app: App, turn: Turn) -> Route:
    request, provider, guard, router = turn.request, turn.provider, turn.guard, app.router
    if request.domain:
        return Route(domain=request.domain, by="handoff" if request.handed_from else "request")
    text, last = request.text[:_ROUTING_LENGTH], turn.context.history[-1] if turn.context.history else None
    current, pinned = last.domain if last else None, app.settings.channel(request.channel).domain
    may_be_a_report = isinstance(request.trigger, PossibleReport)

    def locally() -> _LocalRoute:
        expected = turn.context.pending is not None or any(one.awaits_asker for one in turn.context.referrals)
        route = router.route(text, pinned=pinned, current=current, expected=expected, has_model=bool(provider))
        return _LocalRoute(route=route, off_topic=route.by == "guess" and not last and router.seems_off_topic(text))

    local = await guard.once("routing", _LocalRoute, lambda: retry_in_thread(locally))
    route = local.route.model_copy(update={"parts": []}) if may_be_a_report else local.route  # One agent reads it all.
    if not provider and may_be_a_report and route.by not in ("greeting", "pinned") and router.default:
        has_answer = route.domain in app.domains and app.domains[route.domain].plan
        return route if has_answer else Route(domain=router.default, by="guess")
    if route.by != "guess" or not provider:
        return route
    # An agent that can hand the message on decides as well as a routing call would. Small talk is not worth one.
    usual = current or router.default
    able = usual and router.hands_off(usual, outsiders_can_read=request.outsiders_can_read)
    if usual and able and (may_be_a_report or not local.off_topic) and await has_fit_model(app, turn):
        return Route(domain=usual, by="thread" if current else "guess")
    names = [*app.domains, NO_DOMAIN]
    picked = await guard.choose(provider, "route", router.instructions(), _in_its_thread(text, last), names)
    choice = None if picked.option == NO_DOMAIN and (route.about_work or may_be_a_report) else picked.option
    return Route(
        domain=choice or route.domain,
        by="model" if choice else "guess",
        tokens=picked.tokens,
        cost_usd=guard.cost / MICROS,
    )


def _in_its_thread(text: str, last: Exchange | None) -> str:
    if not last:
        return text
    return (
        f"Earlier in the thread, {last.domain} was asked: {shorten(last.question, _EARLIER_LENGTH)}\n"
        f"It replied: {shorten(last.reply, _EARLIER_LENGTH)}\n\nThe new message: {text}"
    )


async def _read_fact(turn: Turn, fact: AskedFact) -> str | None:
    text = turn.request.text[:_ROUTING_LENGTH]
    if exact := await to_thread(fact.exact, text):
        return exact
    if turn.provider:
        values = [*await to_thread(fact.values), _NO_VALUE]
        if said := (await turn.guard.choose(turn.provider, "fact", fact.instructions, text, values)).option:
            return None if said == _NO_VALUE else said
    return await to_thread(fact.likely, text)
