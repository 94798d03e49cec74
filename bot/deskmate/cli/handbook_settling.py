"""The `deskmate handbook` commands that settle what waits for an admin or an editor."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from deskmate.cli.console import say
from deskmate.cli.handbook_sources import (
    EveryoneFlag,
    NewPagesFlag,
    SourceArgument,
    ask_who_may_read,
    open_sources,
    refusals,
    sync_and_report,
    tags_of,
)
from deskmate.errors import SetupError

if TYPE_CHECKING:
    from deskmate_tools.handbook import Sources

commands = typer.Typer()

DocumentsFlag = Annotated[
    list[str] | None, typer.Option("--document", help="Only this document, even if it was taken out or refused.")
]
AllFlag = Annotated[bool, typer.Option("--yes", help="Do not ask: it covers all that waits.")]


class Keep(StrEnum):
    newer = "newer"
    first = "first"
    second = "second"
    both = "both"


@commands.command()
def readers(
    source: SourceArgument,
    everyone: EveryoneFlag = False,
    group: Annotated[str | None, typer.Option(help="Say that this Slack user group may read it, by its ID.")] = None,
    new_pages: NewPagesFlag = None,
) -> None:
    """Say who may read a connected source, with the pages that wait."""
    from deskmate_tools.handbook.settling import say_who_may_read

    if everyone and group:
        raise SetupError("Give either --everyone or --group.")
    answer = tags_of("" if everyone else group or None, None, None).user_group
    with open_sources() as sources, refusals():
        state = sources.state_of(source)
        if answer is None:
            names = dict.fromkeys([*(row.path for row in state.new_pages), *state.unconfirmed]) or ["All its pages"]
            answer = ask_who_may_read(state.source.name, names, interactive=sys.stdin.isatty())
        if answer is None:
            raise SetupError("Nothing was changed.")
        say_who_may_read(sources.engine, state.source.name, answer or None, state.new_pages, admits_new_pages=new_pages)
        sync_and_report(sources, state.source.name)


@commands.command()
def accept(source: SourceArgument, documents: DocumentsFlag = None, yes: AllFlag = False) -> None:
    """Let in a source's held sync and its waiting pages, or put back a document."""
    with open_sources() as sources, refusals():
        if name := _answer(sources, source, documents, accepting=True, yes=yes):
            sync_and_report(sources, name)


@commands.command()
def refuse(source: SourceArgument, documents: DocumentsFlag = None, yes: AllFlag = False) -> None:
    """Keep out a source's held sync and its waiting pages."""
    with open_sources() as sources, refusals():
        if _answer(sources, source, documents, accepting=False, yes=yes):
            say("Refused. Answers still use what was read before.")


def _answer(sources: "Sources", source: str, paths: list[str] | None, *, accepting: bool, yes: bool) -> str | None:
    """The source's name, if there was something to answer."""
    from deskmate_tools.handbook.listing import describe
    from deskmate_tools.handbook.settling import answer

    state = sources.state_of(source)
    name = state.source.name
    rows = [row for row in state.decisions if row.path in paths] if paths else state.waiting
    rows = rows or (state.refused if accepting and not paths else [])
    if unknown := sorted(set(paths or ()) - {row.path for row in rows}):
        raise SetupError(f"Nothing was changed, because this does not wait in {name}: {', '.join(unknown)}")
    if not rows:
        say(f"Nothing waits in {name}.")
        return None
    for row in rows:
        say(" ".join(filter(None, [describe(row), row.url])))
    if not (paths or yes):
        if not sys.stdin.isatty():
            raise SetupError("Nothing was changed. Give --yes for all of these, or --document for one.")
        typer.confirm("Accept all of these?" if accepting else "Refuse all of these?", abort=True)
    answer(sources.engine, name, rows, accept=accepting)
    return name


@commands.command()
def lookalikes(
    ids: Annotated[list[str] | None, typer.Argument(help="The pairs to settle. By default, all.")] = None,
    keep: Annotated[Keep | None, typer.Option(help="Which of each pair stays in the handbook.")] = None,
) -> None:
    """List the documents that may be versions of one another, or choose between them."""
    from deskmate_tools.handbook.settling import choose
    from deskmate_tools.text import count

    if keep in (Keep.first, Keep.second) and not ids:
        raise SetupError(f"--keep {keep}: give the pair's ID.")
    with open_sources() as sources, refusals():
        pairs = [pair for pair in sources.lookalikes() if not ids or pair.row.id in ids]
        if unknown := sorted(set(ids or ()) - {pair.row.id for pair in pairs}):
            raise SetupError(f"Nothing was changed, because there is no such pair: {', '.join(unknown)}")
        if keep:
            say(f"Settled {count(choose(sources.engine, pairs, keep.value), 'pair')}.")
            pairs = sources.lookalikes()
    for pair in pairs:
        say(f"{pair.row.id}  {pair}")
    choice = "Choose with: deskmate handbook lookalikes ID --keep first, second or both"
    say(choice if pairs else "No lookalikes wait for a choice.")
