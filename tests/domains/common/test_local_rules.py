"""A country's own sources come first, though the default embedding model cannot read them."""

import pytest

from tests.standins.model import call, citing

GENERAL = (
    "# Handbook\n\n## Annual leave\n\nEvery employee gets 15 days of annual leave a year.\n\n"
    "## Laptops\n\nA broken laptop is replaced by the help desk within two days.\n"
)
SHORT = "# Anhang Deutschland\n\n## Urlaub\n\nBeschäftigte in Deutschland haben Anspruch auf 30 Urlaubstage im Jahr.\n"
LONG = SHORT + "".join(
    f"\n## Raum {n}\n\nDer Raum {n} kann von allen Beschäftigten über den Empfang gebucht werden, wenn er frei ist.\n"
    for n in range(40)
)
LEAVE = "How many days of annual leave do I get?"
MUNICH = "max@firma.example"


@pytest.fixture
def company(deskmate, tmp_path):
    def set_up(annex, *flags):
        for name, text in {"handbook.md": GENERAL, "anhang.md": annex}.items():
            (tmp_path / name).write_text(text)
        (tmp_path / "staff.csv").write_text(f"Email,Name,Country\n{MUNICH},Max,DE\nsam@firma.example,Sam,US\n")
        assert deskmate("handbook", "add", "handbook.md").code == 0
        assert deskmate("handbook", "add", "anhang.md", "--country", "Germany", *flags).code == 0
        assert deskmate("people", "import", "staff.csv").code == 0

    return set_up


async def test_a_short_annex_is_shown_whole_to_the_agent(ask, model, company):
    company(SHORT)
    model.script(citing("You get 30 days {Urlaub}."))
    record = await ask(LEAVE, email=MUNICH, domain="hr")
    assert [source.country for source in record.sources] == ["DE"]
    assert len(model.requests) == 1


async def test_the_judge_sees_the_annex_though_the_reply_cites_the_general_page(ask, model, company):
    company(SHORT)
    model.script(then=citing("You get 15 days of annual leave {Annual leave}."))
    await ask(LEAVE, email=MUNICH, domain="hr")
    assert "30 Urlaubstage" in model.judge.requests[0].last
    assert "which comes first" in model.judge.requests[0].last


async def test_no_answer_from_a_general_page_before_a_long_annex_is_searched_in_its_language(ask, model, company):
    company(LONG)
    model.script(
        citing("You get 15 days of annual leave {Annual leave}."),
        call("search_documents", query="Anspruch auf Urlaubstage"),
        citing("You get 30 days {Urlaub}."),
    )
    record = await ask(LEAVE, email=MUNICH, domain="hr")
    assert "in German: Anhang Deutschland; Urlaub" in model.requests[0].text
    assert "with a query in German" in model.requests[1].last
    assert record.answer.startswith("You get 30 days")


async def test_a_general_page_answers_once_the_annex_has_been_searched(ask, model, company):
    company(LONG)
    model.script(
        call("search_documents", query="defekter Laptop Ersatz"),
        citing("The help desk replaces it within two days {Laptops}."),
    )
    assert (await ask("Who replaces a broken laptop?", email=MUNICH, domain="hr")).status == "answered"


async def test_someone_elsewhere_is_told_nothing_of_the_annex(ask, model, company):
    company(LONG)
    model.script(citing("You get 15 days of annual leave {Annual leave}."))
    record = await ask(LEAVE, email="sam@firma.example", domain="hr")
    assert record.status == "answered"
    assert "Anhang" not in model.requests[0].text


async def test_a_restricted_annex_is_not_named_to_someone_outside_its_group(ask, model, company):
    company(LONG, "--group", "S0123ABCD")
    model.script(citing("You get 15 days of annual leave {Annual leave}."))
    await ask(LEAVE, email=MUNICH, domain="hr")
    assert "Anhang" not in model.requests[0].text


async def test_with_no_model_the_reply_names_the_annex(ask, company):
    company(LONG)
    record = await ask(LEAVE, email=MUNICH, domain="hr")
    assert "Your country has rules of its own" in record.answer
    assert "Anhang Deutschland (Germany, German)" in record.answer


async def test_an_unrelated_question_is_answered_without_asking_for_the_country(ask, model, company):
    company(SHORT)
    model.script(citing("The help desk replaces it within two days {Laptops}."))
    assert (await ask("Who replaces a broken laptop?", domain="hr")).status == "answered"


async def test_the_agent_has_the_country_asked_when_an_annex_may_cover_the_question(ask, model, company):
    company(SHORT)
    model.script("ASK_COUNTRY", citing("You get 30 days {Urlaub}."))
    first = await ask(LEAVE, thread="t", domain="hr")
    assert first.answer == "That depends on where you work. Which country are you in?"
    assert (await ask("Germany", thread="t")).answer.startswith("You get 30 days")
