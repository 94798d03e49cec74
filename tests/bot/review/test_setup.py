"""Setting the bot up in the browser: settings, live sources, imports and the checklist."""

import asyncio
import html
import re

import pytest

from deskmate.app import open_app
from deskmate.review.sections import sections
from deskmate.settings import load_settings
from deskmate_tools.people.directory import Directory
from deskmate_tools.travel.hotels import HotelTable
from tests.history import past_run, words_of
from tests.standins.website import WebsiteServer

RULES = "domains.travel.travel_rules"


def hidden(page):
    return {
        name: html.unescape(one) for name, one in re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', page.text)
    }


async def save(browser, section, changes, page=None):
    """Sends only the settings that are changed, each with the version that the page showed."""
    shown = hidden(page or await browser.get(f"/settings/{section}"))
    versions = {(was := f"{name.partition(':')[0]}:was"): shown.get(was, "x") for name in changes}
    return await browser.send_form(f"/settings/{section}", **versions, **changes)


async def test_people_and_channels_are_chosen_by_name_and_hold_at_once(bot, browser):
    async with bot() as app, browser(bot.address) as admin, browser(bot.address) as bob:
        await admin.sign_in(app, "UADMIN")
        assert (await bob.sign_in(app, "UBOB")).status_code == 403
        changes = {
            "domains.hr.reviewers": ["bob baker", ""],
            "domains.hr.people_channel": "team",
            "domains.hr.teams:0": ["Payroll", ""],
            "domains.hr.teams:1": ["#ask", ""],
            "domains.hr.people_channels:0": "Germany",
            "domains.hr.people_channels:1": "#gen",
        }
        page = await save(admin, "hr", changes)
        assert "Saved 4 changes" in page.text
        assert 'value="Bob Baker"' in page.text
        options = app.resources["hr"].options
        assert (options.people_channel, options.teams, options.people_channels) == (
            "CTEAM",
            {"Payroll": "CASK"},
            {"DE": "CGEN"},
        )
        assert "beside admins from “nothing” to “Bob Baker”" in await admin.words("/audit")
        assert "Settings" not in await bob.words("/overview")
        assert (await bob.get("/settings/hr")).status_code == 403
        assert (await admin.get("/colleagues?name=BAK")).json() == ["Bob Baker"]
        assert (await admin.get("/colleagues?name=outsider")).json() == []
        assert (await bob.get("/colleagues?name=a")).status_code == 403
        assert "in no staff channel called" in words_of(
            await save(admin, "hr", {"domains.hr.people_channel": "#shared"})
        )


async def test_an_admin_cannot_make_themselves_a_reviewer_of_what_is_kept_from_admins(bot, browser, configure):
    configure(domains__hr__admins_review=False)
    async with bot() as app, browser(bot.address) as admin:
        await admin.sign_in(app, "UADMIN")
        await save(admin, "hr", {"domains.hr.reviewers": "Ada Admin"})
        assert app.settings.domain("hr").reviewers == []


async def test_offices_rules_and_subjects_survive_a_restart(pages, deskmate):
    async with pages() as (app, browser):
        await browser.sign_in(app)
        offices = {"offices:0": "Munich HQ", "offices:1": "Bavaria", "offices:2": "2031-12-24 Christmas Eve"}
        await save(browser, "travel", {f"{RULES}.nightly_caps:0": "London", f"{RULES}.nightly_caps:1": "£180"})
        assert 'value="180 GBP"' in (await browser.get("/settings/travel")).text
        await save(browser, "budgets", {"limits.workspace_cost": "50"})
        await save(
            browser,
            "company",
            {"enabled_domains": ["hr", "writing"], "country": "Ireland", "timezone": "Europe/Dublin"} | offices,
        )
        assert (await browser.get("/settings/travel")).status_code == 404
        assert app.router.route("Plan my trip to Lisbon").domain != "travel"
    async with open_app(load_settings(), sample=False) as app:
        assert list(app.domains) == ["hr", "writing"]
        assert app.settings.timezone.key == "Europe/Dublin"
        assert app.settings.company.offices["Munich HQ"].region == "DE-BY"
    assert (await asyncio.to_thread(deskmate, "spend", "show", "--json")).json["budget_usd"] == 50


