"""The travel services, with the rules that their documentation states."""

import re
from datetime import UTC, date, datetime, timedelta
from email.utils import format_datetime
from itertools import pairwise

from aiohttp import web

from tests.standins.server import StandIn, hang

KEY = "travel-key-0123456789"
MODIFIED = "Thu, 01 Jan 2026 00:00:00 GMT"


def met_forecast(start):
    """Hourly for two days, then six-hourly. From 11°C at night to 19°C by day, with 0.1 mm of rain an hour."""
    series = []
    for hour in [*range(48), *range(48, 9 * 24, 6)]:
        moment = start + timedelta(hours=hour)
        data = {"instant": {"details": {"air_temperature": 19.0 if 9 <= moment.hour < 18 else 11.0}}}
        for span in (1, 6, 12) if hour < 48 else (6, 12):
            details = {"precipitation_amount": round(0.1 * span, 1)}
            data[f"next_{span}_hours"] = {"summary": {"symbol_code": "partlycloudy_day"}, "details": details}
        series.append({"time": f"{moment:%Y-%m-%dT%H:%M:%SZ}", "data": data})
    return {"type": "Feature", "properties": {"timeseries": series}}


def flight_option(
    price,
    minutes,
    *stops,
    leaves="2031-03-12 07:20",
    arrives="2031-03-12 10:05",
    airline="Test Air",
    number="TA 1",
    cabin="Economy",
    route=("LHR", "LIS"),
):
    flights = [
        {
            "departure_airport": {"id": start, "time": leaves},
            "arrival_airport": {"id": end, "time": arrives},
            "airline": airline,
            "flight_number": f"{number}{leg}",
            "travel_class": cabin,
        }
        for leg, (start, end) in enumerate(pairwise([route[0], *stops, route[1]]))
    ]
    return {"flights": flights, "total_duration": minutes} | ({"price": price} if price else {})


def _passes(option, query):
    first = option["flights"][0]
    earliest, latest = map(int, query.get("outbound_times", "0,23").split(","))
    return (
        first["travel_class"].startswith(
            ("Economy", "Premium", "Business", "First")[int(query.get("travel_class", 1)) - 1]
        )
        and len(option["flights"]) <= (int(query.get("stops", 0)) or 9)
        and first["flight_number"].startswith(query.get("include_airlines", ""))
        and ("departure_token" in query or earliest <= int(first["departure_airport"]["time"][11:13]) <= latest)
    )


