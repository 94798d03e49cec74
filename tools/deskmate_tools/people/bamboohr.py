"""BambooHR, through version 1 of its API."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date
from decimal import Decimal
from typing import Any
from urllib.parse import quote

import httpx

from deskmate_tools.countries import country_code
from deskmate_tools.errors import ToolError
from deskmate_tools.language import N_, _
from deskmate_tools.people.employee import Balance, Employee
from deskmate_tools.people.leave import Absence, InDoubtError, LeaveRequest, LeaveType, NewRequest, Status
from deskmate_tools.text import shorten
from deskmate_tools.web import Patience, ServiceError, with_retries

TIMEOUT = httpx.Timeout(8, connect=4)
PAUSES = (0.3, 1.0)
_LONGEST_WAIT = {False: 3, True: 120}
"""Seconds of `Retry-After` to sit out: while someone waits for an answer, and in the background."""
_REFUSALS = {
    401: N_("BambooHR does not accept our API key. An admin needs to replace it."),
    403: N_("BambooHR does not allow this with our API key, or the feature is off."),
    429: N_("BambooHR is limiting our requests. Try again in a few minutes."),
}


class Api:
    def __init__(self, http: httpx.AsyncClient, url: str, key: str) -> None:
        self._http = http
        self._base = f"{url.rstrip('/').removesuffix('/api/v1')}/api/v1"
        self._key = key

    async def get(self, path: str, query: Mapping[str, str] | None = None, *, patient: bool = False) -> Any:
        patience = Patience(PAUSES, PAUSES, _LONGEST_WAIT[patient])
        try:
            response = await with_retries(lambda: self._send("GET", path, params=query), patience)
        except httpx.TimeoutException:
            raise ServiceError(_("BambooHR did not answer in time.")) from None
        except httpx.HTTPError:
            raise ServiceError(_("BambooHR could not be reached.")) from None
        if not response.is_success:
            raise self._refusal(response)
        try:
            return response.json()
        except ValueError:
            raise unreadable() from None

    async def put(self, path: str, body: Mapping[str, Any]) -> None:
        try:
            response = await self._send("PUT", path, json=body)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout):
            raise ServiceError(_("BambooHR could not be reached.")) from None
        except httpx.HTTPError:
            raise InDoubtError(_("BambooHR did not answer in time.")) from None
        if response.is_server_error:
            raise InDoubtError(str(self._refusal(response)))
        if not response.is_success:
            raise self._refusal(response)

    async def _send(self, method: str, path: str, **content: Any) -> httpx.Response:
        # Without the header, several endpoints answer in XML. A redirect leads to the sign-in page.
        return await self._http.request(
            method,
            f"{self._base}/{path}",
            auth=(self._key, "x"),
            headers={"Accept": "application/json"},
            timeout=TIMEOUT,
            follow_redirects=False,
            **content,
        )

    def _refusal(self, response: httpx.Response) -> ServiceError:
        status = response.status_code
        otherwise = N_("BambooHR is having trouble.") if response.is_server_error else N_("BambooHR refused this.")
        said = shorten(response.headers.get("X-BambooHR-Error-Message", "").replace(self._key, "…"), 200)
        return ServiceError(f"{_(_REFUSALS.get(status, otherwise))} (HTTP {status}{said and ': '}{said})", status)


def unreadable() -> ServiceError:
    return ServiceError(_("BambooHR sent a reply that I cannot read."))


_STAFF_SECONDS = 300
"""How long the list of addresses is trusted. The API cannot look one up."""
_PROFILES_AT_ONCE = 4
_PROFILE_FIELDS = (
    "country,state,location,hireDate,employmentStatus,reportsToId,reportsToName,employeeNumber,jobTitle,department"
)
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_STATUSES: dict[str, Status] = {
    "requested": "pending",
    "approved": "approved",
    "denied": "denied",
    "declined": "denied",
    "canceled": "withdrawn",
    "superceded": "replaced",
}


class BambooHR:
    name = "BambooHR"

    def __init__(self, http: httpx.AsyncClient, url: str, key: str) -> None:
        self._api = Api(http, url, key)
        self._ids: dict[str, str] = {}
        self._ids_expire = 0.0

    async def employees(self) -> list[Employee]:
        staff = await self._staff(patient=True)
        emails = {str(entry["employeeId"]): email for email, entry in staff.items()}
        listed, employees = list(staff.items()), []
        for start in range(0, len(listed), _PROFILES_AT_ONCE):
            batch = (self._profile(email, entry, emails) for email, entry in listed[start : start + _PROFILES_AT_ONCE])
            employees += await asyncio.gather(*batch)
        return employees

    async def employee_id(self, email: str) -> str | None:
        if time.monotonic() > self._ids_expire:
            await self._staff()
        return self._ids.get(email)

    async def leave_types(self) -> list[LeaveType]:
        body = await self._api.get("meta/time_off/types")
        with _reading():
            hours = {row["name"]: Decimal(str(row["amount"])) for row in body.get("defaultHours") or []}
            # These are the company's hours, so a day that has none may still be one that this person works.
            per_day = tuple(hours.get(day) or hours.get("default") or Decimal(8) for day in _WEEKDAYS)
            types = [LeaveType(id=str(row["id"]), name=row["name"], unit=row["units"]) for row in body["timeOffTypes"]]
        return [one.model_copy(update={"per_day": per_day}) if one.unit == "hours" else one for one in types]

    async def balances(self, employee_id: str, on: date) -> list[Balance]:
        rows = await self._api.get(f"employees/{quote(employee_id, '')}/time_off/calculator", {"end": str(on)})
        with _reading():
            return [
                Balance(
                    name=row["name"],
                    amount=None if row.get("policyType") == "discretionary" else Decimal(str(row["balance"])),
                    unit=row["units"],
                    as_of=on,
                )
                for row in rows
            ]

    async def requests(self, employee_id: str, start: date, end: date) -> list[LeaveRequest]:
        rows = await self._api.get(
            "time_off/requests", {"employeeId": employee_id, "start": str(start), "end": str(end)}
        )
        with _reading():
            return [
                LeaveRequest(
                    id=str(row["id"]),
                    type_id=str(row["type"]["id"]),
                    type_name=row["type"]["name"],
                    start=row["start"],
                    end=row["end"],
                    amount=row["amount"]["amount"],
                    unit=row["amount"]["unit"],
                    status=_STATUSES[row["status"]["status"]],
                    days=[day for day, amount in (row.get("dates") or {}).items() if Decimal(str(amount))],
                    can_cancel=(row.get("actions") or {}).get("cancel") or False,
                )
                for row in rows
                if str(row["employeeId"]) == employee_id  # The key can read everyone's, so the filter is not trusted.
            ]

    async def absences(self, start: date, end: date) -> list[Absence]:
        rows = await self._api.get("time_off/whos_out", {"start": str(start), "end": str(end), "filter": "off"})
        with _reading():
            return [
                Absence(
                    name=row["name"],
                    start=row["start"],
                    end=row["end"],
                    is_holiday=row["type"] == "holiday",
                    employee_id=str(row.get("employeeId") or "") or None,
                )
                for row in rows
            ]

    async def submit(self, employee_id: str, request: NewRequest) -> None:
        body = {
            "status": "requested",
            "start": str(request.start),
            "end": str(request.end),
            "timeOffTypeId": request.type.id,
            "amount": float(request.amount),
            "dates": [{"ymd": str(day), "amount": float(amount)} for day, amount in request.days.items()],
            "notes": [{"from": "employee", "note": request.note}] if request.note else [],
        }
        body |= {"previousRequest": request.replaces} if request.replaces else {}
        await self._api.put(f"employees/{quote(employee_id, '')}/time_off/request", body)

    async def withdraw(self, request_id: str) -> None:
        await self._api.put(f"time_off/requests/{quote(request_id, '')}/status", {"status": "canceled"})

    async def decide(self, request_id: str, approved: bool, note: str) -> None:
        body = {"status": "approved" if approved else "denied", "note": note}
        await self._api.put(f"time_off/requests/{quote(request_id, '')}/status", body)

    async def _staff(self, patient: bool = False) -> dict[str, dict[str, Any]]:
        """Active staff by work address, without those who share one."""
        query = {"fields": "workEmail", "filter[status]": "active", "page[limit]": "2500"}
        entries: dict[str, dict[str, Any]] = {}
        cursors: set[str] = set()
        with _reading():
            while True:
                page = await self._api.get("employees", query, patient=patient)
                entries |= {str(entry["employeeId"]): entry for entry in page["data"]}
                cursor = ((page.get("meta") or {}).get("page") or {}).get("nextCursor")
                if not cursor or cursor in cursors:
                    break
                cursors.add(cursor)
                query["page[after]"] = cursor
            entries.pop("0", None)  # It stands for whoever owns the key.
            emails = {number: (entry.get("workEmail") or "").strip().lower() for number, entry in entries.items()}
        if entries and not any(emails.values()):
            raise ToolError(_("BambooHR shows no work addresses. An admin needs to let the API key's user see them."))
        uses = Counter(emails.values())
        self._ids = {email: number for number, email in emails.items() if email and uses[email] == 1}
        self._ids_expire = time.monotonic() + _STAFF_SECONDS
        return {email: entries[number] for email, number in self._ids.items()}

    async def _profile(self, email: str, entry: Mapping[str, Any], emails: Mapping[str, str]) -> Employee:
        """A field that the key may not see is missing from the reply, and stays unset."""
        path, profile = f"employees/{quote(str(entry['employeeId']), '')}", {}
        try:
            profile = await self._api.get(path, {"fields": _PROFILE_FIELDS}, patient=True)
        except ServiceError as error:
            if error.status not in (httpx.codes.FORBIDDEN, httpx.codes.NOT_FOUND):
                raise
        with _reading():
            texts = {key: shorten(str(value or ""), 120) or None for key, value in profile.items()}
            names = (entry.get("preferredName") or entry.get("firstName"), entry.get("lastName"))
        known = {"state": "region", "location": "location", "employmentStatus": "contract"}
        known |= {"employeeNumber": "employee_number", "jobTitle": "job_title", "department": "department"}
        fields: dict[str, Any] = {ours: texts[theirs] for theirs, ours in known.items() if texts.get(theirs)}
        if code := country_code(texts.get("country") or ""):
            fields["country"] = code
        with suppress(ValueError):  # An empty date is 0000-00-00.
            fields["start_date"] = date.fromisoformat(texts.get("hireDate") or "")
        if "reportsToId" in texts:
            fields["manager_name"] = texts.get("reportsToName")
            fields["manager_email"] = emails.get(texts["reportsToId"] or "")
        return Employee(email=email, name=" ".join(filter(None, names)) or None, **fields)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise unreadable() from None