async def test_a_wrong_value_saves_nothing_and_keeps_the_form(pages, model):
    async with pages() as (app, browser):
        await browser.sign_in(app)
        for section, changes, why in [
            ("company", {"country": "Narnia", "language": "de"}, "No country or region is called"),
            ("company", {"offices:0": "HQ", "offices:1": "IE", "offices:2": "soon"}, "Start each line with a day"),
            ("company", {"timezone": "Mars/Base"}, "invalid timezone"),
            ("budgets", {"limits.cost": "0.0001"}, "one call to"),
            ("budgets", {"limits.cost": "lots"}, "valid decimal"),
            ("hr", {"domains.hr.teams:0": "Payroll", "domains.hr.teams:1": ""}, "A row lacks its channel"),
            ("hr", {"domains.hr.admins_review": "no"}, "Nobody would be left"),
            ("travel", {f"{RULES}.fare_caps:0": "Xyzzyville", f"{RULES}.fare_caps:1": "9 EUR"}, "Xyzzyville: "),
        ]:
            refused = await save(browser, section, changes)
            assert why in words_of(refused)
            assert f'value="{next(iter(changes.values()))}"' in refused.text
        assert app.stored == {}


async def test_a_value_from_the_server_is_fixed_and_a_stale_form_asks_first(pages, configure):
    configure(sensitive_contact="Pat")
    async with pages() as (app, browser):
        await browser.sign_in(app)
        old = await browser.get("/settings/contacts")
        assert "Pat fixed" in words_of(old)
        await save(browser, "contacts", {"sensitive_contact": "Sam", "contact": "Sam"})
        await save(browser, "contacts", {"contact": "the People team", "handoff_reminder_days": "5"}, old)
        assert (app.settings.sensitive_contact, app.settings.contact) == ("Pat", "Sam")
        asked = await save(browser, "contacts", {"contact": "Kim"}, old)
        assert "Someone changed this meanwhile, to “Sam”" in words_of(asked)
        await save(browser, "contacts", {"contact": "Kim"}, asked)
        assert app.settings.contact == "Kim"


async def test_no_page_of_the_settings_shows_a_secret(pages, configure):
    configure(serpapi_key="zq-secret", notion_token="zq-secret")
    async with pages() as (app, browser):
        await browser.sign_in(app)
        for section in sections(app):
            page = await browser.get(f"/settings/{section.name}")
            assert page.status_code == 200
            assert "zq-secret" not in page.text


async def test_the_first_upload_ends_the_sample(pages):
    async with pages(sample=None) as (app, browser):
        await browser.sign_in(app)
        await browser.upload("leave.md", "# Leave\n\nYou get 31 days of annual leave.")
        await browser.send_form("/handbook/answer", question="Dogs?", answer="On Fridays.")
        page = words_of(await browser.send_form("/try", question="How much annual leave do I get?", domain="hr"))
        assert "31 days" in page
        assert "sample" not in page.lower()
    async with pages(sample=None) as (app, browser):
        assert app.handbook.document_count() == 2


async def connect(browser, **fields):
    page = await browser.send_form("/handbook/connect", **{"kind": "web", "readers": "everyone"} | fields)
    while "connecting" in page.url.path and "data-live" in page.text:
        page = await browser.get(page.url)
    return page


