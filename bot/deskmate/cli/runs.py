"""`deskmate runs`: reads the stored step logs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deskmate.cli.console import GroupsFlag, JsonFlag, say, say_json
from deskmate.errors import SetupError

if TYPE_CHECKING:
    from deskmate.store.runs import RunStore

commands = typer.Typer(help="Review past runs.", no_args_is_help=True)

FullFlag = Annotated[bool, typer.Option("--full", help="Whole tool results, and replies that failed the check.")]


@contextmanager
def _store() -> Iterator["RunStore"]:
    from deskmate.settings import load_settings
    from deskmate.store.database import open_database
    from deskmate.store.runs import RunStore

    with open_database(load_settings()) as engine:
        yield RunStore(engine)


@commands.command("list")
def list_runs(
    limit: Annotated[int, typer.Option(min=1, help="How many runs to show.")] = 20,
    thread: Annotated[str | None, typer.Option(help="Only this thread's runs.")] = None,
    group: GroupsFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """List the newest runs."""
    from deskmate.report import list_line

    with _store() as store:
        records = [record.as_seen_by(group or ()) for record in store.newest(limit, thread)]
    if as_json:
        say_json([record.model_dump(mode="json") for record in records])
    else:
        say("\n".join(map(list_line, records)) or "There are no runs yet.")


@commands.command()
def show(
    run_id: Annotated[str, typer.Argument(metavar="ID", help="A run's id, or its start.")],
    full: FullFlag = False,
    group: GroupsFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a run's step log and its answer."""
    from deskmate.report import log_with_answer

    with _store() as store:
        records = [record.as_seen_by(group or ()) for record in store.matching(run_id)]
    if len(records) != 1:
        raise SetupError(
            f'{"More than one" if records else "No"} run starts with "{run_id}". See `deskmate runs list`.'
        )
    if as_json:
        say_json(records[0].model_dump(mode="json"))
    else:
        say(log_with_answer(records[0], full=full))


@commands.command()
def export(
    directory: Annotated[Path, typer.Argument(metavar="DIR")], full: FullFlag = False, group: GroupsFlag = None
) -> None:
    """Write one log file for each run."""
    from deskmate.report import log_name, log_with_answer
    from deskmate_tools.text import count

    written = 0
    with _store() as store:
        try:
            directory.mkdir(parents=True, exist_ok=True)
            for record in (stored.as_seen_by(group or ()) for stored in store.newest()):
                (directory / log_name(record)).write_text(log_with_answer(record, full=full) + "\n", encoding="utf-8")
                written += 1
        except OSError as error:
            raise SetupError(f"Cannot write to {directory}: {error.strerror}.") from None
    say(f"Wrote {count(written, 'log')} to {directory}.")
