"""A form, as plain data. Slack shows it as a modal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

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
    """With errors, the form stays open. Otherwise the message is shown, or the goal starts a thread."""

    errors: Mapping[str, str] = field(default_factory=dict)
    message: str = ""
    goal: str = ""


@dataclass(frozen=True)
class Form:
    """Both functions run in a thread, and must return well within Slack's three seconds."""

    title: str
    button: str
    fields: Sequence[FormField]
    submit: Callable[[Resources, Asker, Mapping[str, str]], Submission]
    initial: Callable[[Resources, Asker], Mapping[str, str]] = lambda _resources, _asker: {}
