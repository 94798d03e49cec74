"""The flags, previews and questions that the commands which change the handbook share."""

import asyncio
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from deskmate.cli.console import complain, progress_bar, say
from deskmate.errors import SetupError

if TYPE_CHECKING:
    from deskmate_tools.handbook import Changes, Sources, Tags

GroupFlag = Annotated[str | None, typer.Option(help='Restrict to a Slack user group, by its ID. "" lifts it.')]
CountryFlag = Annotated[str | None, typer.Option(help='Only for people in this country. "" lifts it.')]
BaseUrlFlag = Annotated[str | None, typer.Option(help="Where the documents are on the web, for links.")]
NameFlag = Annotated[str | None, typer.Option(help="The source's name. An existing one is replaced.")]
DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")]
YesFlag = Annotated[bool, typer.Option("--yes", help="Do not ask before changing or removing documents.")]
EveryoneFlag = Annotated[bool, typer.Option("--everyone", help="Say that all staff may read it.")]
NewPagesFlag = Annotated[
    bool | None,
    typer.Option(
        "--admit-new-pages/--hold-new-pages",
        help="Whether later pages skip an editor's yes, where the service does not show their readers.",
        show_default=False,
    ),
]
SourceArgument = Annotated[str, typer.Argument(help="A source's name, path or address.")]

_GROUP_ID = re.compile(r"S[A-Z0-9]+")


@contextmanager
def open_sources() -> Iterator["Sources"]:
    from deskmate.settings import load_settings
    from deskmate.store.database import open_database
    from deskmate_tools.handbook import Sources

    with open_database(load_settings()) as engine:
        yield Sources(engine)


def country_flag(name: str | None) -> str | None:
    from deskmate_tools.countries import country_code

    code = country_code(name) if name else name
    if name and not code:
        raise SetupError(f'--country: I know no country called "{name}". Use its English name or its code.')
    return code


def tags_of(group: str | None, country: str | None, base_url: str | None) -> "Tags":
    from deskmate_tools.handbook import Tags

    if group and not _GROUP_ID.fullmatch(group):
        raise SetupError("--group: use the user group's ID, such as S0123ABCD. Slack offers it in the group's menu.")
    if base_url and not re.match(r"https?://\S+$", base_url):
        raise SetupError("--base-url: it must start with https:// or http://.")
    return Tags(group, country_flag(country), base_url)


def show(changes: "Changes") -> None:
    from deskmate_tools.handbook.listing import audience

    if not changes.failure or changes.documents or changes.removed:
        say(f"{changes.summary()} {audience(changes.source)}")
    for line in changes.details():
        say(f"  {line}")
    for name, reason in changes.left_out.items():
        if name not in changes.unconfirmed:
            say(f"  Left out {name}: {reason}.")
    for line in changes.problems():
        complain(line if line == changes.failure else f"  {line}")


def ask_who_may_read(source: str, names: Iterable[str], *, interactive: bool) -> str | None:
    """A user group's ID, "" for everyone, or None if nobody says."""
    say(f"I cannot tell from {source} which of your staff may read these:")
    for name in names:
        say(f"  {name}")
    if not interactive:
        say("Say who may read the source, these included: run this again with --everyone, or with --group and an ID.")
        return None
    question = 'Who may read the source, these included? Type "everyone", a Slack user group\'s ID, or "nobody"'
    while True:
        answer = typer.prompt(question, default="nobody").strip()
        if answer.lower() in ("everyone", "nobody"):
            return "" if answer.lower() == "everyone" else None
        if _GROUP_ID.fullmatch(answer):
            return str(answer)


def apply_if_wanted(sources: "Sources", changes: "Changes", *, dry_run: bool, yes: bool) -> bool:
    show(changes)
    asks = changes.replaces and sys.stdin.isatty() and not yes
    if dry_run or (asks and not typer.confirm("Apply?", default=True)):
        say("Nothing was changed.")
        return False
    with refusals():
        sources.apply(changes)
    return True


@contextmanager
def refusals() -> Iterator[None]:
    from deskmate_tools.errors import ToolError

    try:
        yield
    except ToolError as error:
        raise SetupError(f"{error} See `deskmate handbook list`.") from None


def sync_and_report(sources: "Sources", only: str | None = None) -> None:
    from deskmate.settings import load_settings
    from deskmate_tools.handbook import sync_sources

    settings = load_settings().for_connectors()
    with progress_bar("Reading") as progress:
        results = asyncio.run(sync_sources(sources, settings, lambda row: only in (None, row.name), progress))
    for changes in results:
        show(changes)
    if not results:
        say("No source is synced from a path or a service.")
    embed_and_report(sources)
    if any(changes.failure or changes.failed or changes.held for changes in results):
        raise typer.Exit(1)


def embed_and_report(sources: "Sources") -> None:
    """Embeds whatever still needs it, so that a command which was stopped goes on where it was."""
    from deskmate.app import configured_embedder
    from deskmate.settings import load_settings
    from deskmate_tools.handbook import StoredHandbook
    from deskmate_tools.handbook.languages import embedding_advice
    from deskmate_tools.text import count

    embedder = configured_embedder(load_settings())
    handbook = StoredHandbook(sources.engine, embedder)
    with progress_bar("Embedding") as progress:
        index = handbook.index(progress)
    if embedder and (advice := embedding_advice(index.languages, embedder)):
        complain(advice)
    for one in sources.listing():
        for question in one.to_settle():
            complain(question.notice)
    say(f"The handbook has {count(handbook.document_count(), 'document')}.")
