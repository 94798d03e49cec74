from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskmate_tools.calculator import calculate
from deskmate_tools.errors import ToolError


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("0.1 + 0.2", "0.3"),
        ("1 / 3 * 3", "1"),
        ("1,200 × 15%", "180"),
        ("min(1,200)", "1"),
        ("round(2.5)", "3"),
        ("round(-1.005, 2)", "-1.01"),
        ("days_between('2028-02-27', '2028-03-02')", "4"),
        ("days_between(2030-01-07, add_days(2030-01-07, 6 * 7)) + 1", "43"),
        ("2 ^ -2", "0.25"),
        ("17 % 5 + ceil(7 / 2)", "6"),
        ("12345678901234567890.1 + 0.1", "12345678901234567890.2"),
    ],
)
def test_arithmetic_is_exact(expression, value):
    result = calculate(expression)
    assert (f"{result.value:f}", result.exact) == (value, True)


def test_calendar_days_are_added_across_weekends_and_months():
    result = calculate("add_days('2030-01-25', 10)")
    assert str(result.value) == "2030-02-04"
    assert not result.periods


def test_an_endless_decimal_is_marked_as_rounded():
    result = calculate("2 / 3")
    assert (result.value, result.exact, result.inputs) == (Decimal("0.666666666667"), False, (2, 3))


@pytest.mark.parametrize(
    "expression",
    [
        "9**9**9",
        "(0.1**400)**400",
        "1e999999999",
        "round(1, 10**9)",
        "1/0",
        "add_days('2030-01-07', 0.5)",
        "add_days('2030-01-07', 10**9)",
        "2**0.5",
        "14 days",
        "True",
        "'a'*3",
        "open('x')",
        "(1).real",
        "",
        "1+" * 200 + "1",
    ],
)
def test_anything_else_is_refused(expression):
    with pytest.raises(ToolError):
        calculate(expression)


@given(st.text("0123456789.+-*/%(), ejx_minroud\0", max_size=25))
def test_any_text_gives_a_number_or_a_readable_error(expression):
    try:
        assert calculate(expression).value.is_finite()
    except ToolError as error:
        assert str(error).endswith(".")
