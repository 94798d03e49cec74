"""Keeps the directory in step with the HR system, and says what it lacks."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta

from sqlalchemy import Engine

from deskmate_domains.contract import Job, Resources, ToolError
from deskmate_domains.hr.records import hr_system
from deskmate_tools.language import _
from deskmate_tools.people.calendars import Calendars, Company, lacks_region
from deskmate_tools.people.directory import Changes, Directory
from deskmate_tools.people.leave import DecidesLeave, HrSystem
from deskmate_tools.people.person import People
from deskmate_tools.text import count, literal

log = logging.getLogger(__name__)


async def sync_directory(engine: Engine, system: HrSystem, *, removal_confirmed: bool = False) -> Changes:
    if not (employees := await system.employees()):  # Likelier a lost permission than a company with no staff.
        raise ToolError(f"{system.name} lists no current employee with a work address.")
    directory = Directory(engine)
    size, changes = await asyncio.to_thread(lambda: (directory.size(), directory.sync(employees, trial=True)))
    if changes.removes_many(size) and not removal_confirmed:
        raise ToolError(
            f"{system.name} no longer lists {changes.removed:,} of the directory's {size:,} people. "
            "If they have left, run `deskmate people sync --yes`."
        )
    return await asyncio.to_thread(directory.sync, employees)


async def _sync(resources: Resources) -> None:
    if not (resources.options.hr_system and (system := hr_system(resources))):
        return
    try:
        changes = await sync_directory(resources.database, system)
    except ToolError as error:
        log.warning("The directory was left as it is: %s", error)
        notice = _("I could not update the staff directory, so it stays as it was. {reason}")
        key = f"directory:{datetime.now(UTC):%G-%V}"  # Once a week.
        await resources.messenger.tell_admins(key, notice.format(reason=literal(str(error))))
    else:
        log.info("Directory sync: %d new, %d changed, %d removed.", changes.added, changes.changed, changes.removed)


SYNC = Job("directory", every=lambda options: timedelta(hours=options.directory_sync_hours), run=_sync, at_start=True)


async def check_directory(resources: Resources) -> str:
    found = f"{count(await asyncio.to_thread(Directory(resources.database).size), 'employee')} in the directory"
    if gaps := await asyncio.to_thread(calendar_gaps, resources.database, resources.company):
        found += f" ({gaps})"
    if not (resources.options.hr_system and (system := hr_system(resources))):
        return f"{found}, and no HR system"
    await system.employee_id("")  # It fails if the key cannot list the staff.
    if resources.options.leave_approval_in_slack and not isinstance(system, DecidesLeave):
        raise ToolError(
            f"DESKMATE_LEAVE_APPROVAL_IN_SLACK: requests cannot be decided through {system.name}'s package."
        )
    types = [kind.name for kind in await system.leave_types()]
    for name in resources.options.leave_without_approval:
        if name.lower() not in map(str.lower, types):
            raise ToolError(f'DESKMATE_LEAVE_WITHOUT_APPROVAL: there is no type "{name}". Use {", ".join(types)}.')
    found += f"; {system.name} answers, with {count(len(types), 'leave type')}"
    as_whom = f"; managers decide in Slack, which {system.name} records as the key's own user"
    return found + as_whom if resources.options.leave_approval_in_slack else found


def calendar_gaps(engine: Engine, company: Company) -> str:
    """For how many people the region or the week is unknown. Empty if it is for nobody."""
    calendars, told, year = Calendars(engine, company), People(engine).by_email(), datetime.now(UTC).year
    everyone = [calendars.of(entry, told.get(entry.email)) for entry in Directory(engine).everyone()]
    alike = {(one.region, one.could_be, one.office): one for one in everyone}
    unsure = {place for place, one in alike.items() if lacks_region(one, year)}
    gaps = {
        "the holiday region is unknown for {}": sum(
            (one.region, one.could_be, one.office) in unsure for one in everyone
        ),
        "the working week is unknown for {}": sum(not one.week.is_known for one in everyone),
        "a full week is assumed for {}": sum(one.week.is_known and not one.week.days for one in everyone),
    }
    return "; ".join(text.format(f"{n:,} {'person' if n == 1 else 'people'}") for text, n in gaps.items() if n)


def has_directory(engine: Engine) -> bool:
    return not Directory(engine).is_empty()
