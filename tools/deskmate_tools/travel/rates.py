"""Exchange rates from Frankfurter."""

from datetime import date, timedelta
from decimal import Decimal

import httpx

from deskmate_tools.travel.money import Money
from deskmate_tools.web import JsonService


class Rates:
    def __init__(self, http: httpx.AsyncClient, base_url: str) -> None:
        self._service = JsonService("The exchange rate service", http, keep=timedelta(hours=6))
        self._base_url = base_url.rstrip("/")

    async def convert(self, money: Money, currency: str) -> tuple[Money, date | None]:
        """With the date of the rate, if one was needed."""
        if money.currency == currency:
            return money, None
        body = (await self._service.get(f"{self._base_url}/v2/rate/{money.currency}/{currency}", {})).body
        try:
            amount = round(money.amount * Decimal(str(body["rate"])), 2)
            return Money(amount=amount, currency=currency), date.fromisoformat(body["date"])
        except (LookupError, TypeError, ValueError, ArithmeticError):
            raise self._service.unreadable() from None
