"""What German, Spanish and French call a place. The Unicode CLDR knows the countries and most capitals."""

from babel import Locale

_LANGUAGES = ("de", "es", "fr")
_OTHER_CITIES = {
    ("Antwerp", "BE"): ("Antwerpen", "Amberes", "Anvers"),
    ("Barcelona", "ES"): ("Barcelona", "Barcelona", "Barcelone"),
    ("Basel", "CH"): ("Basel", "Basilea", "Bâle"),
    ("Beijing", "CN"): ("Peking", "Pekín", "Pékin"),
    ("Cape Town", "ZA"): ("Kapstadt", "Ciudad del Cabo", "Le Cap"),
    ("Cologne", "DE"): ("Köln", "Colonia", "Cologne"),
    ("Edinburgh", "GB"): ("Edinburgh", "Edimburgo", "Édimbourg"),
    ("Florence", "IT"): ("Florenz", "Florencia", "Florence"),
    ("Geneva", "CH"): ("Genf", "Ginebra", "Genève"),
    ("Genoa", "IT"): ("Genua", "Génova", "Gênes"),
    ("Gothenburg", "SE"): ("Göteborg", "Gotemburgo", "Göteborg"),
    ("Hamburg", "DE"): ("Hamburg", "Hamburgo", "Hambourg"),
    ("Hanover", "DE"): ("Hannover", "Hannover", "Hanovre"),
    ("Kraków", "PL"): ("Krakau", "Cracovia", "Cracovie"),
    ("Milan", "IT"): ("Mailand", "Milán", "Milan"),
    ("Munich", "DE"): ("München", "Múnich", "Munich"),
    ("Naples", "IT"): ("Neapel", "Nápoles", "Naples"),
    ("New York City", "US"): ("New York", "Nueva York", "New York"),
    ("Nice", "FR"): ("Nizza", "Niza", "Nice"),
    ("Nuremberg", "DE"): ("Nürnberg", "Núremberg", "Nuremberg"),
    ("Porto", "PT"): ("Porto", "Oporto", "Porto"),
    ("Seville", "ES"): ("Sevilla", "Sevilla", "Séville"),
    ("Strasbourg", "FR"): ("Straßburg", "Estrasburgo", "Strasbourg"),
    ("The Hague", "NL"): ("Den Haag", "La Haya", "La Haye"),
    ("Turin", "IT"): ("Turin", "Turín", "Turin"),
    ("Venice", "IT"): ("Venedig", "Venecia", "Venise"),
}


def city_in(language: str, name: str, country: str, timezone: str) -> str:
    if language not in _LANGUAGES:
        return name
    if names := _OTHER_CITIES.get((name, country)):
        return names[_LANGUAGES.index(language)]
    names_its_zone = timezone.rpartition("/")[2].replace("_", " ") == name
    return str(Locale(language).time_zones.get(timezone, {}).get("city", name)) if names_its_zone else name


def country_in(language: str, code: str, english: str) -> str:
    return str(Locale(language).territories.get(code, english)) if language in _LANGUAGES else english
