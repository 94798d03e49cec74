"""Nobody is admitted on a guess."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from sqlmodel import Session, update

from deskmate.app import open_app
from deskmate.runtime.jobs import sync_handbook
from deskmate.settings import load_settings
from deskmate_tools.handbook import Sources, Tags, preview_connection
from deskmate_tools.handbook.sources import OvertakenError
from deskmate_tools.handbook.tables import SourceRow
from tests.standins.confluence import Content
from tests.standins.drive import COMPANY

ALL = {"Welcome", "Leave", "Lunch", "Pay"}


def notices():
    told = {}

    async def tell(notice):
        told[notice.key] = notice.text

    async def serve():
        async with open_app(load_settings(), sample=False) as app:
            app.messenger.queue = tell
            await sync_handbook(app)
            await sync_handbook(app)

    asyncio.run(serve())
    return list(told.values())


@pytest.mark.parametrize("viewer", ["group people-team", "access-class all-product-admins"])
def test_a_space_that_only_some_may_view_is_asked_about(confluence, deskmate, stored, viewer):
    confluence.space_viewers = [viewer]
    assert deskmate(*confluence.connect, "--yes").code == 2
    assert stored.titles == set()


def test_a_role_for_all_licensed_users_needs_no_question(confluence, deskmate, stored):
    confluence.space_viewers, confluence.roles = [], ["ACCESS_CLASS all-licensed-users"]
    deskmate(*confluence.connect)
    assert stored.titles == ALL


@pytest.mark.parametrize("domain", ["03abc.audience.googledomains.com", "partner.example"])
def test_a_drive_domain_is_not_taken_for_all_staff(drive, deskmate, stored, domain):
    drive.files["top"].grants = [COMPANY | {"domain": domain}]
    assert deskmate(*drive.connect, "--yes").code == 2
    assert stored.titles == set()


def test_a_space_that_closes_is_withheld_until_an_admin_who_was_told_answers(confluence, deskmate, stored):
    deskmate(*confluence.connect)
    confluence.space_viewers = ["group people-team"]
    deskmate("handbook", "sync")
    assert stored.titles == set()
    [notice] = notices()
    assert "deskmate handbook readers People" in notice
    assert deskmate("handbook", "readers", "People").code == 2
    assert deskmate("handbook", "readers", "People", "--group", "SHR").code == 0
    assert stored.titles == ALL
    assert {passage.group for passage in stored.passages} == {"SHR"}


@pytest.mark.parametrize("me", [{"type": "person"}, {"type": "bot", "bot": {"owner": {"type": "user"}}}])
def test_a_personal_notion_token_is_refused(notion, deskmate, stored, me):
    deskmate(*notion.connect, "--everyone")
    notion.me = me
    assert "personal token" in deskmate(*notion.connect, "--everyone").err
    deskmate("handbook", "sync")
    assert stored.titles == set()


def test_a_later_page_of_unknown_readers_waits_for_an_editor(notion, deskmate, stored):
    deskmate(*notion.connect, "--everyone")
    for title in ("Bikes", "Layoffs"):
        notion.add(notion.root, title, f"About {title}.")
    deskmate("handbook", "sync")
    assert stored.titles == ALL
    [notice] = notices()
    assert "2 documents of Welcome" in notice
    assert "Layoffs" not in notice
    assert deskmate("handbook", "accept", "Welcome").code == 2
    deskmate("handbook", "refuse", "Welcome", "--document", "Layoffs")
    notion.add(notion.root, "Later", "Nobody has seen this.")
    deskmate("handbook", "accept", "Welcome", "--yes")
    assert stored.titles == ALL | {"Bikes"}


def test_an_admin_can_admit_later_pages_in_advance(notion, deskmate, stored):
    deskmate(*notion.connect, "--everyone", "--admit-new-pages")
    notion.add(notion.root, "Bikes", "There is a shed.")
    deskmate("handbook", "sync")
    assert stored.titles == ALL | {"Bikes"}


@pytest.mark.parametrize(("status", "left"), [(403, set()), (404, set()), (503, ALL)])
def test_a_source_that_refuses_us_for_a_day_is_withheld(confluence, deskmate, stored, status, left):
    deskmate(*confluence.connect)
    confluence.fail(status)
    deskmate("handbook", "sync")
    assert stored.titles == ALL
    if until := stored.source.refused_until:
        assert timedelta(hours=23) < until - datetime.now(UTC) <= timedelta(hours=24)
        with Session(stored.engine) as session, session.begin():
            session.exec(update(SourceRow).values(refused_until=until - timedelta(days=1)))
    deskmate("handbook", "sync")
    assert stored.titles == left
    confluence.faults.clear()
    deskmate("handbook", "sync")
    assert stored.titles == ALL


def test_a_slow_sync_does_not_bring_back_a_page_that_was_restricted_since(confluence, deskmate, stored):
    deskmate(*confluence.connect)
    confluence.contents["Bands"] = Content("Bands", "Bands are secret.")
    sources, kind, address = Sources(stored.engine), *confluence.connect[2:]
    slow = asyncio.run(preview_connection(sources, kind, address, load_settings().for_connectors(), Tags()))
    assert slow.added == ["Bands"]
    confluence.contents["Bands"].viewers = ["managers"]
    deskmate("handbook", "sync")
    with pytest.raises(OvertakenError):
        sources.apply(slow, must_exist=True)
    assert stored.titles == ALL
