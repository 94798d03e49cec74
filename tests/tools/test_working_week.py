from decimal import Decimal

import pytest

from deskmate_tools.regions import read_region, region_in
from deskmate_tools.working_week import read_week

COMPANY = [Decimal("7.5")] * 7


@pytest.mark.parametrize(
    ("pattern", "days"),
    [
        ("Monday to Friday", "01234"),
        ("Part-time, 3 days a week (Mon, Tues & Thurs)", "013"),
        ("Sun–Thu", "01236"),
        ("Mon/Wed-Fri", "0234"),
        ("Mo-Do", "0123"),
        ("Di, Mi, Fr", "124"),
        ("Montag bis Mittwoch", "012"),
        ("de lunes a jueves", "0123"),
        ("du lundi au jeudi", "0123"),
        ("M-F", "01234"),
        ("Mon-Thu 9am-5pm", "0123"),
        ("Mo-Do 8:00-16:30 Uhr", "0123"),
        ("Mon 8, Tue 8, Wed 8, Thu 8, Fri 0", "0123"),
        ("Mon: 7.5h; Tue: 0h; Wed: 7.5h", "02"),
        ("Mon-Thu, Fri 0", "0123"),
        ("Mon-Thu 8, Fri 4", "01234"),
        ("30 hours, Tue-Fri", "1234"),
    ],
)
def test_named_days_are_read(pattern, days):
    assert read_week(pattern).days == tuple(map(int, days))


@pytest.mark.parametrize(
    "pattern",
    [
        *("Mon-Wed-Fri", "Fridays off", "4 days", "3 days, Mon-Fri", "Ma-Do", "Shifts", "Part time", "Teilzeit", "80%"),
        *("0.6 (FTE)", "20 (Weekly hours)", "20 hours a week", "20h", "4", "Week 1 Mon-Fri, week 2 Mon-Thu"),
    ],
)
def test_a_week_that_may_not_be_the_usual_one_is_unknown(pattern):
    assert not read_week(pattern).is_known


@pytest.mark.parametrize(
    "pattern", ["", "Full time", "1 (FTE)", "100%", "37.5 hours a week", "40 (Weekly hours)", "5 days"]
)
def test_nothing_but_full_time_is_the_usual_week(pattern):
    assert read_week(pattern).is_known


def test_a_part_time_contract_makes_the_week_unknown():
    assert not read_week("", "Permanent, part-time").is_known


@pytest.mark.parametrize(
    ("pattern", "monday"),
    [
        ("Mon-Fri 9:00-13:00", "4"),
        ("Mon-Fri 9-5", "7.5"),
        ("Mon-Thu 8am-6pm", "10"),
        ("Mon-Fri, 20 hours a week", "4"),
        ("Mon-Fri 20h", "4"),
        ("Mon-Thu; 24 (Weekly hours)", "6"),
        ("Mon-Fri; 0.5 (FTE)", "3.75"),
        ("Mon 6:30, Tue 4", "6.5"),
        ("Mon-Thu, Fri 4", "7.5"),
    ],
)
def test_a_days_hours(pattern, monday):
    assert read_week(pattern).hours_on(0, COMPANY) == Decimal(monday)


@pytest.mark.parametrize(
    ("place", "region"),
    [
        *[("Scotland", "GB-SCT"), ("Edinburgh", "GB-SCT"), ("London Office", "GB-ENG"), ("Cardiff, UK", "GB-WLS")],
        *[("Bavaria", "DE-BY"), ("München HQ", "DE-BY"), ("Dresden", "DE-SN"), ("Bremen", "DE-HB"), ("de-by", "DE-BY")],
        *[("Catalonia", "ES-CT"), ("Madrid", "ES-MD"), ("Geneva", "CH-GE"), ("Milan", "IT-MI"), ("Paris", "FR")],
        *[("Strasbourg", "FR-6AE"), ("Sydney", "AU-NSW"), ("Dublin", "IE"), ("Remote - Germany", "DE")],
        *[("Remote", None), ("HQ", None), ("Atlanta, Georgia", None), ("Home", None)],
    ],
)
def test_a_places_region(place, region):
    assert read_region(place) == region


@pytest.mark.parametrize("place", ["Remote", "Boston", "United Kingdom", "London / Glasgow"])
def test_what_names_no_one_nation_gives_none(place):
    assert region_in("GB", place) is None