async def test_an_editor_connects_a_live_source(bot, browser, configure):
    configure(
        domains__hr__reviewers="UBOB", handbook_editors="UBOB", confluence_token="zq-secret", confluence_email="a@b.c"
    )
    with WebsiteServer() as site:
        site.page("/", "Welcome", "Dogs are welcome.")
        async with bot(sample=False) as app, browser(bot.address) as bob:
            await bob.sign_in(app, "UBOB")
            assert "Choose who may read it" in words_of(await connect(bob, address=site.url, readers=""))
            assert "1 added" in words_of(await connect(bob, address=site.url))
            assert app.handbook.document_count() == 1
            again = await connect(bob, address=site.url, country="Spain")
            assert "connected already" in words_of(again)
            assert 'value="Spain"' in again.text
            assert "only the operator" in words_of(
                await connect(bob, kind="confluence", address=f"{site.url}/wiki/spaces/HR")
            )
            assert "Bob Baker connected" in await bob.words("/audit")


async def preview(browser, table, text):
    return await browser.post(f"/imports/{table}", data={"token": browser.token}, files={"file": ("export.csv", text)})


async def go_on(browser, table, page, do, **fields):
    return await browser.send_form(f"/imports/{table}/preview", **hidden(page) | {"do": do, "heading": []} | fields)


async def test_people_are_imported_with_a_choice_of_columns(pages):
    file = (
        "Staff list\nPostfach;Name;Status\nann@example.com;Ann Archer;Active\nbob@example.com;Bob Baker;Zwischending\n"
    )
    async with pages(sample=None) as (app, browser):
        await browser.sign_in(app)
        page = await preview(browser, "people", file)
        assert "“Read it as” names a column" in words_of(page)
        assert 'value="email=Postfach"' in page.text
        page = await go_on(browser, "people", page, "preview", column="email=Postfach")
        assert "1 row can be imported" in words_of(page)
        answers = {"column": "email=Postfach", "status": "current=Zwischending"}
        page = await go_on(browser, "people", page, "import", **answers)
        assert "the preview has changed" in words_of(page)
        assert Directory(app.engine).size() == 0
        assert "Imported 2 employees" in words_of(await go_on(browser, "people", page, "import", **answers))
        assert not app.sample
        assert "2 rows can be imported" in words_of(await preview(browser, "people", file)), (
            "the answers are remembered"
        )


async def test_a_table_with_a_bad_row_is_imported_only_on_request(pages):
    file = "city,hotel,rate,currency\nLisbon,Sol,90,EUR\nLisbon,Lua,lots,EUR\n"
    async with pages() as (app, browser):
        await browser.sign_in(app)
        page = await preview(browser, "hotels", file)
        assert "Fix them, or choose “Leave out bad rows”" in words_of(page)
        assert (await go_on(browser, "hotels", page, "import")).status_code == 400
        page = await go_on(browser, "hotels", page, "preview", **{"skip-bad": "yes"})
        await go_on(browser, "hotels", page, "import", **{"skip-bad": "yes"})
        assert [rate.name for rate in HotelTable(app.engine).rates()] == ["Sol"]
        assert "imported hotels from export.csv" in await browser.words("/audit")


@pytest.mark.usefixtures("model")
async def test_the_checklist_shows_findings_and_stays_open_until_it_is_done(pages):
    async with pages() as (app, browser):
        page = await browser.sign_in(app)
        for link in re.findall(r'<span><a href="/review([^"#]+)', page.text):
            assert (await browser.get(link)).status_code == 200, link
        await browser.send_form("/check")
        assert "note Slack: SLACK_BOT_TOKEN is not set" in await browser.words("/overview")
        for item in re.findall(r'name="skip" value="([^"]+)"', page.text):
            assert '<details class="card" open>' in page.text
            page = await browser.send_form("/checklist", skip=item)
        assert '<details class="card" open>' not in page.text


async def test_the_checklist_counts_a_question_from_slack_and_one_tried_by_hand(pages):
    async def to_do():
        return re.findall(r'name="skip" value="(try|slack)"', (await browser.get("/overview")).text)

    async with pages(past_run("test", channel="eval", thread="eval-other"), sample=True) as (app, browser):
        await browser.sign_in(app)
        assert await to_do() == ["try", "slack"]
        await browser.send_form("/try", question="Is there a bike shed?")
        app.runs.save(past_run("asked"))
        assert await to_do() == []
