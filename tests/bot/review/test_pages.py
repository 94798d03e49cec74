import asyncio
import csv
import html
import io
import re
from datetime import UTC, datetime, timedelta

from deskmate.review.access import SignIn
from deskmate.review.annotations import Annotations
from deskmate.review.web.site import ROUTERS
from deskmate_tools.handbook import Sources
from tests.history import busy_months, past_run
from tests.standins.people import until

SCRIPT = "<script>alert(1)</script>"


def paths(method):
    fill = {"{run_id}": "a1", "{kind}": "csv", "{domain}": "travel", "{section}": "hr", "{table}": "people"}
    routes = [route for router in ROUTERS for route in router.routes if method in route.methods]
    return [re.sub(r"{\w+}", lambda m: fill.get(m[0], "note"), route.path) for route in routes]


async def test_nothing_shows_or_changes_without_a_link_and_a_form_token(pages, monkeypatch):
    async with pages(past_run("a1")) as (app, browser):
        assert {(await browser.get(path)).status_code for path in paths("GET")} == {401}
        assert {(await browser.post(path)).status_code for path in paths("POST")} == {401}

        link = SignIn(app.engine).link(browser.address, "terminal")
        browser.cookies["deskmate_review"] = link.rpartition("=")[2]
        assert (await browser.get("/")).status_code == 401, "a link is no session"
        browser.cookies.clear()
        assert [(await browser.get(link)).status_code for _ in range(2)] == [200, 200], "a double click"
        async with type(browser)(browser.address) as stranger:
            assert (await stranger.get(link)).status_code == 401
        needs_a_name = {"/handbook/document", "/handbook/connecting", "/test-set/a1", "/test-runs"}
        assert {path for path in paths("GET") if (await browser.get(path)).status_code != 200} == needs_a_name
        forged = [await browser.post(path, data={"text": "x", "token": "é"}) for path in paths("POST")]
        assert {response.status_code for response in forged} == {403}

        await browser.sign_in(app)
        cookies = dict(browser.cookies)
        await browser.send_form("/sign-out")
        browser.cookies = cookies
        assert (await browser.get("/")).status_code == 401
        monkeypatch.setattr("deskmate.review.access.LINK_LIFE", timedelta(0))
        assert (await browser.sign_in(app)).status_code == 401


async def test_stored_text_stays_text(pages):
    attack = f"=1+1 {SCRIPT} ![x](http://127.0.0.1:1/x.png) [y](javascript:alert(1)) [z](//127.0.0.1:1)"
    run = past_run("a1", goal=attack, answer=attack, user_name=SCRIPT, status="not_found")
    run.steps[0].args, run.steps[0].result, run.sources[0].title = {"query": SCRIPT}, SCRIPT, SCRIPT
    async with pages(run) as (app, browser):
        await browser.sign_in(app)
        Annotations(app.engine).rate("a1", "UBOB", False, SCRIPT)
        await browser.send_form("/runs/a1/note", text=SCRIPT)
        await browser.send_form("/runs/a1/test", text=SCRIPT)
        for path in ("/", "/runs/a1", "/unanswered", "/test-set", "/test-set/a1", "/overview", f'/?q="{SCRIPT}'):
            page = (await browser.get(path)).text
            assert "&lt;script&gt;" in page
            assert not re.search(r'<script(?! src="/review/progress.js")|<img|href="(javascript|//)', page)
        [row] = csv.DictReader(io.StringIO((await browser.get("/export.csv")).content.decode("utf-8-sig")))
    assert (row["question"], row["thumbs_down"]) == (f"'{attack}", "1")
    assert SCRIPT in row["notes"]


async def test_filters_search_and_paging(pages):
    long_ago = datetime.now(UTC) - timedelta(days=200)
    odd = past_run(
        "odd", goal="Is the Café 100% free?", status="failed", user="UEVE", user_name="Eve Ng", started_at=long_ago
    )
    twins = [past_run(f"twin{n:02}", started_at=long_ago + timedelta(days=5), thread="CGEN:1.1") for n in range(60)]
    history = list(busy_months(60))
    async with pages(odd, *twins, *history) as (app, browser):
        await browser.sign_in(app)
        page, seen = await browser.get("/"), []
        while True:
            seen += re.findall(r'href="/review/runs/(\w+)#', page.text)
            if not (older := re.search(r'rel="next" href="/review([^"]+)"', page.text)):
                break
            page = await browser.get(html.unescape(older[1]))
        assert len(seen) == len(set(seen)) == 121

        Annotations(app.engine).rate("odd", "UEVE", False)
        for filters in [
            {"q": "cafe 100%"},
            {"status": "failed"},
            {"feedback": "down"},
            {"person": "UEVE"},
            {"person": "eve n"},
            {"until": long_ago.date()},
        ]:
            assert await browser.ids(**filters) == ["odd"], filters
        assert await browser.ids(q="%", feedback="up") == []
        assert len(await browser.ids(domain="travel")) == sum(run.domain == "travel" for run in history) > 0
        assert len(await browser.ids(stop_reason="steps")) == sum(run.status == "stopped" for run in history) > 0
        assert len(await browser.ids(show="threads", since=(long_ago + timedelta(days=9)).date())) == 20

        assert "odd" in await browser.ids(show="attention")
        await browser.send_form("/runs/odd/handled", handled="yes")
        assert "odd" not in await browser.ids(show="attention")
        assert "The filter since cannot be used" in (await browser.get("/?since=soon")).text
        refused = await browser.send_form("/runs/odd/note", text="My long note", step="9")
        assert (refused.status_code, "no step 9" in refused.text, "My long note" in refused.text) == (400, True, True)


