"""What every connector promises."""

import asyncio
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from importlib.metadata import EntryPoint, EntryPoints

import pytest
from sqlmodel import SQLModel

from deskmate.app import open_app
from deskmate.runtime.jobs import check_sources, sync_handbook
from deskmate.settings import load_settings
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook import connectors, fetching
from deskmate_tools.handbook.connectors import Connector, Item, Readers, Root
from tests.standins.drive import RATE_LIMITED

ALL = {"Welcome", "Leave", "Lunch", "Pay"}
KINDS = ["web", "confluence", "notion", "drive"]


@pytest.fixture(params=KINDS)
def service(request):
    server = request.getfixturevalue(request.param)
    server.kind = request.param
    return server


def downloads(service):
    if service.kind == "web":
        return [path for path in service.sent if path != "/hr/"]  # The first page also proves that the site is up.
    return service.asked({"confluence": "body-format", "notion": "/markdown", "drive": "/export"}[service.kind])


def change_leave_and_delete_lunch(service):
    text = "Leave is 30 days."
    match service.kind:
        case "web":
            service.page("/hr/Leave", "Leave", text)
            del service.files["/hr/Lunch"]
        case "confluence":
            service.contents["Leave"].body, service.contents["Leave"].version = text, 2
            service.contents["Lunch"].status = "archived"
        case "notion":
            leave = service.pages[service.ids["Leave"]]
            leave.markdown, leave.edited = text, "2020-05-05T10:00:00.000Z"
            service.pages[service.ids["Lunch"]].in_trash = True
        case "drive":
            service.files["Leave"].data, service.files["Leave"].version = text.encode(), 2
            service.files["Lunch"].trashed = True


def test_a_sync_fetches_only_what_changed_and_deletes_what_is_gone(service, deskmate, stored):
    assert "4 added" in deskmate(*service.connect, "--everyone").out
    before = len(downloads(service))
    assert "4 unchanged" in deskmate("handbook", "sync").out
    assert len(downloads(service)) == before
    change_leave_and_delete_lunch(service)
    assert "0 added, 1 changed, 1 removed, 2 unchanged" in deskmate("handbook", "sync").out
    assert len(downloads(service)) == before + 1
    assert (stored.titles, stored.passage("Leave is").text) == (ALL - {"Lunch"}, "Leave is 30 days.")


def test_rate_limits_and_brief_faults_are_waited_out(service, deskmate, stored, waits):
    service.fail(529 if service.kind == "notion" else 429, times=2, retry_after=70)
    service.fail(502, times=1)
    assert deskmate(*service.connect, "--everyone").code == 0
    assert (stored.titles, waits) == (ALL, [70, 70, 1])


def test_a_rate_limit_may_name_a_date_or_no_time_at_all(drive, deskmate, stored, waits):
    drive.fail(403, "/export", times=3, body=RATE_LIMITED)
    drive.fail(429, "/export", times=1, retry_after=format_datetime(datetime.now(UTC) + timedelta(minutes=10), True))
    deskmate(*drive.connect, "--everyone")
    assert (stored.titles, waits[:3], 500 < waits[3] <= 600) == (ALL, [1, 2, 4], True)


def test_no_failure_deletes_anything_or_counts_as_a_good_sync(service, deskmate, stored):
    deskmate(*service.connect, "--everyone")
    good = stored.source.synced_at
    for status in (503, 401, 403, 404, 429, 200):
        service.faults.clear()
        service.fail(status, body=[] if status == 200 else None)
        if (service.kind, status) != ("web", 200):  # To a crawler, that is a page.
            done = deskmate("handbook", "sync")
            assert (status, done.code, "could not be synced" in done.err) == (status, 1, True)
    assert (stored.titles, stored.source.synced_at) == (ALL, good)
    listed = deskmate("handbook", "list").out
    assert f"Last good sync: {good:%Y-%m-%d %H:%M} UTC" in listed
    assert "could not be synced" in listed
    service.faults.clear()
    assert (deskmate("handbook", "sync").code, stored.source.failure) == (0, None)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_listing_that_breaks_off_deletes_nothing(kind, request, deskmate, stored):
    service = request.getfixturevalue(kind)
    service.kind = kind
    deskmate(*service.connect, "--everyone")
    change_leave_and_delete_lunch(service)
    service.fail(400, "pageToken" if kind == "drive" else "cursor")
    assert (deskmate("handbook", "sync").code, stored.titles) == (1, ALL)


def test_a_first_sync_that_breaks_off_keeps_what_it_read_and_goes_on(confluence, deskmate, stored):
    confluence.fail(500, "/Pay/restriction")
    assert (deskmate(*confluence.connect).code, stored.titles) == (1, ALL - {"Pay"})
    assert "Last good sync: never" in deskmate("handbook", "list").out
    confluence.faults.clear()
    assert "1 added, 0 changed, 0 removed, 3 unchanged" in deskmate("handbook", "sync").out
    assert len(confluence.asked("body-format")) == 4


def test_new_readers_read_unchanged_pages_again(service, deskmate, monkeypatch):
    deskmate(*service.connect, "--everyone")
    before = len(downloads(service))
    monkeypatch.setattr(fetching, "READER_VERSION", 99)
    assert "4 unchanged" in deskmate("handbook", "sync").out
    assert len(downloads(service)) == 2 * before


