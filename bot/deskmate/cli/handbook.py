"""`deskmate handbook`: keeps and searches the index."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deskmate.cli.console import GroupsFlag, JsonFlag, complain, inputs, progress_bar, say, say_json
from deskmate.errors import SetupError

if TYPE_CHECKING:
    from deskmate_tools.handbook import Changes, Sources

commands = typer.Typer(help="Keep the handbook and search it.", no_args_is_help=True)


@contextmanager
def _sources(*, embedding: bool) -> Iterator["Sources"]:
    from deskmate.app import configured_embedder
    from deskmate.settings import load_settings
    from deskmate.store.database import open_database
    from deskmate_tools.handbook import Sources

    settings = load_settings()
    with open_database(settings) as engine:
        yield Sources(engine, configured_embedder(settings) if embedding else None)


def _country(name: str | None) -> str | None:
    from deskmate_tools.travel.places import country_code

    code = country_code(name) if name else name
    if name and not code:
        raise SetupError(f'--country: I know no country called "{name}". Use its English name or its code.')
    return code


def _show(changes: "Changes") -> None:
    from deskmate_tools.handbook.sources import audience

    say(f"{changes.summary()} {audience(changes.source)}")
    for line in changes.details():
        say(f"  {line}")
    for line in changes.problems():
        complain(f"  {line}")


@commands.command()
def add(
    paths: Annotated[list[Path], typer.Argument(help="Files, folders or zip exports.")],
    group: Annotated[str | None, typer.Option(help='Restrict to a Slack user group, by its ID. "" lifts it.')] = None,
    country: Annotated[str | None, typer.Option(help='Only for people in this country. "" lifts it.')] = None,
    base_url: Annotated[str | None, typer.Option(help="Where the documents are on the web, for links.")] = None,
    name: Annotated[str | None, typer.Option(help="The source's name. An existing one is replaced.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before changing or removing documents.")] = False,
) -> None:
    """Index Markdown, text, HTML, PDF, Word, CSV and Excel. Adding a source again replaces it."""
    from deskmate_tools.errors import ToolError
    from deskmate_tools.handbook import Tags
    from deskmate_tools.text import count

    if missing := [str(path) for path in paths if not path.exists()]:
        raise SetupError(f"Nothing was added, because this does not exist: {', '.join(missing)}")
    if group and not re.fullmatch(r"S[A-Z0-9]+", group):
        raise SetupError("--group: use the user group's ID, such as S0123ABCD. Slack offers it in the group's menu.")
    if base_url and not re.match(r"https?://\S+$", base_url):
        raise SetupError("--base-url: it must start with https:// or http://.")
    if name and len(paths) > 1:
        raise SetupError("--name: give one path at a time.")
    tags, all_read = Tags(group, _country(country), base_url), True
    with _sources(embedding=not dry_run) as sources:
        for path in paths:
            try:
                with progress_bar(f"Reading {path.resolve().name}") as progress:
                    changes = sources.preview(path, tags, name, progress)
            except ToolError as error:
                complain(str(error))
                all_read = False
                continue
            _show(changes)
            all_read = all_read and not changes.failed
            asks = (changes.changed or changes.removed) and sys.stdin.isatty() and not yes
            if dry_run or (asks and not typer.confirm("Apply?", default=True)):
                say("Nothing was changed.")
                continue
            with progress_bar("Embedding") as progress:
                sources.apply(changes, progress)
        say(f"The handbook has {count(sum(one.documents for one in sources.listing()), 'document')}.")
    if not all_read:
        raise typer.Exit(1)


@commands.command()
def sync() -> None:
    """Read every added path again now. `serve` does this every few minutes."""
    with _sources(embedding=True) as sources, progress_bar("Embedding") as progress:
        results = sources.sync(progress)
    for result in results:
        if isinstance(result, str):
            complain(result)
        else:
            _show(result)
    if not results:
        say("No source is synced from a path.")
    if any(isinstance(result, str) or result.failed for result in results):
        raise typer.Exit(1)


@commands.command("list")
def list_sources(as_json: JsonFlag = False) -> None:
    """List the sources, with what could not be read."""
    with _sources(embedding=False) as sources:
        listing = sources.listing()
    if as_json:
        say_json(
            [one.source.model_dump(mode="json", exclude={"removed"}) | {"documents": one.documents} for one in listing]
        )
        return
    for one in listing:
        say("\n  ".join([str(one), *one.source.problems]))
    if not listing:
        say("The handbook is empty. Add yours with `deskmate handbook add PATH`.")


@commands.command()
def remove(source: Annotated[str, typer.Argument(help="A source's name or path.")]) -> None:
    """Take a source out of the handbook. Its files are not touched."""
    from deskmate_tools.errors import ToolError

    with _sources(embedding=False) as sources:
        try:
            say(f"Removed {sources.remove(source)}.")
        except ToolError as error:
            raise SetupError(f"{error} See `deskmate handbook list`.") from None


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

    reader = Reader(frozenset(group or ()), _country(country) or None)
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
            where = hit.passage.document + (f", page {hit.passage.page}" if hit.passage.page else "")
            say(f"{rank}. {hit.passage.heading} ({where}, score {hit.score:.2f})\n{hit.passage.text}\n")
        if not hits:
            say("No passage matches.")
