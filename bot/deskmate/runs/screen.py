"""The second stage: keeps a personal report, and a message that is too long, from every agent."""

from deskmate.app import App
from deskmate.record import Concern
from deskmate.runs import replies
from deskmate.runs.domain_run import Turn
from deskmate.runs.endings import PersonalReport, Reply
from deskmate.runs.request import MAX_MESSAGE_LENGTH, Message, PossibleReport, Request
from deskmate_domains.common.tools import passages_on
from deskmate_domains.contract import Person
from deskmate_tools.language import _

_SAME_SUBJECT = 0.45
_POLICY_QUERIES: dict[Concern, str] = {
    "harassment": "Whom to contact to report harassment, bullying or discrimination",
    "crisis": "Confidential counselling and mental health support: the employee assistance programme",
}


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


def support(app: App, concern: Concern, person: Person) -> Reply:
    """The reply to a personal report. The handbook is searched by subject, so the person's own words go nowhere."""
    hits = passages_on(_POLICY_QUERIES[concern], person, app.handbook, 3)
    fitting = [hit for hit in hits if hit.similarity >= _SAME_SUBJECT] if app.embedder else hits[:1]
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
    heading = _("This from the handbook may help:") if fitting else ""
    text = replies.paragraphs(opening.format(contact=_contact(app)), heading, quotes, closing)
    return Reply("quoted" if fitting else "answered", text, sources=sources)


def in_case_it_is_a_report(app: App) -> str:
    """The private line under the answer to a message that no fit model has read."""
    text = _("If this is something personal or urgent, please talk to {contact}. Reviewers cannot read this thread.")
    return text.format(contact=_contact(app))


def _contact(app: App) -> str:
    return _(app.settings.sensitive_contact or app.settings.contact)
