"""The pages in headless Chromium. With SCREENSHOTS set to a folder, each one is saved there."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect
from sqlmodel import Session

from deskmate.review.access import SignIn
from deskmate.review.annotations import Annotations
from deskmate.review.unanswered import save_answer
from deskmate_tools.referrals import ReferralRow
from tests.history import busy_months, past_run
from tests.scripts import LEAVE_ANSWER
from tests.standins.model import call

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
# Any name that Chromium looks up for itself fails, so it reaches nothing but the pages.
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-quic"]

FOCUSED = "(e => e === document.body ? '' : `=${e.innerText || e.name || ''}=`)(document.activeElement)"
DOGS = "Can I bring my dog to the office?"
LOOKS = [("light", 1280), ("dark", 360), ("dark", 1280), ("light", 360)]
PATHS = {name: name for name in ("overview", "charts", "unanswered", "waiting", "handbook", "test-set", "audit")} | {
    "runs": "",
    "source": "handbook/source?name=leave.md",
    "document": "handbook/document?source=leave.md&path=leave.md",
    "answer": "handbook/answer",
    "case": "test-set/gap",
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
    await press(page, "Run 1 case")
    await expect(page.locator("[data-live]")).to_have_count(0, timeout=30_000)  # The script reloads the page.


def a_model(request):
    if "Dogs are welcome" in request.text:
        return f"Dogs are welcome on Fridays {request.cite('Dogs')}."
    return "NOT_FOUND"


@pytest.mark.slow
async def test_a_fix_is_proved_by_keyboard_and_every_page_fits_both_widths_and_schemes(pages, ask, model, tmp_path):
    flights = call("getFlights", origin="London", destination="Lisbon")
    model.script(LEAVE_ANSWER, flights, flights, then="A return from London is £142.")
    run = await ask(
        "How much leave do I get, and what would a week in Lisbon cost?", thread="CGEN:1700000001.000100", private=False
    )
    model.script(then=a_model)
    gap = past_run("gap", goal=DOGS, status="not_found", channel="DUBOB", user="UBOB")
    long = past_run("long", user_name="W" * 80, goal="Is there a bike shed?", status="not_found")
    (tmp_path / "dogs.md").write_text("# Dogs\n\nDogs are welcome on Fridays.")
    async with pages(gap, long, *busy_months(120, days=30)) as (app, client), async_playwright() as playwright:
        Annotations(app.engine).rate(run.run_id, "UANN", False, "I wanted hotel prices too")
        with Session(app.engine) as session, session.begin():
            session.add(
                ReferralRow(id="1", run_id="long", channel="CTEAM", ts="1.1", expects="reply", subject=long.goal)
            )
        await client.sign_in(app)
        await client.upload("leave.md", "# Leave\n\n## Annual\n\nYou get 14 working days.")
        save_answer(app, "Is there a canteen?", "Yes, on the ground floor.", "W" * 80)
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page, complaints, requests, site = await browser.new_page(), [], [], f"{client.address}/review"
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: requests.append(request.url))
        await page.goto(SignIn(app.engine).link(client.address, "terminal", ["SMANAGERS"]))

        await page.goto(f"{site}/")
        await fill(page, "=q=", "dog office")
        await press(page, "Apply")
        await press(page, DOGS)
        await tab_to(page, "Add to test set")
        await page.keyboard.press("Enter")
        await fill(page, "=text", "on Fridays")
        await press(page, "Save test")
        await run_tests(page, site)
        await page.goto(f"{site}/handbook")
        await page.set_input_files("[name=file]", tmp_path / "dogs.md")
        await press(page, "=Upload=")
        await expect(page.get_by_role("status")).to_contain_text("1 added")
        await page.goto(f"{site}/try")
        await page.locator("[name=question]").fill(DOGS)
        await press(page, "=Ask=")
        await expect(page.locator(".verdicts")).to_contain_text("supported Dogs are welcome")
        addresses = {"try": page.url}
        await run_tests(page, site)
        await expect(page.locator("main")).to_contain_text("1 better, 0 worse")

        addresses |= {"compare": page.url} | {name: f"{site}/{path}" for name, path in PATHS.items()}
        addresses["thread"] = f"{site}/runs/{run.run_id}"
        backgrounds, folder = set(), os.environ.get("SCREENSHOTS")
        for name, address in addresses.items():
            await page.goto(address)
            await page.evaluate("document.querySelectorAll('.group details').forEach(one => one.open = true)")
            for scheme, width in LOOKS if folder else LOOKS[:2]:
                await page.emulate_media(color_scheme=scheme)
                await page.set_viewport_size({"width": width, "height": 900})
                assert await page.evaluate("document.documentElement.scrollWidth") <= width, name
                backgrounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"))
                if folder:
                    await page.screenshot(path=Path(folder) / f"{name}-{scheme}-{width}.png", full_page=name != "runs")
        await browser.close()
    assert (len(backgrounds), complaints) == (2, [])
    assert all(url.startswith(client.address) for url in requests)
