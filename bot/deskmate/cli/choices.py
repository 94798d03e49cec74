"""A reply's buttons and forms in the terminal: a label is typed, and a form is asked field by field."""

import sys
from collections.abc import Sequence

from deskmate.app import App
from deskmate.cli.console import complain, printable
from deskmate.record import RunRecord
from deskmate.runs.request import PlannedCall, Request, started_by
from deskmate_domains.contract import Asker, Choice, Form, FormField, Resources, Submission

_LOOK_BACK = 10


def offer(record: RunRecord) -> str:
    """Names the reply's choices. Where it only asks for a form, returns that one's label, to be taken at once."""
    if record.status == "needs_input" and len(record.choices) == 1 and record.choices[0].form:
        return record.choices[0].label
    if record.choices:
        complain("\nTo go on in this thread, type: " + " | ".join(choice.label for choice in record.choices))
    return ""


def as_chosen(app: App, request: Request) -> Request | None:
    """The request, made a click if its text is the label of a choice last offered. None if a form gave no work."""
    record = next((one for one in list(app.runs.newest(_LOOK_BACK, request.thread)) if one.choices), None)
    if not record or record.domain not in app.domains:
        return request
    if not (choice := next((one for one in record.choices if one.label.lower() == request.text.lower()), None)):
        return request
    result = Submission(goal=choice.message, tool=choice.tool, arguments=choice.arguments)
    if form := app.domains[record.domain].forms.get(choice.form or ""):
        result = _fill_in(form, choice, app.resources[record.domain], request.asker)
        if not (result.goal or result.tool or result.opening):
            complain(result.message)
            return None
    change = {
        "text": result.goal or choice.label,
        "domain": record.domain,
        "trigger": started_by(
            PlannedCall(tool=result.tool, arguments=result.arguments) if result.tool else None,
            [PlannedCall(tool=tool, arguments=arguments) for tool, arguments in result.opening],
        ),
    }
    return request.model_copy(update=change)


def _fill_in(form: Form, choice: Choice, resources: Resources, asker: Asker) -> Submission:
    complain(f'\n{form.title}. Type "cancel" to leave the form.')
    values, unsettled = {**form.initial(resources, asker), **choice.values}, form.fields
    while True:
        for field in unsettled:
            answer = _ask(field, choice.options.get(field.name) or field.choices, values.get(field.name, ""))
            if answer is None:
                return Submission(message=f'\nNothing was sent. To fill it in, type "{choice.label}" in this thread.')
            values[field.name] = answer
        if not (result := form.submit(resources, asker, values)).errors:
            return result
        complain("\n".join(result.errors.values()))
        unsettled = [field for field in form.fields if field.name in result.errors] or form.fields
        values |= {field.name: "" for field in unsettled}


def _ask(field: FormField, choices: Sequence[str], default: str) -> str | None:
    """None when the asker leaves the form, or the input ends."""
    by_answer = {str(number): one for number, one in enumerate(choices, 1)} | {one.lower(): one for one in choices}
    hint = ", ".join(f"{number}: {one}" for number, one in enumerate(choices, 1)) or field.hint
    prompt = " ".join(filter(None, [field.label, hint and f"({hint})", default and f"[{default}]"]))
    while True:
        print(printable(f"{prompt} > "), end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line or line.strip().lower() in ("cancel", "exit", "quit"):
            return None
        answer = line.strip() or default
        if choices:
            if answer.lower() in by_answer:
                return by_answer[answer.lower()]
        elif answer or not field.required:
            return answer
