"""`deskmate handbook`: keeps and searches the index."""

import asyncio
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deskmate.cli import handbook_settling
from deskmate.cli.console import GroupsFlag, JsonFlag, complain, inputs, progress_bar, say, say_json
from deskmate.cli.handbook_sources import (
    BaseUrlFlag,
    CountryFlag,
    DryRunFlag,
    EveryoneFlag,
    GroupFlag,
    NameFlag,
    NewPagesFlag,
    SourceArgument,
    YesFlag,
    apply_if_wanted,
    ask_who_may_read,
    country_flag,
    embed_and_report,
    open_sources,
    refusals,
    sync_and_report,
    tags_of,
)
from deskmate.errors import SetupError

if TYPE_CHECKING:
    from deskmate_tools.handbook import Changes

commands = typer.Typer(help="Keep the handbook and search it.", no_args_is_help=True)
commands.add_typer(handbook_settling.commands)


@commands.command()
def add(
    paths: Annotated[list[Path], typer.Argument(help="Files, folders or zip exports.")],
    group: GroupFlag = None,
    country: CountryFlag = None,
    base_url: BaseUrlFlag = None,
    name: NameFlag = None,
    dry_run: DryRunFlag = False,
    yes: YesFlag = False,
) -> None:
    """Index Markdown, text, HTML, PDF and Office files. Adding a source again replaces it."""
    from deskmate_tools.errors import ToolError

    if missing := [str(path) for path in paths if not path.exists()]:
        raise SetupError(f"Nothing was added, because this does not exist: {', '.join(missing)}")
    if name and len(paths) > 1:
        raise SetupError("--name: give one path at a time.")
    tags, all_read = tags_of(group, country, base_url), True
    with open_sources() as sources:
        for path in paths:
            try:
                with progress_bar(f"Reading {path.resolve().name}") as progress:
                    changes = sources.preview(path, tags, name, progress)
            except ToolError as error:
                complain(str(error))
                all_read = False
                continue
            all_read = all_read and not changes.failed
            apply_if_wanted(sources, changes, dry_run=dry_run, yes=yes)
        if not dry_run:
            embed_and_report(sources)
    if not all_read:
        raise typer.Exit(1)


@commands.command()
def connect(
    kind: Annotated[str, typer.Argument(help="web, confluence, notion or drive.")],
    address: Annotated[str, typer.Argument(help="The address of the site, space, page or folder.")],
    everyone: EveryoneFlag = False,
    group: GroupFlag = None,
    new_pages: NewPagesFlag = None,
    country: CountryFlag = None,
    base_url: BaseUrlFlag = None,
    name: NameFlag = None,
    dry_run: DryRunFlag = False,
    yes: YesFlag = False,
) -> None:
    """Index a website, a Confluence Cloud space, a Notion page or a Drive folder, and keep it in sync."""
    from deskmate.settings import load_settings
    from deskmate_tools.errors import BadInputError, ToolError
    from deskmate_tools.handbook import Tags, preview_connection

    if everyone and group:
        raise SetupError("Give either --everyone or --group.")
    tags, settings = tags_of("" if everyone else group, country, base_url), load_settings().for_connectors()

    def preview(tags: Tags, shown: list[str]) -> "Changes":
        try:
            with progress_bar("Reading") as progress:
                return asyncio.run(
                    preview_connection(sources, kind.lower(), address, settings, tags, name, progress, shown, new_pages)
                )
        except BadInputError as error:
            raise SetupError(str(error)) from None
        except ToolError as error:
            complain(f"Nothing was connected. {error}")
            raise typer.Exit(1) from None

    with open_sources() as sources:
        changes = preview(tags, [])
        if changes.unconfirmed:
            interactive = sys.stdin.isatty() and not (yes or dry_run)
            answer = ask_who_may_read(changes.source.name, changes.unconfirmed, interactive=interactive)
            if answer is not None:
                changes = preview(replace(tags, user_group=answer), changes.unconfirmed)
            elif not (changes.documents or changes.unchanged or changes.removed or dry_run):
                raise SetupError("Nothing was connected.")
        if apply_if_wanted(sources, changes, dry_run=dry_run, yes=yes):
            embed_and_report(sources)
    if changes.failure or changes.failed or (changes.unconfirmed and not dry_run):
        raise typer.Exit(1)


@commands.command()
def sync() -> None:
    """Read every added path and connected source again now. `serve` does this by itself."""
    with open_sources() as sources:
        sync_and_report(sources)


@commands.command("list")
def list_sources(as_json: JsonFlag = False) -> None:
    """List the sources, with their last good sync, what could not be read, and what was left out."""
    from deskmate_tools.handbook.listing import describe

    with open_sources() as sources:
        listing = sources.listing()
    if as_json:
        private = {"removed", "confirmed_whole", "confirmed_grants", "edition"}
        say_json(
            [
                one.source.model_dump(mode="json", exclude=private)
                | {"documents": one.documents, "problems": one.problems, "waiting": list(map(describe, one.waiting))}
                for one in listing
            ]
        )
        return
    for one in listing:
        left_out = (f"Left out {name}: {reason}." for name, reason in one.source.left_out.items())
        held = (f"Held. {describe(row)}" for row in one.held)
        to_run = dict.fromkeys(f"To settle it: {question.command}" for question in one.to_settle())
        say("\n  ".join([str(one), *one.problems, *to_run, *held, *left_out]))
    if not listing:
        say("The handbook is empty. Add yours with `deskmate handbook add PATH` or `deskmate handbook connect`.")


@commands.command()
def remove(
    source: SourceArgument,
    document: Annotated[str | None, typer.Option(help="Only this document, by its path or name in the source.")] = None,
) -> None:
    """Take a source, or one document of it, out of the handbook. Files on disk are not touched."""
    from deskmate_tools.handbook.settling import remove_document

    with open_sources() as sources, refusals():
        if document is None:
            say(f"Removed {sources.remove(source)}.")
        else:
            remove_document(sources.engine, name := sources.find(source).name, document)
            say(f"Removed {document} from {name}. It stays out until you accept it again.")


@commands.command()
def search(
    query: Annotated[str, typer.Argument(help="The query, or - for one a line on standard input.")],
    limit: Annotated[int, typer.Option(min=1, help="How many passages to show.")] = 10,
    group: GroupsFlag = None,
    country: Annotated[str | None, typer.Option(help="Search as someone in this country.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the passages that match best. No model is called."""
    from deskmate.app import open_handbook
    from deskmate.settings import load_settings
    from deskmate_tools.handbook import Reader

    reader = Reader(frozenset(group or ()), country_flag(country) or None)
    with open_handbook(load_settings()) as (handbook, sample), progress_bar("Embedding the handbook") as progress:
        index = handbook.index(progress)
    if sample:
        complain("Searching the sample company's handbook. Add yours with `deskmate handbook add PATH`.")
    for text in inputs(query):
        hits = index.search(text, limit, reader)
        if as_json or query == "-":
            found = [h.passage.model_dump(mode="json", exclude={"links"}) | {"score": round(h.score, 4)} for h in hits]
            say_json({"query": text, "passages": found})
            continue
        for rank, hit in enumerate(hits, 1):
            where = ", ".join(filter(None, [hit.passage.document, hit.passage.remarks]))
            say(f"{rank}. {hit.passage.heading} ({where}, score {hit.score:.2f})\n{hit.passage.text}\n")
        if not hits:
            say("No passage matches.")
