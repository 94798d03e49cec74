"""Whose public holidays a place has. A region is a country's code, perhaps with a part of it: IE, GB-SCT, DE-BY."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from deskmate_tools import gazetteer
from deskmate_tools.countries import country_code, country_name
from deskmate_tools.gazetteer import Entry, name_key

_CLEAR_LEAD = 20
"""How many times better known a place must be than its namesake."""
_OTHER_NAMES = {
    "DE": "Saxony=SN,Hesse=HE,Thuringia=TH,Bavaria=BY,Lower Saxony=NI,Saxony-Anhalt=ST,North Rhine-Westphalia=NW,"
    "NRW=NW,Rhineland-Palatinate=RP,Mecklenburg-Western Pomerania=MV,Baden-Wuerttemberg=BW,Thueringen=TH",
    "ES": "Región de Murcia=MC,Canary Islands=CN,Comunidad Valenciana=VC,Valencian Community=VC,Comunidad de Madrid=MD,"
    "Community of Madrid=MD,Comunidad Foral de Navarra=NC,Navarre=NC,Principado de Asturias=AS,Basque Country=PV,"
    "Balearic Islands=IB,Andalusia=AN,Catalonia=CT,Castile and León=CL,Castile-La Mancha=CM",
    "AT": "Lower Austria=3,Carinthia=2,Tyrol=7,Styria=6,Upper Austria=4,Vienna=9",
    "CH": "Geneva=GE,Lucerne=LU,Saint Gallen=SG",
    "PT": "Madeira=30,Açores=20,Azores=20",
    "BR": "Federal District=DF",
    "FR": "Strasbourg=6AE,Mulhouse=6AE,Colmar=6AE,Metz=57",
}
_ONLY_THESE_DIFFER = {"FR": ("Grand Est", ("57", "6AE"))}
"""Where nearly all of a country has the same holidays: the area that holds the exceptions, and their codes."""
_AROUND_A_PLACE = re.compile(
    r"[,;/|()]| [-–] |\b(?:head ?office|offices?|hq|headquarters|remote|hybrid|campus|site|büro)\b", re.IGNORECASE
)


@cache
def parts_of(country: str) -> Mapping[str, str]:
    """The name of each part that has a calendar, by its region."""
    import holidays

    if country not in holidays.list_supported_countries(include_aliases=False):
        return {}
    known = holidays.country_holidays(country)
    names = {code: name for name, code in reversed(known.subdivisions_aliases.items())}
    return {f"{country}-{code}": names.get(code, code) for code in known.subdivisions}


def possible_regions(country: str) -> tuple[str, ...]:
    """For someone of whom only the country is known."""
    if country in _ONLY_THESE_DIFFER:
        return (country, *(f"{country}-{code}" for code in _ONLY_THESE_DIFFER[country][1]))
    return tuple(parts_of(country)) or (country,)


def all_regions() -> list[str]:
    import holidays

    countries = holidays.list_supported_countries(include_aliases=False)
    return [f"{country}-{code}" for country, codes in countries.items() for code in codes]


def region_name(region: str) -> str:
    return parts_of(region[:2]).get(region) or country_name(region[:2])


def read_region(text: str) -> str | None:
    """From a code, or from the name of a country, of a part of one or of a well-known city."""
    if re.fullmatch(r"[A-Za-z]{2}-.+", text) and (country := country_code(text[:2])):
        return region_in(country, text)
    country = country_code(text) or country_of(text)
    return country and (region_in(country, text) or country)


@lru_cache(4096)
def region_in(country: str, place: str) -> str | None:
    """Of a state, a town, or an office's name such as "Munich HQ". None unless that is certain."""
    if not (place and parts_of(country)):
        return None
    if named := _codes(country).get(name_key(place)):
        return named
    pieces = [piece for piece in _pieces(place) if country_code(piece) != country or name_key(piece) in _codes(country)]
    found = {region for piece in pieces if (region := _codes(country).get(name_key(piece)) or _of_town(country, piece))}
    return found.pop() if len(found) == 1 else None


@lru_cache(4096)
def country_of(place: str) -> str | None:
    """None unless everything in the text that names a place points to one country."""
    found = set()
    for piece in _pieces(place):
        if (len(piece) > 3 or piece in ("UK", "US", "USA")) and (code := country_code(piece)):
            found.add(code)
        elif len(piece) > 3 and (towns := _best_known(gazetteer.named([name_key(piece)]))) and not towns[0].small:
            found |= {town.country for town in towns}
    return found.pop() if len(found) == 1 else None


def _pieces(place: str) -> list[str]:
    return [piece for one in _AROUND_A_PLACE.split(place) if (piece := one.strip(" -–."))]


def _best_known(entries: list[Entry]) -> list[Entry]:
    ranked = sorted([one for one in entries if one.main] or entries, key=lambda one: -one.weight)
    return [one for one in ranked if one.weight * _CLEAR_LEAD >= ranked[0].weight]


def _of_town(country: str, name: str) -> str | None:
    everywhere = gazetteer.named([name_key(name)])
    towns = _best_known([one for one in everywhere if one.country == country])
    if towns and (towns[0].small or towns[0] not in _best_known(everywhere)):
        towns = _best_known(everywhere)  # An office may be in the far better known place of that name abroad.
    found = {_region_of(town) if town.country == country else None for town in towns}
    return found.pop() if len(found) == 1 else None


def _region_of(town: Entry) -> str | None:
    codes, country = _codes(town.country), town.country
    if country in _ONLY_THESE_DIFFER and town.region != _ONLY_THESE_DIFFER[country][0]:
        return country
    by_code = codes.get(name_key(town.region_code)) if town.region_code.isalpha() else None
    return codes.get(name_key(town.region or town.name)) or by_code or _namesakes(country).get(town.id)


@cache
def _namesakes(country: str) -> dict[int, str]:
    """The cities that a part is named for, in any language, as Italy's provinces are."""
    found = ((gazetteer.named([name]), region) for name, region in _codes(country).items() if len(name) > 3)
    return {one.id: region for towns, region in found for one in towns if one.country == country and not one.small}


@cache
def _codes(country: str) -> dict[str, str]:
    import holidays

    known = holidays.country_holidays(country)
    others = (pair.split("=") for pair in _OTHER_NAMES.get(country, "").split(",") if pair)
    names = {name: code for code in known.subdivisions for name in (code, f"{country}-{code}")}
    names |= known.subdivisions_aliases | dict(others)
    return {name_key(name): f"{country}-{code}" for name, code in names.items() if code in known.subdivisions}
