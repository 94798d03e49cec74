"""Fills the templates. Everything is escaped, and Markdown gives neither HTML nor images."""

import json
from pathlib import Path
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from deskmate import report
from deskmate.app import App
from deskmate.limits import dollars
from deskmate.record import to_micros
from deskmate.review import wording
from deskmate.review.annotations import MAX_NOTE_LENGTH, NOT_REFUSED, NOTE_LABELS, delivery_problem
from deskmate.review.figures import step_costs
from deskmate_tools.countries import country_name
from deskmate_tools.text import count, is_address, shorten

_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table").disable("image")
_MARKDOWN.validateLink = is_address  # type: ignore[method-assign]


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "markdown": lambda text: Markup(_MARKDOWN.render(text)),  # noqa: S704 (the parser escapes all HTML)
    "usd": lambda amount: dollars(to_micros(amount)),
    "words": lambda name: name.replace("_", " "),
    "moment": lambda at: f"{at.day} {at:%b %Y, %H:%M}",
    "json": lambda value: json.dumps(value, ensure_ascii=False, indent=2),
    "of": count,
    "dollars": dollars,
    "duration": wording.duration,
    "country": lambda code: country_name(code) if code else "",
    "day": lambda day: f"{day.day} {day:%b %Y}",
    "share": wording.share,
    "subject": wording.subject_name,
    "shorten": shorten,
}
_TEMPLATES.globals |= {"report": report, "step_costs": step_costs, "delivery_problem": delivery_problem}
_TEMPLATES.globals |= {"note_labels": NOTE_LABELS, "longest": MAX_NOTE_LENGTH, "registers": []}
_TEMPLATES.globals |= {"wording": wording, "not_refused": NOT_REFUSED, "group_name": str}
_TEMPLATES.globals |= dict.fromkeys(("reviewer", "token", "notice", "error"))


def root(app: App) -> str:
    """A proxy may put the bot under a path of its own."""
    public = app.settings.public_url
    return f"{(public.path or '').rstrip('/') if public else ''}/review"


def render(app: App, template: str, status: int, **values: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(template).render(root=root(app), status=status, **values), status)
