"""Exchange rates from Frankfurter."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import httpx

from deskmate_tools.errors import ToolError
from deskmate_tools.language import N_
from deskmate_tools.travel.money import Money, Price
from deskmate_tools.web import JsonService

_PAUSE_AFTER_FAILURE = timedelta(minutes=1)
"""A list converts many prices, and must not wait on a dead service for each."""


class Rates:
    def __init__(self, http: httpx.AsyncClient, base_url: str) -> None:
        self._service = JsonService(N_("The exchange rate service"), http, keep=timedelta(hours=6))
        self._base_url = base_url.rstrip("/")
        self._failed: dict[tuple[str, str], datetime] = {}

    async def priced(self, money: Money, currency: str | None) -> Price:
        """In that currency if a rate can be had, and otherwise as it is."""
        pair = money.currency, currency or money.currency
        if pair in self._failed and datetime.now(UTC) < self._failed[pair] + _PAUSE_AFTER_FAILURE:
            return Price(shown=money)
        try:
            return await self.convert(money, pair[1])
        except ToolError:
            self._failed[pair] = datetime.now(UTC)
            return Price(shown=money)

    async def exchanged(self, money: Money, currency: str) -> Money | None:
        """In that currency, or None without a rate."""
        shown = (await self.priced(money, currency)).shown
        return shown if shown.currency == currency else None

    async def convert(self, money: Money, currency: str) -> Price:
        if money.currency == currency:
            return Price(shown=money)
        body = (await self._service.get(f"{self._base_url}/v2/rate/{money.currency}/{currency}", {})).body
        try:
            rate = Decimal(str(body["rate"]))
            shown = Money(amount=round(money.amount * rate, 2), currency=currency)
            return Price(shown=shown, original=money, rate=rate, rate_of=date.fromisoformat(body["date"]))
        except (LookupError, TypeError, ValueError, ArithmeticError):
            raise self._service.unreadable() from None
