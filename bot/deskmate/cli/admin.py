"""The admin's commands: `review`, `erase`, `backup`, `restore` and `database copy`."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated

import typer

from deskmate.cli.console import GroupsFlag, complain, member_id, say
from deskmate.errors import SetupError

database = typer.Typer(help="Move the database.", no_args_is_help=True)


def review(
    serve: Annotated[bool, typer.Option("--serve", help="Also serve the pages, when the bot is not running.")] = False,
    group: GroupsFlag = None,
) -> None:
    """Print a link that signs you in to the review pages. It works once, for ten minutes."""
    from deskmate.review.access import SignIn
    from deskmate.settings import load_settings
    from deskmate.store.database import open_database
    from deskmate_domains.contract import TERMINAL

    settings = load_settings()
    if not serve:
        with open_database(settings) as engine:
            say(SignIn(engine).link(str(settings.public_url or settings.local_url()), TERMINAL, group or ()))
        complain("`deskmate serve` serves the pages. Without Slack, use `deskmate review --serve`.")
        return

    async def serve_pages() -> None:
        from deskmate.app import open_app
        from deskmate.cli.service import collect_garbage_as_a_server, stop_signal
        from deskmate.server import serving_review

        async with open_app(settings, sample=None) as app, serving_review(app) as address:
            collect_garbage_as_a_server()
            stop = stop_signal()
            say(SignIn(app.engine).link(str(settings.public_url or address), TERMINAL, group or ()))
            await stop.wait()

    asyncio.run(serve_pages())


def erase(
    user: Annotated[str, typer.Argument(help="A Slack member ID, or terminal.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Remove a person's profile, runs and feedback, and their step logs in Slack."""
    from deskmate.registry import load_domains
    from deskmate.review.annotations import Annotations
    from deskmate.runtime.history import forget_person
    from deskmate.settings import load_settings
    from deskmate.slack.outbound.log_files import delete_logs
    from deskmate.store.database import open_database
    from deskmate.store.privacy.erasure import erase_person
    from deskmate_domains.contract import TERMINAL

    user = TERMINAL if user.strip().lower() == TERMINAL else member_id(user)
    if sys.stdin.isatty() and not yes:
        typer.confirm(f"Erase {user}? This cannot be undone.", abort=True, err=True)
    settings = load_settings()
    with open_database(settings) as engine:
        report = erase_person(engine, user, load_domains().values(), forget_person)
        asyncio.run(delete_logs(settings, engine, user, report))
        Annotations(engine).audit(TERMINAL, "erased a person")
    say(f"Removed: {', '.join(report.removed)}.")
    for line in [*(f"Kept: {kept}" for kept in report.kept), *(f"Could not remove: {left}" for left in report.failed)]:
        say(line)
    if report.failed:
        complain("Run this again once that is put right.")
        raise typer.Exit(1)


def backup(file: Annotated[Path, typer.Argument(help="A new file, or an earlier backup to replace.")]) -> None:
    """Save everything from SQLite into one file. The bot may be running."""
    from deskmate.backup import back_up
    from deskmate.settings import load_settings

    back_up(load_settings(), file.expanduser())
    say(f"Backed up to {file}. It holds people's messages, so keep it as safe as the database.")


def restore(file: Annotated[Path, typer.Argument(help="What `deskmate backup` wrote.")]) -> None:
    """Put a backup in the place of the SQLite database. Stop the bot first."""
    from deskmate.backup import restore as put_back
    from deskmate.settings import load_settings

    former = put_back(load_settings(), file.expanduser())
    say(f"Restored {file}. Repeat any erasure that was made after it.")
    if former:
        say(f"The database that it replaced is now {former}. Delete that once the bot works: no erasure reaches it.")


@database.command()
def copy(
    target: Annotated[str | None, typer.Argument(metavar="[URL]", help="By default, DESKMATE_DATABASE_URL.")] = None,
) -> None:
    """Copy the SQLite database into an empty PostgreSQL one. Stop the bot first."""
    from pydantic import SecretStr

    from deskmate.runtime.copying import copy_database
    from deskmate.runtime.replicas import only_server
    from deskmate.settings import load_settings
    from deskmate.store.database import database_url, open_database
    from deskmate_tools.text import count

    settings = load_settings()
    into = settings.model_copy(update={"database_url": SecretStr(target)}) if target else settings
    if database_url(into).get_backend_name() != "postgresql":
        raise SetupError("Give a postgresql:// address, as the argument or in DESKMATE_DATABASE_URL.")
    if database_url(settings).get_backend_name() != "sqlite":
        settings = settings.model_copy(update={"database_url": None})
    if not (file := Path(str(database_url(settings).database))).exists():
        raise SetupError(f"There is no database at {file}. Check DESKMATE_HOME.")
    with only_server(database_url(settings)), open_database(settings) as source, open_database(into) as engine:
        copied = copy_database(source, engine)
    say(f"Copied {count(sum(copied.values()), 'row')}, with {count(copied['run'], 'run')}. {file} was left in place.")
