"""What every `import` command shares: its options, and how its preview is shown and committed."""

import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated

import typer
from sqlalchemy import Engine

from deskmate_domains.contract import Setting, Terminal, ToolError
from deskmate_tools.imports import LargeRemoval, Preview, Question, UnknownStatus

FileArgument = Annotated[Path, typer.Argument(help="A CSV or Excel file with a header row.")]
DayFirst = Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 03/04/2030.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=HEADING", help="Which column holds a field. It is remembered for such files."),
]
DATES = Setting(
    "dates",
    "How to read 03/04/2030",
    choices={"": "As the file shows", "day-first": "Day first", "month-first": "Month first"},
)
"""The same as `DayFirst`, in the browser."""


def day_first(said: Mapping[str, str]) -> bool | None:
    return said[DATES.key] == "day-first" if said[DATES.key] else None


def run_import(
    terminal: Terminal,
    file: Path,
    make: Callable[[Engine], Preview],
    *,
    yes: bool = False,
    afterwards: Callable[[Engine], str] = lambda _engine: "",
) -> None:
    """Exits with 1 unless all of the file was stored."""
    with terminal.database() as engine:
        try:
            preview = make(engine)
        except ToolError as error:
            raise ToolError(f"{file}: {str(error).rstrip('.')}. Nothing was changed.".replace("?.", "?")) from None
        open_questions = [one for one in preview.questions if not isinstance(one, LargeRemoval)]
        for remark in [*preview.imported.remarks(), *(f"{one} {_how_to_answer(one)}" for one in open_questions)]:
            terminal.complain(remark)
        if refusal := preview.refusal or ("" if yes else _unconfirmed(preview)):
            terminal.complain(refusal)
            raise typer.Exit(1)
        terminal.say(preview.commit(engine))
        last_word = afterwards(engine)
    columns = preview.imported.columns
    terminal.say(f"Columns that I read: {', '.join(f'{heading} as {name}' for heading, name in columns)}")
    for line in filter(None, [*preview.summary, last_word]):
        terminal.say(line)
    if preview.is_partial:
        raise typer.Exit(1)


def _unconfirmed(preview: Preview) -> str:
    removal = next((one for one in preview.questions if isinstance(one, LargeRemoval)), None)
    if not removal or (sys.stdin.isatty() and typer.confirm(str(removal), err=True)):
        return ""
    return f"{removal} Check that the file is whole, and add --yes. Nothing was changed."


def _how_to_answer(question: Question) -> str:
    if isinstance(question, UnknownStatus):
        return f"Add --current {shlex.quote(question.status)} or --left {shlex.quote(question.status)}."
    return "They were left out. Add --days or --hours."
