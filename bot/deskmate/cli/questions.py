"""The commands that put a message to the bot: `ask`, `chat` and `route`."""

from typing import Annotated

import typer

from deskmate.cli.console import GroupsFlag, JsonFlag, inputs, required_text

DomainFlag = Annotated[str | None, typer.Option(help="Skip routing and use the domain with this name.")]
ThreadFlag = Annotated[str | None, typer.Option(help="A name for the thread. Use it again to follow up.")]
EmailFlag = Annotated[str | None, typer.Option(help="Ask as the person with this work address in the directory.")]
StepsFlag = Annotated[int | None, typer.Option(min=1, help="Most steps in a run.")]
CostFlag = Annotated[float | None, typer.Option(min=0, help="Most US dollars for a run.")]
SecondsFlag = Annotated[float | None, typer.Option(min=0, help="Most seconds for a run.")]
FuelFlag = Annotated[int | None, typer.Option(min=0, help="Most work: a model call is 100, a tool call 1.")]
QuotaFlag = Annotated[list[str] | None, typer.Option(metavar="NAME=N", help="Most calls of a tool, or of model.")]


def ask(
    text: Annotated[str, typer.Argument(help="The message.")],
    domain: DomainFlag = None,
    thread: ThreadFlag = None,
    max_steps: StepsFlag = None,
    max_cost: CostFlag = None,
    max_seconds: SecondsFlag = None,
    fuel: FuelFlag = None,
    quota: QuotaFlag = None,
    group: GroupsFlag = None,
    email: EmailFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Ask one question, and print the answer and its steps."""
    from deskmate.cli.terminal import converse, flag_limits

    limits = flag_limits(max_steps, max_cost, max_seconds, fuel, quota)
    statuses = converse([required_text(text)], domain, thread, limits, group or [], as_json, email=email, prompts=True)
    if statuses[-1:] == ["failed"]:
        raise typer.Exit(1)


def chat(
    domain: DomainFlag = None,
    thread: ThreadFlag = None,
    max_steps: StepsFlag = None,
    max_cost: CostFlag = None,
    max_seconds: SecondsFlag = None,
    fuel: FuelFlag = None,
    quota: QuotaFlag = None,
    group: GroupsFlag = None,
    email: EmailFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Talk in one thread, a message a line, until "exit" or the end of input."""
    from deskmate.cli.terminal import converse, flag_limits, typed_lines

    limits = flag_limits(max_steps, max_cost, max_seconds, fuel, quota)
    converse(typed_lines(), domain, thread, limits, group or [], as_json, email=email)


def route(
    text: Annotated[str, typer.Argument(help="The message, or - for one a line on standard input.")],
    as_json: JsonFlag = False,
) -> None:
    """Show which domain would get a message. When in doubt it asks the model, which costs money."""
    from deskmate.cli.terminal import show_routes

    show_routes(inputs(text), as_json or text == "-")
