"""A form, as plain data. Slack shows it as a modal, and the terminal asks field by field."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from deskmate_domains.contract.run import Asker, Resources


@dataclass(frozen=True)
class FormField:
    name: str
    label: str
    hint: str = ""
    required: bool = False
    choices: Sequence[str] = ()


@dataclass(frozen=True)
class Submission:
    """With errors, the form stays open. Otherwise the message is shown, or the goal starts a run."""

    errors: Mapping[str, str] = field(default_factory=dict)
    message: str = ""
    goal: str = ""
    """What the thread shows as the asker's message. With no `tool` or `opening`, it is read like any other."""
    tool: str | None = None
    """Called with `arguments`, which are JSON, in place of any model, as a `Choice`'s is."""
    arguments: dict[str, Any] = field(default_factory=dict)
    opening: Sequence[tuple[str, dict[str, Any]]] = ()
    """Tools and their arguments, to call first. The agent, or else the plan, goes on from their results."""


@dataclass(frozen=True)
class Form:
    """Both functions run in a thread, and must return well within Slack's three seconds."""

    title: str
    button: str
    fields: Sequence[FormField]
    submit: Callable[[Resources, Asker, Mapping[str, str]], Submission]
    initial: Callable[[Resources, Asker], Mapping[str, str]] = lambda _resources, _asker: {}
