"""An amount that never travels without its currency."""

import re
from collections.abc import Iterable
from datetime import date
from decimal import Decimal

from pydantic import BaseModel, ConfigDict

from deskmate_tools.countries import CURRENCIES
from deskmate_tools.errors import ToolError
from deskmate_tools.language import _

# The dollar sign is left out: too many currencies use it.
_SYMBOLS = {"GBP": "£", "EUR": "€"}
_TYPED = {"£": "GBP", "€": "EUR", "₹": "INR", "US$": "USD", "C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD"}
_AMOUNT = re.compile(r"(?P<before>[^\d\s.,()+−-]*)\s*(?P<digits>\d[\d.,'’\s]*?)(?:[.,]-)?\s*(?P<after>[^\d\s.,()+−-]*)")


class Money(BaseModel):
    model_config = ConfigDict(frozen=True)

    amount: Decimal
    currency: str

    def __mul__(self, times: int) -> "Money":
        return Money(amount=self.amount * times, currency=self.currency)

    def __str__(self) -> str:
        digits = f"{self.amount:,.0f}" if self.amount == int(self.amount) else f"{self.amount:,.2f}"
        return f"{_SYMBOLS.get(self.currency, self.currency + ' ')}{digits}"


class Price(BaseModel):
    """An amount in the traveller's currency, with the original beside it if that differs."""

    shown: Money
    original: Money | None = None
    rate: Decimal | None = None
    rate_of: date | None = None

    def __str__(self) -> str:
        return f"{self.shown} ({self.original})" if self.original else str(self.shown)


def read_money(text: str, currency: str = "") -> Money:
    """As people type it: £1,200.50, 1.200,50 €, CAD 640. The messages leave the amount out, as it may be private."""
    match = _AMOUNT.fullmatch(text.strip())
    if not match or len(match["digits"]) > 20:
        raise ToolError(_("write an amount with its currency, such as 450 GBP"))
    signs = [sign.upper() for sign in (match["before"], match["after"], currency.strip()) if sign]
    named = {_TYPED.get(sign, sign) for sign in signs if sign not in ("$", "¥")}
    if not named <= CURRENCIES or not named:
        raise ToolError(_("name the currency by its code, such as USD, CAD or EUR, with no other words"))
    if len(named) > 1 or ("$" in signs and named & _SYMBOLS.keys()):
        raise ToolError(_("two different currencies are given"))
    return Money(amount=_number(re.sub(r"['’\s]", "", match["digits"])), currency=named.pop())


def _number(digits: str) -> Decimal:
    if re.fullmatch(r"\d{1,3}\.\d{3}", digits):
        raise ToolError(_("a full stop before three digits could be thousands or decimals; write it without one"))
    for thousands, point in (",.", ".,"):
        if re.fullmatch(rf"(\d+|\d{{1,3}}(\{thousands}\d{{2,3}})*\{thousands}\d{{3}})(\{point}\d{{1,2}})?", digits):
            return Decimal(digits.replace(thousands, "").replace(point, "."))
    raise ToolError(_("the amount is not a number"))


def add_up(amounts: Iterable[Money]) -> list[Money]:
    """One sum for each currency."""
    sums: dict[str, Decimal] = {}
    for one in amounts:
        sums[one.currency] = sums.get(one.currency, Decimal(0)) + one.amount
    return [Money(amount=amount, currency=currency) for currency, amount in sums.items()]
