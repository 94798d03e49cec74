"""The made-up company's traveller, fares and hotels."""

from decimal import Decimal

from deskmate_tools.language import N_
from deskmate_tools.travel.fares import Fare, FlightQuery, Quote
from deskmate_tools.travel.hotels import HotelRate
from deskmate_tools.travel.money import Money
from deskmate_tools.travel.travellers import Traveller

TRAVELLER = Traveller(
    name="Alex Sample",
    home_city="London, United Kingdom",
    country="GB",
    interests="food markets, hiking, architecture",
    budget=Money(amount=Decimal(450), currency="GBP"),
)

# From, to, pounds for a return, departs, arrives, stops, minutes.
_FARES = [
    ("LHR", "LIS", 142, "07:20", "10:05", 0, 165),
    ("LGW", "BCN", 118, "08:10", "11:25", 0, 135),
    ("LHR", "BER", 126, "09:00", "11:55", 0, 115),
    ("LHR", "CDG", 109, "07:45", "10:05", 0, 80),
    ("LGW", "FCO", 155, "06:50", "10:25", 0, 155),
    ("LGW", "TFS", 236, "09:30", "14:00", 0, 270),
    ("LHR", "JFK", 489, "11:15", "14:20", 0, 485),
    ("LGW", "JFK", 412, "06:40", "14:05", 1, 745),
    ("MAN", "LIS", 168, "10:35", "13:35", 0, 180),
    ("BER", "LIS", 174, "12:10", "14:55", 0, 225),
]

# Name, city, latitude, longitude, pounds a night.
_HOTELS = [
    ("Sample Inn Baixa", "Lisbon, Portugal", 38.725, -9.15, 95),
    ("Sample Grand Avenida", "Lisbon, Portugal", 38.725, -9.15, 170),
    ("Sample Inn Eixample", "Barcelona, Spain", 41.389, 2.159, 120),
    ("Sample Inn Mitte", "Berlin, Germany", 52.524, 13.411, 105),
    ("Sample Inn Bastille", "Paris, France", 48.853, 2.349, 145),
    ("Sample Inn Midtown", "New York City, New York, United States", 40.714, -74.006, 195),
]
HOTELS = [
    HotelRate(name=name, city=city, point=(latitude, longitude), nightly=Money(amount=Decimal(pounds), currency="GBP"))
    for name, city, latitude, longitude, pounds in _HOTELS
]


class SampleFares:
    """Valid on any date."""

    async def quote(self, query: FlightQuery) -> Quote:
        fares = [
            Fare(
                origin=origin,
                destination=destination,
                price=Money(amount=Decimal(pounds), currency="GBP"),
                round_trip=True,
                airline="Sample Air",
                cabin="Economy",
                departs=departs,
                arrives=arrives,
                stops=stops,
                minutes=minutes,
            )
            for origin, destination, pounds, departs, arrives, stops, minutes in _FARES
            if origin in query.origin.airports and destination in query.destination.airports
        ]
        return Quote(source=N_("the made-up sample fare table"), fares=fares)
