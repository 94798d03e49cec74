"""BambooHR's API: its shapes, its strings for numbers, and its readiness to book the same leave twice."""

import base64
from collections import defaultdict
from functools import partial

from aiohttp import web

from tests.standins.server import StandIn, hang

KEY = "bamboo-key-0123456789"
TYPES = {"78": ("Vacation", "days"), "2": ("Sick", "days"), "9": ("Time off in lieu", "hours"), "4": ("Unpaid", "days")}


def employee(first, last, email, **profile):
    blank = dict.fromkeys(("state", "reportsToId", "reportsToName"))
    usual = {"country": "Germany", "location": "Berlin", "hireDate": "2021-09-01", "employmentStatus": "Full-Time"}
    return {"firstName": first, "lastName": last, "workEmail": email, "status": "Active"} | blank | usual | profile


class BambooServer(StandIn):
    def __init__(self):
        super().__init__()
        self.staff = {
            "7": employee("Ann", "Archer", "Ann@Example.com", reportsToId="8", reportsToName="Bob Baker"),
            "8": employee("Bob", "Baker", "bob@example.com", country="United States", state="CA", location="Remote"),
            "9": employee("Cy", "Gone", "cy@example.com", status="Inactive"),
        }
        self.allowances = {"7": {"78": 17.5, "9": 12, "4": None}, "8": {"78": 3.25}}
        self.earned = {}
        """By day, what is added to everyone's Vacation."""
        self.leave = []
        self.holidays = {}
        self.without_approval = {"2"}
        self.hidden_fields = set()
        self.page_size = 2500
        self.calls = []
        self.faults = defaultdict(list)
        """By handler: a status, "hang", "done-then-hang", "done-then-502", "late", "html" or None, for each call."""
        self._late = []
        for method, path, handler in (
            ("GET", "employees", self._list),
            ("GET", "employees/{id}", self._profile),
            ("GET", "meta/time_off/types", self._types),
            ("GET", "employees/{id}/time_off/calculator", self._balances),
            ("GET", "time_off/requests", self._requests),
            ("GET", "time_off/whos_out", self._out),
            ("PUT", "employees/{id}/time_off/request", self._create),
            ("PUT", "time_off/requests/{id}/status", self._status),
        ):
            self.app.router.add_route(method, f"/api/v1/{path}", self._guarded(handler))

    def book(self, employee_id, type_id, dates, status="approved", start=None, end=None, note=""):
        """`dates` gives each day's amount."""
        name, unit = TYPES[type_id]
        self.leave.append(
            {
                "id": str(1001 + len(self.leave)),
                "employeeId": employee_id,
                "status": {"lastChanged": "2020-01-01", "lastChangedByUserId": "99", "status": status},
                "name": "{firstName} {lastName}".format(**self.staff[employee_id]),
                "start": str(start or min(dates)),
                "end": str(end or max(dates)),
                "created": "2020-01-01",
                "type": {"id": type_id, "name": name, "icon": "time-off-calendar"},
                "amount": {"unit": unit, "amount": f"{sum(dates.values()):g}"},
                "actions": {"view": True, "edit": True, "cancel": True, "approve": True, "deny": True, "bypass": True},
                "dates": {str(day): f"{amount:g}" for day, amount in dates.items()},
                "notes": {"employee": note} if note else {},
            }
        )
        return self.leave[-1]

    def deliver_late(self):
        while self._late:
            self._late.pop()()

    def count(self, name):
        return self.calls.count(name)

    def _guarded(self, handler):
        name = handler.__name__.strip("_")

        async def handle(request):
            self.calls.append(name)
            if request.headers.get("Authorization") != f"Basic {base64.b64encode(f'{KEY}:x'.encode()).decode()}":
                return web.Response(status=401)
            if request.headers.get("Accept") != "application/json":
                return web.Response(text="<?xml version='1.0'?><reply/>", content_type="text/xml")
            body = await request.json() if request.can_read_body else None
            fault = self.faults[name].pop(0) if self.faults[name] else None
            if isinstance(fault, int):
                return web.Response(status=fault, headers={"Retry-After": "0", "X-BambooHR-Error-Message": "No way"})
            if fault == "html":
                return web.Response(text="<html>Sign in</html>", content_type="text/html")
            if fault == "late":
                self._late.append(partial(handler, request, body))
            if fault in ("hang", "late"):
                await hang()
            reply = handler(request, body)
            if fault == "done-then-hang":
                await hang()
            if fault == "done-then-502":
                return web.Response(status=502)
            return reply if isinstance(reply, web.Response) else web.json_response(reply)

        return handle

    def _list(self, request, _):
        wanted = request.query.get("filter[status]")
        listed = [(number, one) for number, one in self.staff.items() if wanted in (None, one["status"].lower())]
        start = int(request.query.get("page[after]", "c0")[1:])
        end = start + self.page_size
        fields = ["firstName", "lastName", "status", *request.query.get("fields", "").split(",")]
        data = [
            {"employeeId": number, "preferredName": None}
            | {field: None if field in self.hidden_fields else one[field] for field in fields}
            for number, one in listed[start:end]
        ]
        return {"data": data, "meta": {"page": {"nextCursor": f"c{end}" if end < len(listed) else None}}}

    def _profile(self, request, _):
        one = self.staff[request.match_info["id"]]
        fields = [field for field in request.query["fields"].split(",") if field not in self.hidden_fields]
        return {"id": request.match_info["id"]} | {field: one[field] for field in fields if field in one}

    def _types(self, *_):
        hours = {"Saturday": "0", "Sunday": "0", "default": "8", "Friday": "6"}
        return {
            "timeOffTypes": [{"id": number, "name": name, "units": unit} for number, (name, unit) in TYPES.items()],
            "defaultHours": [{"name": name, "amount": amount} for name, amount in hours.items()],
        }

    def _balances(self, request, _):
        who, rows = request.match_info["id"], []
        for number, allowance in self.allowances.get(who, {}).items():
            used = sum(
                float(amount)
                for one in self.leave
                if (one["employeeId"], one["type"]["id"], one["status"]["status"]) == (who, number, "approved")
                for day, amount in one["dates"].items()
                if day <= request.query["end"]
            )
            used -= sum(
                more for day, more in self.earned.items() if number == "78" and str(day) <= request.query["end"]
            )
            name, unit = TYPES[number]
            kind = "discretionary" if allowance is None else "accruing"
            balance = {"balance": f"{(allowance or 0) - used:.2f}", "usedYearToDate": f"{used:.2f}"}
            rows.append({"timeOffType": number, "name": name, "units": unit, "policyType": kind} | balance)
        return rows

    def _overlapping(self, request):
        return [
            one for one in self.leave if one["start"] <= request.query["end"] and one["end"] >= request.query["start"]
        ]

    def _requests(self, request, _):
        return [
            one for one in self._overlapping(request) if request.query.get("employeeId") in (None, one["employeeId"])
        ]

    def _out(self, request, _):
        away = [
            {"id": int(one["id"]), "type": "timeOff", "employeeId": int(one["employeeId"])}
            | {key: one[key] for key in ("name", "start", "end")}
            for one in self._overlapping(request)
            if one["status"]["status"] == "approved" and request.query.get("filter") == "off"
        ]
        return away + [
            {"id": 1, "type": "holiday", "name": name, "start": str(day), "end": str(day)}
            for day, name in self.holidays.items()
            if request.query["start"] <= str(day) <= request.query["end"]
        ]

    def _create(self, request, body):
        type_id = str(body["timeOffTypeId"])
        status = "approved" if type_id in self.without_approval else body["status"]
        dates = {one["ymd"]: one["amount"] for one in body["dates"]}
        note = "".join(one["note"] for one in body.get("notes", []))
        for one in self.leave:
            if one["id"] == str(body.get("previousRequest")):
                one["status"]["status"] = "superceded"
        created = self.book(request.match_info["id"], type_id, dates, status, body["start"], body["end"], note)
        return web.json_response(created, status=201, headers={"Location": f"/time_off/requests/{created['id']}"})

    def _status(self, request, body):
        [one] = [one for one in self.leave if one["id"] == request.match_info["id"]]
        one["status"]["status"] = body["status"]
        one["notes"] |= {"manager": body["note"]} if body.get("note") else {}
        return web.Response()
