import json
from datetime import date
from decimal import Decimal

import httpx
import pytest

from deskmate_tools.errors import ToolError
from deskmate_tools.people.leave import InDoubtError, NewRequest, load_hr_system
from tests.standins.bamboohr import KEY, BambooServer, employee

DAY = date(2030, 3, 4)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("deskmate_tools.people.bamboohr.PAUSES", (0.001, 0.001))
    with BambooServer() as server:
        yield server


@pytest.fixture
async def bamboo(server):
    async with httpx.AsyncClient() as http:
        yield load_hr_system("bamboohr")(http, server.url, KEY)


async def one_day(bamboo):
    return NewRequest(type=(await bamboo.leave_types())[0], start=DAY, end=DAY, days={DAY: 1})


async def test_the_staff_come_page_by_page_without_leavers_shared_addresses_or_hidden_fields(server, bamboo):
    server.page_size, server.hidden_fields = 2, {"location"}
    server.staff |= {number: employee("Front", "Desk", "desk@example.com") for number in ("20", "21")}
    server.staff |= {"0": employee("Key", "Owner", "key@example.com"), "22": employee("No", "Mail", None)}
    server.staff["8"]["hireDate"] = "0000-00-00"
    ann, bob = await bamboo.employees()
    assert ann.model_dump(exclude_unset=True) == {
        "email": "ann@example.com",
        "name": "Ann Archer",
        "country": "DE",
        "start_date": date(2021, 9, 1),
        "contract": "Full-Time",
        "manager_name": "Bob Baker",
        "manager_email": "bob@example.com",
    }
    assert (bob.country, bob.region, bob.start_date) == ("US", "CA", None)
    found = [await bamboo.employee_id(f"{name}@example.com") for name in ("ann", "cy", "desk", "key")]
    assert (found, server.count("list")) == (["7", None, None, None], 3)


async def test_a_key_that_cannot_see_addresses_is_named_as_the_cause(server, bamboo):
    server.hidden_fields = {"workEmail"}
    with pytest.raises(ToolError, match="shows no work addresses"):
        await bamboo.employee_id("ann@example.com")


async def test_balances_keep_their_units_and_a_discretionary_one_has_no_figure(bamboo):
    assert [str(one) for one in await bamboo.balances("7", DAY)] == [
        "Vacation: 17.5 days left as of 4 March 2030",
        "Time off in lieu: 12 hours left as of 4 March 2030",
        "Unpaid: no fixed allowance",
    ]


async def test_a_read_is_tried_again_after_throttling_and_outages_but_not_after_a_refusal(server, bamboo):
    server.faults["types"] = [429, 503, None, 403, "html"]
    assert len(await bamboo.leave_types()) == 4
    for cause in ("does not allow this.*HTTP 403: No way", "cannot read"):
        with pytest.raises(ToolError, match=cause):
            await bamboo.leave_types()
    assert server.count("types") == 5


@pytest.mark.parametrize(("fault", "in_doubt"), [(400, False), (429, False), (503, True), ("hang", True)])
async def test_a_request_is_never_sent_twice_and_doubt_is_told_from_refusal(
    server, bamboo, monkeypatch, fault, in_doubt
):
    request, server.faults["create"] = await one_day(bamboo), [fault]
    if fault == "hang":
        monkeypatch.setattr("deskmate_tools.people.bamboohr.TIMEOUT", httpx.Timeout(5, read=0.3))
    with pytest.raises(ToolError) as failure:
        await bamboo.submit("7", request)
    assert (isinstance(failure.value, InDoubtError), server.count("create")) == (in_doubt, 1)


async def test_recorded_replies_are_read(shared):
    recordings = {"requests": "time-off-requests", "types": "time-off-types", "whos_out": "whos-out"}

    def replay(request):
        name = recordings[request.url.path.rpartition("/")[2]]
        return httpx.Response(200, json=json.loads((shared / f"provider-samples/bamboohr-{name}.json").read_text()))

    async with httpx.AsyncClient(transport=httpx.MockTransport(replay)) as http:
        bamboo = load_hr_system("bamboohr")(http, "http://127.0.0.1/api/v1/", KEY)
        [own] = await bamboo.requests("2", DAY, DAY)  # The recording also holds someone else's.
        assert (own.id, own.amount, own.status, own.end) == ("1002", Decimal(5), "approved", date(2021, 10, 8))
        assert (len(await bamboo.leave_types()), len(await bamboo.absences(DAY, DAY))) == (9, 3)
