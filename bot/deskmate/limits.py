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
    """The most steps in a run. For travel, writing and a run that delegates, the default is 16."""
    cost: Dollars = Decimal("0.25")
    """The most US dollars for a run."""
    time: Seconds = 120
    """The most seconds for a run's model and tool calls. Waiting in a queue or through an outage does not count."""
    thread_steps: PositiveInt = 60
    """The most steps in all runs of a thread."""
    thread_cost: Dollars = Decimal(1)
    """The most US dollars for a thread."""
    user_cost: Dollars = Decimal(5)
    """The most US dollars for one person in a day."""
    workspace_cost: Dollars = Decimal(200)
    """The most US dollars in a calendar month."""
    fuel: NonNegativeInt | None = None
    """The most work in a run. A model call is 100, a tool call 1, and a call that is not run 0."""
    quota: dict[str, NonNegativeInt] = {}
    """The most calls in a run, by tool name or of `model`."""
    loop: PositiveInt = 3
    """The repeated call that stops the run. Earlier repeats are not run, and the model is told so."""
    model_timeout: Seconds = 60
    """Seconds for one model call."""
    tool_timeout: Seconds = 20
    """Seconds for one tool call."""
    max_tokens: PositiveInt = 8192
    """The longest reply, thinking included.

    Unless it is set, a local model gets 2,048, and a dear one gets what a third of the run's budget buys, but at least
    2,048.
    """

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
