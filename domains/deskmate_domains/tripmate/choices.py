"""Picks up to three fares to show, and compares each with the budget."""

from collections.abc import Sequence
from decimal import Decimal

from pydantic import BaseModel

from deskmate_domains.contract import ToolError
from deskmate_domains.tripmate import wording
from deskmate_tools.travel.fares import Fare
from deskmate_tools.travel.money import Money
from deskmate_tools.travel.rates import Rates


class Choice(BaseModel):
    fare: Fare
    merits: list[str]
    verdict: str = ""
    """It reveals the budget, so only the traveller may see it."""

    def line(self, *, with_verdict: bool) -> str:
        merits = f"{', '.join(self.merits).capitalize()}: " if self.merits else ""
        return f"{merits}{wording.fare(self.fare)}" + (f": {self.verdict}" if with_verdict and self.verdict else "")


async def choose(fares: Sequence[Fare], budget: Money | None, rates: Rates) -> list[Choice]:
    choices = [Choice(fare=fare, merits=[]) for fare in fares[:3]]
    try:
        prices = [(await rates.convert(fare.price, fares[0].price.currency))[0].amount for fare in fares]
    except ToolError:  # Fares in different currencies cannot be ranked without a rate.
        prices = []
    if len(prices) > 1:
        measures: dict[str, Sequence[Decimal | int | None]] = {
            "cheapest": prices,
            "fastest": [fare.minutes for fare in fares],
            "fewest stops": [fare.stops for fare in fares],
        }
        winners: dict[int, list[str]] = {}
        for merit, values in measures.items():
            if known := [(value, prices[i], i) for i, value in enumerate(values) if value is not None]:
                winners.setdefault(min(known)[2], []).append(merit)
        choices = [Choice(fare=fares[i], merits=merits) for i, merits in winners.items()]
    for choice in choices:
        choice.verdict = await _verdict(choice.fare.price, budget, rates) if budget else ""
    return choices


async def _verdict(price: Money, budget: Money, rates: Rates) -> str:
    try:
        converted, day = await rates.convert(price, budget.currency)
    except ToolError:
        return "not compared with your budget, as I have no exchange rate"
    about = f" (about {converted}, at Frankfurter's rate of {day})" if day else ""
    return f"{'within' if converted.amount <= budget.amount else 'over'} your budget{about}"
