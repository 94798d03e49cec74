"""The limits of a run, and how their layers combine."""

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

StopReason = Literal[
    "steps",
    "cost",
    "time",
    "thread_steps",
    "thread_cost",
    "user_cost",
    "workspace_cost",
    "fuel",
    "quota",
    "loop",
    "user",
]
Dollars = Annotated[Decimal, Field(ge=0, le=10**9)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]

DELEGATING_STEPS = 16
MICROS = 1_000_000
MODEL_FUEL = 100
TOOL_FUEL = 1


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    steps: PositiveInt = 8
    cost: Dollars = Decimal("0.25")
    time: Seconds = 120
    thread_steps: PositiveInt = 60
    thread_cost: Dollars = Decimal(1)
    user_cost: Dollars = Decimal(5)
    workspace_cost: Dollars = Decimal(200)
    fuel: NonNegativeInt | None = None
    quota: dict[str, NonNegativeInt] = {}
    """Most calls by tool name, or of `model`."""
    loop: PositiveInt = 3
    """The repeated call that stops the run: by default the third."""
    model_timeout: Seconds = 60
    tool_timeout: Seconds = 20
    max_tokens: PositiveInt = 8192
    """Of one reply, with its thinking. Unless it is set, `Provider.max_tokens` lowers it for a dear or local model."""

    def overridden_by(self, *layers: "Limits") -> "Limits":
        """Only what a layer sets counts, and later layers win."""
        values = self.model_dump(exclude_unset=True)
        for layer in layers:
            # Environment variables lose their case, so quotas are kept in lower case.
            quota = {name.lower(): most for name, most in (values.get("quota", {}) | layer.quota).items()}
            values |= layer.model_dump(exclude_unset=True) | {"quota": quota}
        return Limits(**values)

    def raised(self, times: int) -> "Limits":
        """After an admin has given the thread its limits this many times more."""
        more = {"thread_steps": self.thread_steps * (times + 1), "thread_cost": self.thread_cost * (times + 1)}
        return self.model_copy(update=more) if times else self


class LimitReachedError(Exception):
    """A limit refused the next call."""

    def __init__(self, reason: StopReason, detail: str = "") -> None:
        """`detail` is the tool's name, for a quota or a loop."""
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


def dollars(micros: int) -> str:
    """With as many decimals as a small amount needs."""
    if micros < 0:
        return f"-{dollars(-micros)}"
    if micros % 10_000 == 0 or micros >= MICROS:
        return f"${micros / MICROS:,.2f}"
    return f"${micros / MICROS:.4f}" if micros >= 100 else f"${micros / MICROS:.6f}"


def micros(amount: Decimal) -> int:
    return int(amount * MICROS)