class TravelServer(StandIn):
    def __init__(self):
        super().__init__()
        self.requests = []
        self.faults = []
        """For the next requests: a status, "hang", "html", or an address to redirect to."""
        self.forecast = met_forecast(datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0))
        self.fresh_for = timedelta(minutes=30)
        self.options = [flight_option(640, 165)]
        self.flights_home = []
        """With any, a return's options carry a token, and a search with that token lists these."""
        self.recording = None
        """Sent as it is, in place of a flight search's or Open-Meteo's own reply."""
        self.has_archive = True
        self.march_celsius = 14.2
        self.rates = {("CAD", "GBP"): 0.5, ("EUR", "USD"): 1.1, ("EUR", "GBP"): 0.8, ("GBP", "EUR"): 1.25}
        self.app.router.add_get("/search", self._serpapi)
        self.app.router.add_get("/account", self._serpapi_account)
        self.app.router.add_get("/v1/{service:forecast|archive}", self._open_meteo)
        self.app.router.add_get("/v2/rate/{base}/{quote}", self._frankfurter)
        self.app.router.add_get("/api/temporal/climatology/point", self._nasa_power)
        self.app.middlewares.append(self._misbehave)
        self.app.router.add_get("/weatherapi/locationforecast/2.0/complete", self._met_norway)

    @web.middleware
    async def _misbehave(self, request, handler):
        self.requests.append(request)
        match self.faults.pop(0) if self.faults else None:
            case None:
                return await handler(request)
            case "hang":
                await hang()
            case "html":
                return web.Response(text="<html>Gateway</html>")
            case int(status):
                return web.json_response({"error": f"failed for {request.url}"}, status=status)
            case address:
                raise web.HTTPFound(address)

    async def _met_norway(self, request):
        agent = request.headers.get("User-Agent", "")
        too_exact = any(len(request.query[axis].partition(".")[2]) > 4 for axis in ("lat", "lon"))
        if not agent or agent.startswith("python-") or too_exact:
            raise web.HTTPForbidden
        expires = format_datetime(datetime.now(UTC) + self.fresh_for, usegmt=True)
        headers = {"Expires": expires, "Last-Modified": MODIFIED}
        if request.headers.get("If-Modified-Since") == MODIFIED:
            return web.Response(status=304, headers=headers)
        return web.json_response(self.forecast, headers=headers)

    async def _serpapi_account(self, request):
        return web.json_response({}, status=200 if request.query.get("api_key") == KEY else 401)

    async def _serpapi(self, request):
        query = request.query
        if query.get("api_key") != KEY:
            return web.json_response({"error": "Invalid API key."}, status=401)
        airports = f"{query['departure_id']},{query['arrival_id']}".split(",")
        well_formed = all(re.fullmatch("[A-Z]{3}", code) and code not in ("LON", "NYC", "PAR") for code in airports)
        round_trip = query.get("type", "1") == "1"
        if query["engine"] != "google_flights" or not well_formed or round_trip != ("return_date" in query):
            return web.json_response({"error": "Wrong parameters."}, status=400)
        options = [
            one for one in (self.flights_home if "departure_token" in query else self.options) if _passes(one, query)
        ]
        if round_trip and self.flights_home and "departure_token" not in query:
            options = [one | {"departure_token": f"token-{one['flights'][0]['flight_number']}"} for one in options]
        if not options and not self.recording:
            return web.json_response({"error": "Google Flights hasn't returned any results for this query."})
        metadata = {"created_at": "2030-01-02 03:04:05 UTC", "google_flights_url": "https://flights.example/?a=1&b=2"}
        body = {"search_metadata": metadata, "search_parameters": {"currency": query["currency"]}}
        return web.json_response(self.recording or body | {"other_flights": options})

    async def _open_meteo(self, request):
        """Each day's high is 20°C in the forecast. In the archive it is 10°C in even years and 20°C in odd ones."""
        query, archive = request.query, request.match_info["service"] == "archive"
        start, end = date.fromisoformat(query["start_date"]), date.fromisoformat(query["end_date"])
        latest = datetime.now(UTC).date() + timedelta(0 if archive else 15)
        status = 401 if query.get("apikey") != KEY else 403 if archive and not self.has_archive else None
        if status or end > latest or start > end or query.get("timezone") != "auto":
            return web.json_response({"error": True, "reason": "Refused."}, status=status or 400)
        days = [start + timedelta(n) for n in range((end - start).days + 1)]
        daily = {
            "time": [day.isoformat() for day in days],
            "weather_code": [61] * len(days),
            "temperature_2m_min": [5.0] * len(days),
            "temperature_2m_max": [10.0 if archive and day.year % 2 == 0 else 20.0 for day in days],
            "precipitation_sum": [1.0] * len(days),
        }
        return web.json_response(self.recording or {"daily": daily})

    async def _nasa_power(self, request):
        """Only March is known."""
        if not {"parameters", "community", "latitude", "longitude"} <= request.query.keys():
            return web.json_response({"messages": ["A parameter is missing."]}, status=422)
        unknown = dict.fromkeys("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC ANN".split(), -999.0)
        means = {"T2M": unknown | {"MAR": self.march_celsius}, "PRECTOTCORR": unknown | {"MAR": 2.0}}
        return web.json_response({"type": "Feature", "properties": {"parameter": means}})

    async def _frankfurter(self, request):
        pair = request.match_info["base"], request.match_info["quote"]
        if request.query or pair not in self.rates:
            status = 422 if request.query else 404
            return web.json_response({"status": status, "message": "No rate."}, status=status)
        return web.json_response({"date": "2030-01-01", "base": pair[0], "quote": pair[1], "rate": self.rates[pair]})