def test_no_secret_is_stored_or_printed(service, deskmate, stored):
    done = [deskmate(*service.connect, "--everyone")]
    service.fail(401)
    done += [deskmate("handbook", "sync"), deskmate("handbook", "list", "--json")]
    with stored.engine.connect() as database:
        rows = [database.execute(t.select()).all() for t in SQLModel.metadata.sorted_tables if "handbook" in t.name]
    assert "Leave is 25 days" in str(rows)
    assert not [secret for secret in ("-secret", "PRIVATE KEY") if secret in f"{rows}{done}"]


@pytest.mark.parametrize("kind", ["web", "notion"])
def test_where_permissions_cannot_be_read_an_admin_sees_the_titles_and_must_decide(kind, request, deskmate, stored):
    service = request.getfixturevalue(kind)
    done = deskmate(*service.connect, "--yes")
    assert (done.code, set(done.out.split()) >= ALL, "--everyone" in done.out) == (2, True, True)
    assert deskmate("handbook", "list", "--json").json == []
    deskmate(*service.connect, "--group", "SMGR", "--country", "Germany")
    assert {(passage.group, passage.country) for passage in stored.passages} == {("SMGR", "DE")}


@pytest.mark.parametrize(("typed", "groups"), [("what\nSMGR\n", {"SMGR"}), ("Everyone\n", {None}), ("\n", set())])
def test_a_terminal_asks_who_may_read(notion, deskmate, stored, monkeypatch, typed, groups):
    answers = iter(typed.splitlines())
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.prompt", lambda _, default: next(answers) or default)
    deskmate(*notion.connect)
    assert {passage.group for passage in stored.passages} == groups


def test_a_dry_run_stores_nothing_and_a_source_is_removed_by_name(confluence, deskmate, stored):
    assert ("4 added" in deskmate(*confluence.connect, "--dry-run").out, stored.titles) == (True, set())
    deskmate(*confluence.connect)
    assert (deskmate("handbook", "remove", "people").out, stored.titles) == ("Removed People.\n", set())
    assert "4 added" in deskmate(*confluence.connect).out


def test_admins_are_told_once_of_each_outage_and_doctor_shows_the_last_good_sync(confluence, deskmate, configure):
    deskmate(*confluence.connect)
    configure(sync_minutes=1e-9)
    told = {}

    async def tell(notice):
        told.setdefault(notice.key, notice.text)

    async def serve():
        async with open_app(load_settings(), sample=False) as app:
            app.messenger.queue = tell
            for token, messages in [("renewed", 1), ("renewed", 1), (right, 1), ("renewed", 2)]:
                confluence.token = token
                await sync_handbook(app)
                assert len(told) == messages
                if token == right:
                    assert (await check_sources(app)).startswith("People, last good sync 20")
            with pytest.raises(ToolError, match=r"refused the credentials.*Last good sync: 20"):
                await check_sources(app)
            app.settings.connected_sync_minutes, asked = 30, len(confluence.requests)
            await sync_handbook(app)
            assert len(confluence.requests) == asked

    right = confluence.token
    asyncio.run(serve())
    assert all("People could not be synced" in text for text in told.values())


class Noticeboard(Connector):
    def __init__(self, address, http, settings):
        self.address = address

    async def open(self):
        return Root("Noticeboard", shared_widely=True, shows_permissions=True)

    async def items(self, memos):
        async def load():
            return b"The canteen opens at noon."

        yield Item("1", "Canteen.txt", "https://board.example/1", "1", load, readers=Readers.SAME)


def test_a_package_adds_a_connector(deskmate, stored, monkeypatch):
    point = EntryPoint("board", f"{__name__}:Noticeboard", "deskmate.connectors")
    monkeypatch.setattr(connectors, "entry_points", lambda group: EntryPoints([point]).select(group=group))
    assert deskmate("handbook", "connect", "board", "hall").code == 0
    assert stored.passage("noon").url == "https://board.example/1"


WRONG_CALLS = [
    ("sharepoint", "http://HOST/", "Use one of: confluence, drive, notion, web"),
    ("web", "ftp://HOST/hr", "must start with https://"),
    ("web", "http://ann:pass@HOST/hr", "hold no password"),
    ("confluence", "http://HOST/display/HR/Leave", "export the space as HTML"),
    ("confluence", "http://HOST/confluence/spaces/HR/overview", "export the space as HTML"),
    ("confluence", "http://HOST/wiki/spaces/HR/pages/12/Leave", "only a whole space"),
    ("confluence", "http://HOST/wiki/spaces/HR", "Set DESKMATE_CONFLUENCE_TOKEN"),
    ("notion", "http://HOST/Handbook", "Copy link"),
    ("notion", "a" * 32, "Set DESKMATE_NOTION_TOKEN"),
    ("drive", "http://HOST/document/d/1/edit", "Give a folder's address"),
    ("drive", "1AbC", "Set DESKMATE_DRIVE_KEY"),
]


def test_a_wrong_address_or_a_missing_setting_is_explained(deskmate, stored, store):
    for kind, address, words in WRONG_CALLS:
        done = deskmate("handbook", "connect", kind, address.replace("HOST", store.url.removeprefix("http://")))
        assert (done.code, words in done.err) == (2, True), address
    assert store.requests == []
