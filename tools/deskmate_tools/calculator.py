"""Exact arithmetic on expressions that a model wrote. Nothing is passed to `eval`."""

import ast
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Context, Decimal
from fractions import Fraction

from deskmate_tools.errors import ToolError
from deskmate_tools.working_days import Calendar

MAX_LENGTH = 300
MAX_EXPONENT = 400
MAX_MAGNITUDE = 10**30
_MAX_BITS = 20_000
_DECIMALS = 12
_HINT = (
    "Use plain numbers with no units, + - * / // % **, brackets, min, max, abs, round, floor and ceil, or "
    "days_between, add_days, working_days and add_working_days with dates as 'YYYY-MM-DD'."
)


@dataclass(frozen=True)
class Calculation:
    value: Decimal | date
    exact: bool
    """False when the value has no end as a decimal, or a very distant one, and was rounded."""
    inputs: tuple[Decimal, ...]
    counts_days: bool
    periods: tuple[tuple[date, date], ...]
    """Those in which it left out weekends and holidays."""


def calculate(expression: str, calendar: Calendar | None = None) -> Calculation:
    if len(expression) > MAX_LENGTH:
        raise ToolError(f"The expression is longer than {MAX_LENGTH} characters.")
    reader = _Reader(_as_python(expression), calendar or Calendar())
    counts_days = "days" in reader.source
    try:
        tree = ast.parse(reader.source, mode="eval").body
        if isinstance(tree, ast.Call) and getattr(tree.func, "id", "") in ("add_days", "add_working_days"):
            return Calculation(reader.day(tree), True, tuple(reader.inputs), counts_days, tuple(reader.periods))
        value = reader.number(tree)
    except ZeroDivisionError:
        raise ToolError("That divides by zero.") from None
    except (SyntaxError, ValueError, TypeError, ArithmeticError):
        raise ToolError(f"That is not arithmetic. {_HINT}") from None
    rounded = _round(value, Fraction(_DECIMALS))
    decimal = Context(prec=60).divide(Decimal(rounded.numerator), Decimal(rounded.denominator))
    return Calculation(decimal, rounded == value, tuple(reader.inputs), counts_days, tuple(reader.periods))


def _as_python(expression: str) -> str:
    source = expression.strip().translate(str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**"}))
    source = re.sub(r"""(?<=[(,])\s*(\d{4}-\d\d-\d\d)(?=\s*[,)])""", r"'\1'", source) if "days" in source else source
    if not re.search(r"[a-z]\s*\(", source):
        # Inside min(1,200) the comma separates arguments; elsewhere it groups thousands.
        source = re.sub(r"(?<=\d),(?=\d{3}\b)", "", source)
    return re.sub(r"(\d[\d.]*)%(?!\s*[\d(])", r"(\1/100)", source)


@dataclass
class _Reader:
    source: str
    calendar: Calendar
    inputs: list[Decimal] = field(default_factory=list)
    periods: list[tuple[date, date]] = field(default_factory=list)

    def number(self, node: ast.expr) -> Fraction:
        match node:
            case ast.Constant(value=int() | float()):
                # Read the digits as written: 0.1 must not pass through a float.
                written = Decimal(ast.get_source_segment(self.source, node) or "")
                if abs(written.adjusted()) > MAX_EXPONENT:
                    raise ToolError("That number is too large or too small to calculate with.")
                self.inputs.append(written)
                value = Fraction(written)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                value = -self.number(operand) if isinstance(sign, ast.USub) else self.number(operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                value = Fraction(_OPERATORS[type(op)](self.number(left), self.number(right)))
            case ast.Call(func=ast.Name(id="working_days"), args=[first, last], keywords=[]):
                self.periods.append((self.day(first), self.day(last)))
                value = Fraction(self.calendar.count(*self.periods[-1]))
            case ast.Call(func=ast.Name(id="days_between"), args=[first, last], keywords=[]):
                value = Fraction((self.day(last) - self.day(first)).days)
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
                value = Fraction(_FUNCTIONS[name](*map(self.number, args)))
            case _:
                raise ValueError(self.source)
        if abs(value) > MAX_MAGNITUDE or value.denominator.bit_length() > _MAX_BITS:
            raise ToolError("The result is too large to calculate.")
        return value

    def day(self, node: ast.expr) -> date:
        match node:
            case ast.Constant(value=str(written)):
                return date.fromisoformat(written)
            case ast.Call(func=ast.Name(id="add_days" | "add_working_days" as name), args=[start, days], keywords=[]):
                if (number := self.number(days)).denominator != 1:
                    raise ToolError("Only whole days can be added.")
                if name == "add_days":
                    return self.day(start) + timedelta(number.numerator)
                end = self.calendar.add(begin := self.day(start), number.numerator)
                self.periods.append((min(begin, end), max(begin, end)))
                return end
        raise ValueError(self.source)


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent.denominator != 1 or abs(exponent) > MAX_EXPONENT:
        raise ToolError(f"A power needs a whole exponent of at most {MAX_EXPONENT}.")
    if base.denominator.bit_length() * abs(exponent) > _MAX_BITS:
        raise ToolError("The result is too large to calculate.")
    return base**exponent.numerator


def _round(value: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Halves go away from zero, as on a payslip, not to the even neighbour."""
    scale = _power(Fraction(10), places)
    magnitude = math.floor(abs(value) * scale + Fraction(1, 2)) / scale
    return -magnitude if value < 0 else magnitude


_OPERATORS: dict[type[ast.operator], Callable[[Fraction, Fraction], Fraction | int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}
_FUNCTIONS: dict[str, Callable[..., Fraction | int]] = {
    "min": min,
    "max": max,
    "abs": abs,
    "round": _round,
    "floor": math.floor,
    "ceil": math.ceil,
}
