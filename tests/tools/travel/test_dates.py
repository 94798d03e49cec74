from datetime import date

import pytest

from deskmate_tools.errors import ToolError
from deskmate_tools.travel.dates import checked, read_dates

TUESDAY = date(2030, 12, 31)


@pytest.mark.parametrize(
    ("text", "start", "end", "assumed"),
    [
        ("tomorrow", "2031-01-01", None, False),
        ("Lisbon 12-15 March", "2031-03-12", "2031-03-15", False),
        ("March 12th to 15th", "2031-03-12", "2031-03-15", False),
        ("from 28 feb to 3 march", "2031-02-28", "2031-03-03", False),
        ("Mar 28 - Apr 2", "2031-03-28", "2031-04-02", False),
        ("31 Dec to 3 Jan", "2030-12-31", "2031-01-03", False),
        ("30 Dec to 3 Jan 2033", "2032-12-30", "2033-01-03", False),
        ("2031-05-01 until 2031-05-09", "2031-05-01", "2031-05-09", False),
        ("on 25/03 for a week", "2031-03-25", "2031-04-01", False),
        ("between 2 and 9 March", "2031-03-02", "2031-03-09", False),
        ("out on 2 March and back on 9 March", "2031-03-02", "2031-03-09", False),
        ("29 February", "2032-02-29", None, False),
        ("Friday to Monday", "2031-01-03", "2031-01-06", False),
        ("next Friday for two nights", "2031-01-10", "2031-01-12", False),
        ("this weekend", "2031-01-04", "2031-01-05", False),
        ("next week", "2031-01-06", "2031-01-10", False),
        ("somewhere warm in March under £300", "2031-03-12", "2031-03-15", True),
        ("a week in Lisbon", "2031-01-01", "2031-01-08", True),
        ("in 2 weeks", "2031-01-14", "2031-01-17", True),
    ],
)
def test_dates_are_read_as_people_write_them(text, start, end, assumed):
    dates = read_dates(text, TUESDAY)
    assert (str(dates.start), dates.end and str(dates.end), dates.assumed) == (start, end, assumed)


@pytest.mark.parametrize("text", ["May I go to Lisbon?", "Four of us, under £300", "my budget is 1.200"])
def test_other_words_are_no_dates(text):
    assert read_dates(text, TUESDAY) is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("yesterday", "in the past"),
        ("20 December", "in the past"),
        ("3 March 2020", "in the past"),
        ("15-12 March", "before the departure"),
        ("20 April to 10 March", "before the departure"),
        ("03/04", "two ways"),
        ("03-04-2031", "two ways"),
        ("31 February", "not a date"),
        ("2 and 9 March", "one period"),
        ("2, 9 March", "one period"),
        ("March 2 or 9", "one period"),
        ("Monday 3 March and Monday 10 March", "one period"),
        ("Monday and Thursday", "one period"),
        ("2 to 4 March, then 9 March", "one period"),
    ],
)
def test_doubtful_dates_get_a_question(text, words):
    with pytest.raises(ToolError, match=rf"{words}.*\?$"):
        checked(read_dates(text, TUESDAY), TUESDAY)
