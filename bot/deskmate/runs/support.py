"""The reply to a personal report of harassment or a crisis. No model sees the report, and no run keeps it."""

from deskmate.app import App
from deskmate.routing.sensitive import Concern
from deskmate.runs.endings import Ending, quote_passages
from deskmate_domains.contract import Asker
from deskmate_tools.handbook import Reader

WITHHELD = "(A personal report. Its text is not kept.)"
_SAME_SUBJECT = 0.45
_POLICY_QUERIES: dict[Concern, str] = {
    "harassment": "Whom to contact to report harassment, bullying or discrimination",
    "crisis": "Confidential counselling and mental health support: the employee assistance programme",
}
_OPENINGS: dict[Concern, str] = {
    "harassment": "I'm sorry that this is happening. Please talk to {contact}, who can act on it.",
    "crisis": (
        "I'm sorry that things are this hard. **If anyone is in danger right now, call your local emergency "
        "number.** You can find a free helpline at https://findahelpline.com. Please also talk to {contact}."
    ),
}
_CLOSING = (
    "I'm a bot, and I have not passed your message to anyone, so nobody will know unless you tell them. "
    "It does not appear in the logs that admins review. For any other question, start a new thread."
)


def support(app: App, concern: Concern, asker: Asker) -> Ending:
    # Searched by subject, so that the person's own words go nowhere.
    hits = app.handbook.index().search(_POLICY_QUERIES[concern], 3, Reader(country=app.country_of(asker.id)))
    policy = [hit.passage for hit in hits if hit.similarity >= _SAME_SUBJECT or (not app.embedder and hit is hits[0])]
    quotes, sources = quote_passages(dict(enumerate(policy, 1)))
    contact = app.settings.sensitive_contact or app.settings.contact
    parts = [
        _OPENINGS[concern].format(contact=contact),
        *(["This from the handbook may help:", quotes] if policy else []),
    ]
    return Ending("quoted" if policy else "answered", "\n\n".join([*parts, _CLOSING]), sources=sources)
