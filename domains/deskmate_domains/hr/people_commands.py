"""The terminal commands that keep the directory: `people import`, `sync`, `list` and `remove`."""

import asyncio
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import httpx
import typer
from sqlalchemy import Engine

from deskmate_domains.contract import Terminal, ToolError
from deskmate_domains.hr.directory import calendar_gaps, sync_directory
from deskmate_domains.hr.records import configured_system
from deskmate_tools.people.directory import Changes, Directory
from deskmate_tools.people.importing import Conventions, Staff, read_directory
from deskmate_tools.text import count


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
        file: Annotated[Path, typer.Argument(help="A CSV or Excel file with a header row.")],
        as_of: Annotated[
            datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The balances' date, if not today or in the file.")
        ] = None,
        hours: Annotated[bool, typer.Option("--hours", help="Balances with no unit are hours, not days.")] = False,
        day_first: Annotated[
            bool | None, typer.Option("--day-first/--month-first", help="How to read 03/04/2020.")
        ] = None,
        replace: Annotated[bool, typer.Option("--replace", help="Remove everyone who is not in the file.")] = False,
    ) -> None:
        """Columns: work email, then any of name, country, location, start date, contract, working pattern, manager
        and leave balances."""
        conventions = Conventions(_today(), as_of.date() if as_of else None, "hours" if hours else "days", day_first)
        with self.terminal.database() as engine:
            try:
                imported = read_directory(file, conventions)
            except ToolError as error:
                raise ToolError(f"{file}: {str(error).rstrip('.')}. Nothing was changed.") from None
            for remark in imported.remarks():
                self.terminal.complain(remark)
            if not imported.items and (replace or not imported.leavers):
                self.terminal.complain("The file has no current employee that I can read. Nothing was changed.")
                raise typer.Exit(1)
            # A bad row may be someone who still works here.
            whole = replace and not imported.bad_rows
            changes = Directory(engine).update(imported.items, imported.leavers, replace=whole)
            gaps = calendar_gaps(engine, self.terminal.company())
        good, bad = count(len(imported.items), "employee"), count(len(imported.bad_rows), "bad row")
        self.terminal.say(f"Imported {good}; {bad} left out. The directory: {_summary(changes)}.")
        self._report_balances(imported)
        if gaps:
            self.terminal.say(f"In the directory, {gaps}. Someone is asked once for what is unknown, when it matters.")
        if changes.absent:
            how = "Fix the bad rows, and --replace will remove the rest." if replace else "--replace removes them."
            self.terminal.say(f"Kept {count(changes.absent, 'employee')} whom this file did not give. {how}")
        if imported.bad_rows:
            raise typer.Exit(1)

    def sync(self) -> None:
        """Fetch the directory from the HR system now. A serving bot does this on a schedule."""

        async def fetch(engine: Engine) -> Changes:
            async with httpx.AsyncClient() as http:
                if not (system := configured_system(self.terminal.options(), http)):
                    raise ToolError("No HR system is set. Set DESKMATE_HR_SYSTEM, or use `people import`.")
                return await sync_directory(engine, system)

        with self.terminal.database() as engine:
            self.terminal.say(f"The directory: {_summary(asyncio.run(fetch(engine)))}.")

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

    def _report_balances(self, imported: Staff) -> None:
        """The unit and the date may have been assumed, so they are shown."""
        balances = [balance for employee in imported.items for balance in employee.balances]
        if kinds := dict.fromkeys(f"{balance.name} in {balance.unit}" for balance in balances):
            first, last = min(one.as_of for one in balances), max(one.as_of for one in balances)
            self.terminal.say(f"Balances as of {first if first == last else f'{first} to {last}'}: {', '.join(kinds)}.")


def _summary(changes: Changes) -> str:
    return f"{changes.added:,} new, {changes.changed:,} changed, {changes.removed:,} removed"


def _today() -> date:
    return datetime.now().astimezone().date()
