"""Printing. Results go to standard output; progress, warnings and errors go to standard error."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from deskmate.errors import SetupError
from deskmate.ops.logs import TextFormatter, redact, without_payloads

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON only.")]
GroupsFlag = Annotated[
    list[str] | None,
    typer.Option("--group", help="Act as a member of this user group, to see what is restricted to it."),
]
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def start_logging(formatter: logging.Formatter | None = None) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(formatter or TextFormatter())
    handler.addFilter(without_payloads)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    # DBOS adds a handler of its own unless it finds one.
    logging.getLogger("dbos").handlers, logging.getLogger("dbos").propagate = [logging.NullHandler()], True
    for ours in ("deskmate", "deskmate_domains", "deskmate_tools"):
        logging.getLogger(ours).setLevel(logging.INFO)


def printable(text: str) -> str:
    """A document or a model must not be able to steer the terminal."""
    return _CONTROL.sub("", text)


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def say_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def say_markdown(text: str) -> None:
    from markdown_it import MarkdownIt
    from rich.console import Console
    from rich.markdown import Markdown

    markdown = Markdown("", hyperlinks=False)
    # Rich's own parser would drop text that looks like HTML, and join lines that Slack keeps apart.
    markdown.parsed = MarkdownIt("commonmark", {"html": False}).enable("table").parse(printable(text))
    for token in (child for block in markdown.parsed for child in block.children or []):
        token.type = "hardbreak" if token.type == "softbreak" else token.type
    console = Console()
    with console.capture() as captured:
        console.print(markdown, width=min(console.width, 110))
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), flush=True)


def complain(text: str) -> None:
    print(printable(redact(text)), file=sys.stderr, flush=True)


def inputs(argument: str) -> Iterator[str]:
    """The argument, or each line of standard input for "-"."""
    if argument == "-":
        yield from (line.strip() for line in sys.stdin if line.strip())
    else:
        yield required_text(argument)


def required_text(argument: str) -> str:
    if not argument.strip():
        raise SetupError("The text is empty.")
    return argument.strip().encode(errors="replace").decode()


def member_id(argument: str) -> str:
    """Also as Slack writes a mention."""
    member = required_text(argument).strip("<@>").partition("|")[0].upper()
    if not (member.isalnum() and member[0] in "UW"):
        raise SetupError("Give the member ID, such as U0123ABCD, from the person's Slack profile.")
    return member


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """It appears at the first report, so work that turns out to be done already shows nothing."""
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True))
    task = bar.add_task(label)

    def report(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
