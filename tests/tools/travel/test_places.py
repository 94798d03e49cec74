import pytest

from deskmate_tools import gazetteer
from deskmate_tools.errors import ToolError
from deskmate_tools.travel.places import resolve, resolve_as_spelt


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
        ("Mallorca", "Mallorca (Palma), Spain", "PMI"),
        ("Lake Como", "Lake Como, Italy", "MXP"),
        ("Tuscany", "Tuscany (Florence), Italy", "PSA"),
        ("Malta", "Malta (Valletta), Malta", "MLA"),
        ("Davos", "Davos, Switzerland", "ZRH"),
        ("Walldorf", "Walldorf, Germany", "FRA"),
        ("Granada, Spanien", "Granada, Spain", "GRX"),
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


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Barcelna", "Barcelona"),
        ("Edinbrugh", "Edinburgh"),
        ("Lissbon, Portugal", "Lisbon"),
        ("Amstwrdam", "Amsterdam"),
    ],
)
def test_one_slip_is_corrected_and_owned_up_to_but_never_stored(typed, name):
    assert (resolve(typed).name, resolve(typed).misspelt_as, resolve(name).misspelt_as) == (name, typed, None)
    with pytest.raises(ToolError, match=f"Is it {name}"):
        resolve_as_spelt(typed)


def test_the_table_stays_small():
    assert gazetteer.FILE.stat().st_size < 10_000_000
