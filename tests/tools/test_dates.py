from datetime import date

import pytest

from deskmate_tools.dates import find_date, read_date, read_day
from deskmate_tools.errors import ToolError

DAY = date(2031, 3, 25)
TODAY = date(2031, 3, 24)


@pytest.mark.parametrize("text", ["2031-03-25", "25.03.2031", "3/25/31", "25-Mar-31", "March 25th, 2031", "47932"])
def test_a_cell_holds_a_whole_date(text):
    assert read_date(text) == DAY


@pytest.mark.parametrize(("text", "why"), [("03/04/2031", "either way round"), ("March 2031", "a whole date")])
def test_a_doubtful_cell_is_an_error(text, why):
    with pytest.raises(ToolError, match=why):
        read_date(text)


@pytest.mark.parametrize("text", ["2031-03-25", "Tuesday 25 March", "25/03", "tomorrow"])
def test_a_field_holds_one_day(text):
    assert read_day(text, TODAY) == DAY


@pytest.mark.parametrize(
    "text", ["25-27 March", "25 and 27 March", "25 March, morning", "in April", "03/04", "soon", "Friday 25 March"]
)
def test_a_field_that_holds_anything_else_is_an_error(text):
    with pytest.raises(ToolError):
        read_day(text, TODAY)


@pytest.mark.parametrize(
    ("text", "day"),
    [("2031-03-25T10:00:00Z", DAY), ("on Mar. 25, 2031 by Ann", DAY), ("01/02/2031", None), ("31 June 2031", None)],
)
def test_a_documents_date_is_found_only_when_it_is_certain(text, day):
    assert find_date(text) == day
