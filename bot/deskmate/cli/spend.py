"""`deskmate spend`: what the month has cost, and the correction of charges whose bill was unknown."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from deskmate.cli.console import JsonFlag, say, say_json
from deskmate.errors import SetupError

if TYPE_CHECKING:
    from datetime import date

    from deskmate.settings import Settings

commands = typer.Typer(help="See the month's spending, and correct unconfirmed charges.", no_args_is_help=True)

MonthFlag = Annotated[
    datetime | None, typer.Option(formats=["%Y-%m"], metavar="YYYY-MM", help="By default, this month.")
]


@commands.command()
def show(month: MonthFlag = None, as_json: JsonFlag = False) -> None:
    """Show what the month has cost, and list the charges whose bill is unknown."""
    from deskmate.limits import MICROS, dollars, micros
    from deskmate.models.spend import Spend
    from deskmate.settings import load_settings
    from deskmate.store.charges import unconfirmed_charges
    from deskmate.store.database import open_database
    from deskmate.store.ledger import Ledger, month_scope
    from deskmate.store.stored_settings import settings_in_force

    settings = load_settings()
    with open_database(settings) as engine:
        day = _day(settings := settings_in_force(settings, engine), month)
        spend = Spend.read(Ledger(engine), day, micros(settings.limits.workspace_cost))
        charges = unconfirmed_charges(engine, month_scope(day))
    if as_json:
        amounts = {
            f"{name}_usd": getattr(spend, name) / MICROS for name in ("budget", "used", "unconfirmed", "reserved")
        }
        listed = [
            {"id": c.id, "at": c.at.isoformat(), "model": c.model, "usd": c.micros / MICROS, "cause": c.cause}
            for c in charges
        ]
        say_json({"month": spend.month, **amounts, "unconfirmed": listed})
        return
    say(
        f"{spend.month}: {spend}."
        + (f" Calls in flight hold {dollars(spend.reserved)} more." if spend.reserved else "")
    )
    for charge in charges:
        at = charge.at.astimezone(settings.timezone)
        say(f"{charge.id}  {at:%Y-%m-%d %H:%M %Z}  {dollars(charge.micros)}  {charge.model}  {charge.cause}")
    if charges:
        which = f" --month {spend.month}" if month else ""
        say(f"Check these against the provider's bill, then run: deskmate spend correct --all --billed DOLLARS{which}")


@commands.command()
def correct(
    billed: Annotated[str, typer.Option(metavar="DOLLARS", help="What the provider billed for them together, or 0.")],
    ids: Annotated[list[str] | None, typer.Argument(metavar="[CHARGE]...", help="From `deskmate spend show`.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every unconfirmed charge of the month.")] = False,
    month: MonthFlag = None,
) -> None:
    """Replace unconfirmed charges by what the provider really billed. The audit trail records it."""
    from pydantic import TypeAdapter, ValidationError

    from deskmate.limits import Dollars, dollars, micros
    from deskmate.settings import load_settings
    from deskmate.store.charges import correct_charges, unconfirmed_charges
    from deskmate.store.database import open_database
    from deskmate.store.ledger import month_scope
    from deskmate.store.stored_settings import settings_in_force
    from deskmate_domains.contract import TERMINAL
    from deskmate_tools.text import count

    if every == bool(ids):
        raise SetupError("Give either the charges' IDs, from `deskmate spend show`, or --all.")
    try:
        amount = micros(TypeAdapter(Dollars).validate_python(billed.strip().removeprefix("$")))
    except ValidationError:
        raise SetupError("--billed must be an amount in US dollars, such as 0 or 1.25.") from None
    settings = load_settings()
    with open_database(settings) as engine:
        scope = month_scope(_day(settings_in_force(settings, engine), month))
        chosen = ids or [charge.id for charge in unconfirmed_charges(engine, scope)]
        charges = correct_charges(engine, scope, chosen, amount, TERMINAL)
    before = sum(charge.micros for charge in charges)
    say(f"Corrected {count(len(charges), 'charge')} from {dollars(before)} to {dollars(amount)}.")


def _day(settings: "Settings", month: datetime | None) -> "date":
    return (month or datetime.now(settings.timezone)).date()