async def test_rights_are_checked_on_every_request_and_dms_stay_anonymous(bot, slack, browser, configure):
    configure(domains__travel__reviewers="UBOB", domains__travel__admins_review=False)
    async with bot() as app, browser(bot.address) as admin, browser(bot.address) as bob:
        app.runs.save(past_run("dm", channel="DUANN", answer="Hi Ann! Ann Archer gets 14 days."))
        app.runs.save(past_run("trip", domain="travel"))
        app.runs.save(past_run("secret", goal="Pay bands?", restricted_to=["SMANAGERS"]))
        app.runs.save(past_run("report", concern="crisis"))
        await admin.sign_in(app, "UADMIN")
        await bob.sign_in(app, "UBOB")
        assert (await admin.ids(), await bob.ids()) == (["secret", "dm"], ["trip"])
        assert [(await admin.get(f"/runs/{one}")).status_code for one in ("trip", "report")] == [404, 404]
        assert (await bob.send_form("/runs/dm/note", text="x")).status_code == 404
        assert await admin.ids(q="bands") == []
        assert await admin.ids(person="UANN") == await admin.ids(person="Ann") == []
        assert "Pay bands" not in (await admin.get("/runs/secret")).text
        assert (await admin.send_form("/runs/secret/test", text="x")).status_code == 400

        seen = (await admin.get("/runs/dm")).text + str((await admin.get("/export.json")).json()[1])
        assert not re.search(r"Ann\b|Archer|UANN", seen)
        for _ in range(2):
            await admin.send_form("/runs/dm/correction", text="It is 15 days. <!here>")
        [correction] = await until(lambda: slack.messages)
        await bot.idle()
        assert (correction["channel"], len(slack.messages)) == ("DUANN", 1)
        assert "Correction from Ada Admin" in correction["text"]
        trail = {(line.user_id, line.action, line.run_id) for line in Annotations(app.engine).trail(50)}
        assert trail >= {
            ("UADMIN", "opened", "dm"),
            ("UADMIN", "corrected", "dm"),
            ("UADMIN", "exported runs as JSON", None),
        }

        slack.users["UADMIN"]["is_admin"] = False
        assert (
            (await admin.get("/")).status_code == (await admin.send_form("/runs/dm/note", text="x")).status_code == 403
        )


async def test_an_admin_fixes_a_gap_and_proves_it(pages, deskmate, tmp_path):
    questions = ["Can I bring my dog to the office?", "Are dogs allowed at work?", "Is there a bike shed?"]
    runs = [past_run(f"q{n}", goal=goal, status="not_found") for n, goal in enumerate(questions)]
    (tmp_path / "leave.md").write_text("# Leave\n\nYou get 25 days of annual leave.")

    async def command(*arguments):
        return await asyncio.to_thread(deskmate, *arguments)

    await command("handbook", "add", tmp_path / "leave.md")
    assert "test set is empty" in (await command("eval")).err
    async with pages(*runs) as (app, browser):
        await browser.sign_in(app)
        assert re.findall(r"(\d+) ×", (await browser.get("/unanswered")).text) == ["2", "1"]
        await browser.send_form("/runs/q0/test", text="on Fridays")
        await browser.send_form("/runs/q2/test", text="NOT_FOUND")
        assert (await command("eval", "--domain", "hr", "--json")).json["score"] == 0.5
        answer = {"question": "Are dogs allowed?", "answer": "Dogs are welcome on Fridays."}
        await browser.send_form("/unanswered/q1", once="x", runs=["q0", "q1"], **answer)
        assert re.findall(r"(\d+) ×", (await browser.get("/unanswered")).text) == ["1"]
        assert f"1 better, 0 worse\n  Better: {questions[0]}" in (await command("eval", "--domain", "hr")).out
        await command("handbook", "remove", Sources(app.engine).rows()[0].name)
        assert (await command("eval", "--domain", "hr", "--json")).json["worse"] == [questions[0]]

    await command("runs", "note", "q0", "It searched well", "--step", "1")
    await command("runs", "export", tmp_path / "logs")
    assert "It searched well" in (tmp_path / "logs/deskmate-run-q0.txt").read_text()
