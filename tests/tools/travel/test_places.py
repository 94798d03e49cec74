import pytest

from deskmate_tools.errors import ToolError
from deskmate_tools.travel.places import resolve


@pytest.mark.parametrize(
    ("typed", "label", "airport"),
    [
        ("Lisboa", "Lisbon, Portugal", "LIS"),
        ("NYC", "New York City, New York, United States", "EWR"),
        ("München", "Munich, Germany", "MUC"),
        ("paris", "Paris, France", "CDG"),
        ("Paris, Texas", "Paris, Texas, United States", "DFW"),
        ("Portland ME", "Portland, Maine, United States", "PWM"),
        ("LHR", "London Heathrow Airport (LHR), United Kingdom", "LHR"),
        ("Bali", "Bali, Indonesia", "DPS"),
        ("Goa", "Goa, India", "GOI"),
        ("Santorini", "Santorini, Greece", "JTR"),
        ("London, UK", "London, United Kingdom", "LGW"),
    ],
)
def test_a_place_resolves_and_its_label_resolves_to_it_again(typed, label, airport):
    place = resolve(typed)
    assert (place.label, airport in place.airports) == (label, True)
    assert resolve(label) == place


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("Portland", "Oregon.*Maine"),
        ("San Jose", "California.*Costa Rica"),
        ("Mexico", "Which city"),
        ("Xyzzyville", "no place"),
    ],
)
def test_doubt_is_never_settled_by_a_guess(typed, words):
    with pytest.raises(ToolError, match=words):
        resolve(typed, "US")


def test_the_home_country_settles_a_close_call():
    assert resolve("Manchester", "GB").country == "GB"
