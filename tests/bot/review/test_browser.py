"""The pages in headless Chromium. With SCREENSHOTS set to a folder, each one is saved there."""

import asyncio
import os
import shutil
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect
from sqlmodel import Session

from deskmate.review.annotations import Annotations
from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate.store.runs import RunStore
from deskmate_tools.referrals import ReferralRow
from tests.history import busy_months, past_run
from tests.processes import kill, run

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
# Any name that Chromium looks up for itself fails, so it reaches nothing but the pages.
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-quic"]

FOCUSED = "(e => e === document.body ? '' : `=${e.innerText || e.name || ''}=`)(document.activeElement)"
DOGS = "Can I bring my dog to the office?"
LOOKS = [("light", 1280), ("dark", 360), ("dark", 1280), ("light", 360)]
PAGES = (
    "overview charts unanswered waiting handbook test-set audit imports check handbook/answer runs/long records/travel"
)
SETTINGS = "contacts company channels budgets hr travel writing"
PATHS = {
    path.replace("/", "-"): path for path in [*PAGES.split(), *(f"settings/{one}" for one in SETTINGS.split())]
} | {
    "questions": "",
    "source": "handbook/source?name=dogs.md",
    "document": "handbook/document?source=dogs.md&path=dogs.md",
}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")


async def tab_to(page, text):
    for _ in range(80):
        await page.keyboard.press("Tab")
        if text in await page.evaluate(FOCUSED):
            assert await page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
            return
    raise AssertionError(f"The keyboard never reached {text}")


async def press(page, text):
    await tab_to(page, text)
    async with page.expect_navigation():
        await page.keyboard.press("Enter")


async def fill(page, name, text):
    await tab_to(page, name)
    await page.keyboard.type(text)


async def run_tests(page, site):
    await page.goto(f"{site}/test-set")
    await press(page, "Run 1 test")
    await expect(page.locator("[data-live]")).to_have_count(0, timeout=30_000)  # The script reloads the page.


def a_model(request):
    if "Dogs are welcome" in request.text:
        return f"Dogs are welcome on Fridays {request.cite('Dogs')}."
    return "NOT_FOUND"


@pytest.fixture
async def page(model, slack_tokens):
    """Signed in to `deskmate review --serve`, on an empty data folder. It must complain of nothing."""
    model.script(then=a_model)
    server, complaints, requests = run("review", "--serve"), [], []
    try:
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
            page, link = await browser.new_page(), (await asyncio.to_thread(server.stdout.readline)).strip()
            page.site = link.partition("/sign-in")[0]
            page.on("console", lambda message: complaints.append(message.text))
            page.on("pageerror", complaints.append)
            page.on("request", lambda request: requests.append(request.url))
            await page.goto(link)
            yield page
            await browser.close()
    finally:
        kill(server)
    assert complaints == []
    assert all(url.startswith(page.site) for url in requests)


async def look_at(page, name):
    """It fits each width, and has a dark scheme."""
    backgrounds, folder = set(), os.environ.get("SCREENSHOTS")
    await page.evaluate("document.querySelectorAll('.group details').forEach(one => one.open = true)")
    for scheme, width in LOOKS if folder else LOOKS[:2]:
        await page.emulate_media(color_scheme=scheme)
        await page.set_viewport_size({"width": width, "height": 900})
        assert await page.evaluate("document.documentElement.scrollWidth") <= width, name
        backgrounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"))
        if folder:
            await page.screenshot(path=Path(folder) / f"{name}-{scheme}-{width}.png", full_page=name != "questions")
    assert len(backgrounds) == 2


def add_a_month_of_use():
    long = past_run("long", user_name="W" * 80, goal="Is there a bike shed? " * 200, status="not_found")
    gaps = [past_run(f"gap{n}", gaps=[gap]) for n, gap in enumerate(["Can I bring a cat?", "Are cats allowed in?"])]
    with open_database(load_settings()) as engine:
        for record in (long, *gaps, *busy_months(120, days=30)):
            RunStore(engine).save(record)
        Annotations(engine).rate("long", "UANN", False, "I wanted prices too")
        Annotations(engine).add_note("long", ("UBOB", "Bob Baker"), "There is one.", "correction", note_id="fix")
        with Session(engine) as session, session.begin():
            session.add(
                ReferralRow(id="1", run_id="long", channel="CTEAM", ts="1.1", expects="reply", subject="A shed")
            )


@pytest.mark.slow
async def test_an_owner_sets_up_and_proves_an_answer_by_keyboard_and_every_page_fits(page, tmp_path):
    site = page.site
    (tmp_path / "dogs.md").write_text("# Dogs\n\nDogs are welcome on Fridays.")
    (tmp_path / "staff.csv").write_text("Postfach,Name,Country,Shoe size\nann@example.com,Ann Archer,Spain,38\n")
    await look_at(page, "new")
    await press(page, "Choose where questions go")
    await page.locator("[list=people]").first.fill("bak")
    await expect(page.locator("#people option")).to_have_text(["Bob Baker"])
    await page.locator("[list=people]").first.fill("")
    await page.get_by_label("The People team's channel").fill("#team")
    await press(page, "=Save=")
    await expect(page.get_by_role("status")).to_contain_text("Saved 1 change,")
    await page.goto(f"{site}/test-set")
    await fill(page, "=question=", DOGS)
    await fill(page, "=expected=", "on Fridays")
    await press(page, "Add test")
    await run_tests(page, site)

    await page.goto(f"{site}/handbook")
    await page.set_input_files("[name=file]", tmp_path / "dogs.md")
    await press(page, "=Upload=")
    await expect(page.get_by_role("status")).to_contain_text("1 added")
    await page.goto(f"{site}/try")
    await page.locator("[name=question]").fill(DOGS)
    await press(page, "=Ask=")
    await expect(page.locator(".verdicts")).to_contain_text("supported Dogs are welcome")
    await look_at(page, "try")
    await run_tests(page, site)
    await expect(page.locator("main")).to_contain_text("1 better, 0 worse")
    await look_at(page, "compare")

    await page.goto(f"{site}/imports")
    await page.set_input_files("#people [name=file]", tmp_path / "staff.csv")
    await press(page, "Preview people")
    await page.get_by_label("Read Postfach as").select_option("email=Postfach")
    await press(page, "Preview again")
    await look_at(page, "import")
    await page.get_by_role("button", name="Import", exact=True).dblclick()
    await expect(page.get_by_role("status")).to_contain_text("Imported 1 employee")
    await page.goto(f"{site}/check")
    await press(page, "Check now")

    await asyncio.to_thread(add_a_month_of_use)
    await page.goto(f"{site}/runs/long")
    await expect(page.locator(".delivery")).to_have_text("not posted yet")
    with open_database(load_settings()) as engine:
        Annotations(engine).set_delivery("fix", "posted")
    await expect(page.locator(".delivery")).to_have_text("posted")
    for name, path in PATHS.items():
        await page.goto(f"{site}/{path}")
        await look_at(page, name)
        if name.startswith("settings"):
            await page.get_by_role("button", name="Save").click()
            await expect(page.get_by_role("status")).to_contain_text("Nothing was changed")
