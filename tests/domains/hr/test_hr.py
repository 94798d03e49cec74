import pytest

from deskmate.report import answer_markdown
from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_tools.handbook import Sources
from tests.documents import pdf, word
from tests.scripts import LEAVE, outcomes_of
from tests.standins.model import call, citing


@pytest.fixture
def add(deskmate, tmp_path):
    def write(name, content, *flags):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        assert deskmate("handbook", "add", name, *flags).code == 0

    return write


async def test_a_word_table_answers_for_the_fourth_year(ask, model, add):
    add("leave.docx", word())
    model.script("In your fourth year you fall in the 3-5 years band, so you get 24 days of annual leave [1].")
    record = await ask("I'm in my fourth year. How much annual leave do I get?")
    assert (record.status, record.sources[0].quote) == ("answered", "| 3-5 years | 24 days |")


async def test_a_source_shows_its_title_page_date_link_and_sentence(ask, model, add):
    parts = (
        "# Trips &lt;3 days &amp; meals",
        "Revised 4 May 2030",
        "page",
        "Keep receipts. Dinner is repaid up to €30.",
    )
    add("trips.pdf", pdf(*parts), "--base-url", "https://docs.example")
    model.script("You can claim up to €30 for dinner [1].")
    assert answer_markdown(await ask("How much is repaid for dinner?", domain="hr")).endswith(
        "- [1] [Trips <3 days & meals](<https://docs.example/trips.pdf#page=2>) (page 2, dated 4 May 2030): "
        "“Dinner is repaid up to €30.”"
    )


async def test_a_changed_document_stops_being_cited_in_an_old_thread(ask, model, add):
    add("leave.md", "Annual leave is 25 days.")
    model.script(then="Annual leave is 25 days [1].")
    assert (await ask(LEAVE, thread="t")).status == "answered"
    add("leave.md", "Annual leave is 27 days.")
    record = await ask("Say that again?", thread="t")
    assert (record.status, "25" in record.answer, "27 days" in record.answer) == ("quoted", False, True)


async def test_the_country_is_asked_once_selects_passages_and_is_named(ask, model, add):
    add("de.md", "Annual leave is 30 days.", "--country", "Germany")
    add("uk.md", "Annual leave is 25 days.", "--country", "UK")
    model.script(then="You get 30 days of annual leave [1].")
    first = await ask(LEAVE, thread="t")
    assert (first.status, "Which country" in first.answer, model.requests) == ("needs_input", True, [])
    for record in [await ask("I'm in Germany", thread="t"), await ask(LEAVE)]:
        assert (record.status, "for Germany" in answer_markdown(record)) == ("answered", True)
    assert not any("25 days" in request.text for request in model.requests)


@pytest.mark.parametrize(
    ("country", "expression", "reply"),
    [
        ("GB-ENG", "working_days('2030-04-15', '2030-04-26')", "From 15 to 26 April there are 8 working days."),
        ("US", "working_days(2030-04-15, 2030-04-26)", "That is 10 working days."),
        ("DE", "add_working_days('2030-12-20', 3)", "That takes you to Friday 27 December 2030."),
    ],
)
async def test_working_days_skip_public_holidays(ask, model, configure, country, expression, reply):
    configure(country=country)
    model.script(call("calculate", expression=expression), reply)
    record = await ask("How many working days is that, or 3 more?", domain="hr")
    assert (outcomes_of(record), record.status) == (["ok"] * 3, "answered")


async def test_the_agent_knows_the_askers_date(ask, model):
    model.script(then="NOT_FOUND")
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):
        await ask(LEAVE, timezone=zone)
    east, west = (request.text.split("Today is ")[1].split(".")[0].split()[1] for request in model.requests)
    assert east > west


@pytest.mark.parametrize(("name", "status"), [("Norvik", "answered"), ("Paywise", "quoted")])
async def test_a_reply_may_name_the_company_but_nobody_else_that_its_passage_lacks(ask, model, tmp_path, name, status):
    rooms = "".join(f"## Room {n}\n\nAll staff of Norvik may book it.\n\n" for n in range(12))
    rules = "## Payslips\n\nFind them in Paywise.\n\n## Moving house\n\nYou get two days off for a move."
    (tmp_path / "rules.md").write_text(f"# Rules\n\n{rooms}{rules}")
    with open_database(load_settings()) as engine:
        sources = Sources(engine)
        sources.apply(sources.preview(tmp_path / "rules.md"))
    model.judge.rejects = ["Paywise"]
    model.script(then=citing(f"For a move, {name} gives you two days off {{Moving house}}."))
    assert (await ask("Do I get time off for moving house?", domain="hr")).status == status


async def test_an_unanswered_question_names_only_sections_that_are_close(ask, model):
    model.script(then="NOT_FOUND")
    assert (
        "closest sections are: Leave (sample) › Parental leave"
        in (await ask("Can parental leave be split in two?")).answer
    )
    assert "closest" not in (await ask("Are pets allowed in the office?")).answer


async def test_the_agent_is_told_the_language_of_a_handbook_that_is_not_english(ask, model, add):
    add("urlaub.md", "Alle Beschäftigten haben Anspruch auf dreißig Tage bezahlten Urlaub im Jahr.")
    model.script("NOT_FOUND")
    await ask(LEAVE)
    assert "The handbook is in: German." in model.requests[0].text
