"""`deskmate runs`: reads the stored step logs."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deskmate.cli.console import GroupsFlag, JsonFlag, required_text, say, say_json
from deskmate.errors import SetupError

if TYPE_CHECKING:
    from deskmate.record import RunRecord
    from deskmate.review.annotations import Annotations
    from deskmate.review.listing import Listed, Listing

commands = typer.Typer(help="Review past runs.", no_args_is_help=True)

_OPERATOR = "terminal", "The operator"

RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or its start.")]
FullFlag = Annotated[bool, typer.Option("--full", help="Whole tool results, and replies that failed the check.")]


@contextmanager
def _store(groups: list[str] | None) -> Iterator[tuple["Listing", "Annotations"]]:
    from deskmate.review.annotations import Annotations
    from deskmate.review.listing import Listing
    from deskmate.settings import load_settings
    from deskmate.store.database import open_database
    from deskmate.store.privacy.views import Views

    with open_database(settings := load_settings()) as engine:
        yield Listing(engine, Views(engine, settings, None, frozenset(groups or ())), None), Annotations(engine)


def _one(listing: "Listing", run_id: str) -> "Listed":
    found = listing.starting_with(run_id)
    if len(found) != 1:
        raise SetupError(f'{"More than one" if found else "No"} run starts with "{run_id}". See `deskmate runs list`.')
    return found[0]


def _with_notes(run: "Listed") -> "RunRecord":
    from deskmate.review.annotations import note_line

    ratings = [f"Thumbs {'up' if one.good else 'down'}. {one.comment}".strip() for one in run.feedback]
    return run.record.model_copy(update={"notes": [*run.record.notes, *ratings, *map(note_line, run.notes)]})


@commands.command("list")
def list_runs(
    limit: Annotated[int, typer.Option(min=1, help="How many runs to show.")] = 20,
    thread: Annotated[str | None, typer.Option(help="Only this thread's runs.")] = None,
    group: GroupsFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """List the newest runs."""
    from deskmate.report import list_line

    with _store(group) as (listing, _):
        records = [run.record for run in islice(listing.newest(thread), limit)]
    if as_json:
        say_json([record.as_json() for record in records])
    else:
        say("\n".join(map(list_line, records)) or "There are no runs yet.")


@commands.command()
def show(
    run_id: RunId,
    full: FullFlag = False,
    group: GroupsFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a run's step log and its answer."""
    from deskmate.report import log_with_answer

    with _store(group) as (listing, annotations):
        record = _with_notes(_one(listing, run_id))
        annotations.audit(_OPERATOR[0], "opened", [record.run_id])
    if as_json:
        say_json(record.as_json())
    else:
        say(log_with_answer(record, full=full))


@commands.command()
def note(
    run_id: RunId,
    text: Annotated[str, typer.Argument(help="Where it chose well, or wasted steps.")],
    step: Annotated[int | None, typer.Option(min=1, help="The step that it is about.")] = None,
) -> None:
    """Add a reviewer's note to a run. Its log then carries the note."""
    from deskmate.review.annotations import MAX_NOTE_LENGTH

    if len(text := required_text(text)) > MAX_NOTE_LENGTH:
        raise SetupError(f"The note is longer than {MAX_NOTE_LENGTH:,} characters.")
    with _store(None) as (listing, annotations):
        record = (run := _one(listing, run_id)).record
        if step and step > len(record.steps):
            raise SetupError(f"This run has no step {step}.")
        annotations.add_note(record.run_id, _OPERATOR, text, step=step, blind=run.view.sight == "steps")
        annotations.audit(_OPERATOR[0], "noted", [record.run_id])
    say(f"Noted on run {record.run_id}.")


@commands.command()
def export(
    directory: Annotated[Path, typer.Argument(metavar="DIR")], full: FullFlag = False, group: GroupsFlag = None
) -> None:
    """Write one log file for each run."""
    from deskmate.report import log_name, log_with_answer
    from deskmate_tools.text import count

    written = 0
    with _store(group) as (listing, annotations):
        annotations.audit(_OPERATOR[0], "exported every log")
        try:
            directory.mkdir(parents=True, exist_ok=True)
            for record in map(_with_notes, listing.newest()):
                (directory / log_name(record.run_id)).write_text(
                    log_with_answer(record, full=full) + "\n", encoding="utf-8"
                )
                written += 1
        except OSError as error:
            raise SetupError(f"Cannot write to {directory}: {error.strerror}.") from None
    say(f"Wrote {count(written, 'log')} to {directory}.")
