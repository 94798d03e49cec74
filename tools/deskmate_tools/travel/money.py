"""An amount that never travels without its currency."""

from decimal import Decimal

from pydantic import BaseModel, ConfigDict

# The dollar sign is left out: too many currencies use it.
SYMBOLS = {"GBP": "£", "EUR": "€"}


class Money(BaseModel):
    model_config = ConfigDict(frozen=True)

    amount: Decimal
    currency: str

    def __str__(self) -> str:
        digits = f"{self.amount:,.0f}" if self.amount == int(self.amount) else f"{self.amount:,.2f}"
        return f"{SYMBOLS.get(self.currency, self.currency + ' ')}{digits}"
