"""The pages in headless Chromium. With SCREENSHOTS set to a folder, each one is saved there."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from deskmate.review.annotations import Annotations
from deskmate.review.sign_in import SignIn
from tests.history import busy_months, past_run
from tests.scripts import LEAVE_ANSWER
from tests.standins.model import call

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
# Any name that Chromium looks up for itself fails, so it reaches nothing but the pages.
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-quic"]

FOCUSED = "(e => e === document.body ? '' : e.innerText || e.name || '')(document.activeElement)"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")


async def tab_to(page, text):
    for _ in range(80):
        await page.keyboard.press("Tab")
        if text in await page.evaluate(FOCUSED):
            assert await page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
            return
    raise AssertionError(f"The keyboard never reached {text}")


async def test_the_pages_fit_both_widths_in_both_schemes_and_work_by_keyboard(pages, ask, model):
    flights = call("getFlights", origin="London", destination="Lisbon")
    model.script(LEAVE_ANSWER, flights, flights, "A return from London is £142.")
    run = await ask("How much leave do I get, and what would a week in Lisbon cost?", thread="CGEN:1700000001.000100")
    gap = past_run("gap", goal="Can I bring my dog to the office?", status="not_found", channel="DUBOB", user="UBOB")
    async with pages(gap, *busy_months(300, days=30)) as (app, client), async_playwright() as playwright:
        Annotations(app.engine).rate(run.run_id, "UANN", False, "I wanted hotel prices too")
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page, complaints, requests = await browser.new_page(), [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        await page.goto(SignIn(app.engine).link(client.address, "terminal"))

        await tab_to(page, "q")
        await page.keyboard.type("week in lisbon")
        async with page.expect_navigation():
            await page.keyboard.press("Enter")
        await tab_to(page, "How much leave")
        async with page.expect_navigation():
            await page.keyboard.press("Enter")
        await tab_to(page, "getFlights")
        await page.keyboard.press("Enter")
        await expect(page.get_by_text('"destination": "Lisbon"').first).to_be_visible()
        await tab_to(page, "Add a note")
        await page.keyboard.press("Enter")
        await page.keyboard.press("Tab")
        await page.keyboard.type("It asked for the same flights twice.")
        await tab_to(page, "Save note")
        await page.keyboard.press("Enter")
        await expect(page.locator(".notes")).to_contain_text("the same flights twice")

        backgrounds = set()
        for name, path in {
            "runs": "",
            "thread": f"runs/{run.run_id}",
            "charts": "charts",
            "gaps": "unanswered",
        }.items():
            await page.goto(f"{client.address}/review/{path}")
            for scheme, width in [("light", 1280), ("dark", 1280), ("light", 360), ("dark", 360)]:
                await page.emulate_media(color_scheme=scheme)
                await page.set_viewport_size({"width": width, "height": 900})
                assert await page.evaluate("document.documentElement.scrollWidth") <= width, name
                backgrounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"))
                if folder := os.environ.get("SCREENSHOTS"):
                    await page.screenshot(path=Path(folder) / f"{name}-{scheme}-{width}.png", full_page=name != "runs")
        await browser.close()
    assert (len(backgrounds), complaints) == (2, [])
    assert all(url.startswith(client.address) for url in requests)
