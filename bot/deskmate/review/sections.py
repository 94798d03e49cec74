"""The settings that an admin can change in the browser, by page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from deskmate.app import App
from deskmate.review.wording import subject_name
from deskmate_domains.contract import Domain, Setting

_LANGUAGES = {"": "Each person's own, in Slack", "en": "English", "de": "German", "es": "Spanish", "fr": "French"}
_STEP_LOG = {"attached": "Attached to each answer", "on_request": "Behind a button"}
_CONTACTS = [
    Setting(
        "contact", "Whom to ask when the bot has no answer", hint="As staff read it, such as “Pat in the People team”."
    ),
    Setting("sensitive_contact", "Whom to talk to about something personal", hint="If empty, the same as above."),
    Setting(
        "confidential_contacts",
        "Who takes confidential reports",
        "people",
        "Someone who tells of harassment can write to one of them through the bot.",
        to_do="Name who takes confidential reports",
    ),
    Setting(
        "handbook_editors", "Who may change the handbook, beside admins", "people", "Here, they must be reviewers too."
    ),
    Setting("handoff_reminder_days", "Working days before a team is reminded of a question", "number", "0 is never."),
]
_BUDGETS = [
    Setting("limits.workspace_cost", "For the whole company in a month, in US dollars", "number"),
    Setting("limits.user_cost", "For one person in a day", "number"),
    Setting("limits.thread_cost", "For one thread", "number"),
    Setting("limits.cost", "For one answer", "number"),
]
OF_WHO_REVIEWS = [
    Setting("reviewers", "Who reviews its questions, beside admins", "people"),
    Setting("admins_review", "Workspace admins review its questions", "yes_no"),
]
_OF_EACH_DOMAIN = [
    Setting("house_rules", "House rules", "lines", "Instructions for the bot, such as a tone or words to avoid."),
    Setting("contact", "Whom to ask when it has no answer", hint="If empty, the general contact."),
    *OF_WHO_REVIEWS,
]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    settings: Sequence[Setting]
    """Their keys are whole, as in the settings file."""
    domain: str | None = None


def sections(app: App) -> list[Section]:
    return [
        Section("contacts", "Contacts", _CONTACTS),
        Section("company", "Company", _company(app)),
        Section("channels", "Channels", _channels(app)),
        Section("budgets", "Budgets", _BUDGETS),
        *map(_of_a_domain, app.domains.values()),
    ]


def _company(app: App) -> list[Setting]:
    offices = [
        Setting("", "Location in the directory"),
        Setting("region", "Region", "region"),
        Setting("holidays", "Its own days off, one a line", "named_days"),
    ]
    return [
        Setting(
            "enabled_domains",
            "What the bot helps with",
            "ticks",
            "A subject that is off keeps its data.",
            _subjects(app),
        ),
        Setting(
            "country",
            "Where the company is",
            "region",
            "For public holidays. A country, or a part of one, such as Ireland, Bavaria or US-CA.",
            to_do="Say where the company is",
        ),
        Setting("offices", "Offices", hint="A day off is written like 2031-12-24 Christmas Eve.", columns=offices),
        Setting("timezone", "Time zone", hint="Such as Europe/Dublin. A budget's day and month begin there."),
        Setting("allow_guests", "Slack's guests count as staff", "yes_no"),
        Setting("language", "The language of buttons and fixed messages", choices=_LANGUAGES),
    ]


def _channels(app: App) -> list[Setting]:
    columns = [
        Setting("", "Channel", "channel"),
        Setting("domain", "Subject", choices={"": "Any"} | {name: subject_name(name) for name in app.domains}),
        Setting("answer_unmentioned", "Answers without a mention", "yes_no"),
    ]
    return [
        Setting("review_channel", "Where the weekly digest goes", "channel", "If empty, to each admin."),
        Setting("channels", "Channels with rules of their own", columns=columns),
        Setting("relay_all_replies", "Every reply under a question to a team goes to its asker", "yes_no"),
        Setting("step_log", "The log of how an answer was found", choices=_STEP_LOG),
        Setting("show_footer", "Every answer ends with its cost", "yes_no"),
    ]


def _subjects(app: App) -> dict[str, str]:
    return {name: subject_name(name) for name in app.installed}


def _of_a_domain(domain: Domain) -> Section:
    own = [replace(one, key=f"domains.{domain.name}.{one.key}") for one in [*domain.settings, *_OF_EACH_DOMAIN]]
    return Section(domain.name, subject_name(domain.name), own, domain.name)
