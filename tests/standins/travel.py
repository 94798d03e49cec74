"""The travel services, with the rules that their documentation states."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

from aiohttp import web

from tests.standins.server import StandIn, hang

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


class TravelServer(StandIn):
    def __init__(self):
        super().__init__()
        self.requests = []
        self.faults = []
        """For the next requests: a status, "hang", "html", or an address to redirect to."""
        self.forecast = met_forecast(datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0))
        self.fresh_for = timedelta(minutes=30)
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
