"""Exact arithmetic on expressions that a model wrote. Nothing is passed to `eval`."""

import ast
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction

from deskmate_tools.errors import ToolError

MAX_LENGTH = 300
MAX_EXPONENT = 400
MAX_MAGNITUDE = 10**30
_MAX_BITS = 20_000
_DECIMALS = 12
_HINT = "Use plain numbers, + - * / // % **, brackets, min, max, abs, round, floor and ceil, with no units."


@dataclass(frozen=True)
class Calculation:
    value: Decimal
    exact: bool
    """False when the value has no end as a decimal, or a very distant one, and was rounded."""
    inputs: tuple[Decimal, ...]


def calculate(expression: str) -> Calculation:
    if len(expression) > MAX_LENGTH:
        raise ToolError(f"The expression is longer than {MAX_LENGTH} characters.")
    source = _as_python(expression)
    inputs: list[Decimal] = []
    try:
        value = _evaluate(ast.parse(source, mode="eval").body, source, inputs)
    except ZeroDivisionError:
        raise ToolError("That divides by zero.") from None
    except (SyntaxError, ValueError, TypeError, ArithmeticError):
        raise ToolError(f"That is not arithmetic. {_HINT}") from None
    rounded = _round(value, Fraction(_DECIMALS))
    decimal = Context(prec=60).divide(Decimal(rounded.numerator), Decimal(rounded.denominator))
    return Calculation(decimal, rounded == value, tuple(inputs))


def _as_python(expression: str) -> str:
    source = expression.strip().translate(str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**"}))
    if not re.search(r"[a-z]\s*\(", source):
        # Inside min(1,200) the comma separates arguments; elsewhere it groups thousands.
        source = re.sub(r"(?<=\d),(?=\d{3}\b)", "", source)
    return re.sub(r"(\d[\d.]*)%(?!\s*[\d(])", r"(\1/100)", source)


def _evaluate(node: ast.expr, source: str, inputs: list[Decimal]) -> Fraction:
    def part(child: ast.expr) -> Fraction:
        return _evaluate(child, source, inputs)

    match node:
        case ast.Constant(value=int() | float()):
            # Read the digits as written: 0.1 must not pass through a float.
            number = Decimal(ast.get_source_segment(source, node) or "")
            if abs(number.adjusted()) > MAX_EXPONENT:
                raise ToolError("That number is too large or too small to calculate with.")
            inputs.append(number)
            value = Fraction(number)
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            value = -part(operand) if isinstance(sign, ast.USub) else part(operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            value = Fraction(_OPERATORS[type(op)](part(left), part(right)))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
            value = Fraction(_FUNCTIONS[name](*map(part, args)))
        case _:
            raise ValueError(source)
    if abs(value) > MAX_MAGNITUDE or value.denominator.bit_length() > _MAX_BITS:
        raise ToolError("The result is too large to calculate.")
    return value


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
