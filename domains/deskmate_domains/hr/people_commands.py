"""The terminal commands that keep the directory: `people import`, `sync`, `list` and `remove`."""

import asyncio
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated

import httpx
import typer
from sqlalchemy import Engine

from deskmate_domains.common.import_commands import Columns, DayFirst, FileArgument, run_import
from deskmate_domains.contract import Terminal, ToolError
from deskmate_domains.hr.directory import calendar_gaps, sync_directory
from deskmate_domains.hr.records import configured_system
from deskmate_tools.imports import Preview
from deskmate_tools.people.directory import Changes, Directory
from deskmate_tools.people.employee import Unit
from deskmate_tools.people.headings import PEOPLE
from deskmate_tools.people.importing import Conventions, preview_people
from deskmate_tools.records import Answers

ConfirmsRemoval = Annotated[bool, typer.Option("--yes", help="Confirm the removal of many people.")]


def build(terminal: Terminal) -> typer.Typer:
    own, commands = _Commands(terminal), typer.Typer()
    people = typer.Typer(help="Keep the directory of employees.", no_args_is_help=True)
    people.command("import")(own.import_file)
    people.command()(own.sync)
    people.command("list")(own.show)
    people.command()(own.remove)
    commands.add_typer(people, name="people")
    return commands


@dataclass(frozen=True)
class _Commands:
    terminal: Terminal

    def import_file(
        self,
        file: FileArgument,
        as_of: Annotated[
            datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The balances' date, if not today or in the file.")
        ] = None,
        hours: Annotated[bool | None, typer.Option("--hours/--days", help="What balances with no unit are.")] = None,
        day_first: DayFirst = None,
        column: Columns = None,
        current: Annotated[list[str] | None, typer.Option(metavar="STATUS", help="A status of current staff.")] = None,
        left: Annotated[list[str] | None, typer.Option(metavar="STATUS", help="A status of leavers.")] = None,
        replace: Annotated[bool, typer.Option("--replace", help="Remove everyone who is not in the file.")] = False,
        yes: ConfirmsRemoval = False,
    ) -> None:
        """Columns: work email, then any of name, country, location, start date, contract, working pattern, manager
        and leave balances."""
        unit: Unit | None = None if hours is None else "hours" if hours else "days"
        conventions = Conventions(_today(), as_of.date() if as_of else None, unit, day_first)
        statuses = {one: said for said, given in (("current", current), ("left", left)) for one in given or ()}

        def preview(engine: Engine) -> Preview:
            answers = Answers.model_validate({"columns": PEOPLE.choose(column or ()), "statuses": statuses})
            return preview_people(engine, file, conventions, answers, replace=replace)

        def gaps(engine: Engine) -> str:
            found = calendar_gaps(engine, self.terminal.company())
            return found and f"In the directory, {found}. Someone is asked once for what is unknown, when it matters."

        run_import(self.terminal, file, preview, yes=yes, afterwards=gaps)

    def sync(self, yes: ConfirmsRemoval = False) -> None:
        """Fetch the directory from the HR system now. A serving bot does this on a schedule."""

        async def fetch(engine: Engine) -> Changes:
            async with httpx.AsyncClient() as http:
                if not (system := configured_system(self.terminal.options(), http)):
                    raise ToolError("No HR system is set. Set DESKMATE_HR_SYSTEM, or use `people import`.")
                return await sync_directory(engine, system, removal_confirmed=yes)

        with self.terminal.database() as engine:
            self.terminal.say(f"The directory: {asyncio.run(fetch(engine))}.")

    def show(
        self,
        email: Annotated[str | None, typer.Argument(help="Show only this person.")] = None,
        as_json: Annotated[bool, typer.Option("--json", help="Print JSON only.")] = False,
    ) -> None:
        """Show what the directory holds."""
        with self.terminal.database() as engine:
            employees = list(filter(None, [Directory(engine).find(email)])) if email else Directory(engine).everyone()
        if as_json:
            self.terminal.say_json([employee.model_dump(mode="json") for employee in employees])
            return
        for employee in employees:
            heading = f"{employee.name} <{employee.email}>" if employee.name else employee.email
            self.terminal.say("\n  ".join([heading, *employee.facts(_today()), *map(str, employee.balances)]))
        if not employees:
            self.terminal.say(f"{email} is not in the directory." if email else "The directory is empty.")

    def remove(self, email: str) -> None:
        """Remove one person's entry. The next import or sync brings it back if they are still in the source."""
        with self.terminal.database() as engine:
            if not Directory(engine).remove(email):
                raise ToolError(f"{email} is not in the directory.")
        self.terminal.say(f"Removed {email}.")


def _today() -> date:
    return datetime.now().astimezone().date()
