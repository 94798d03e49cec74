"""With no model, leave is requested through a form: a modal in Slack, and questions in the terminal."""

import io

import pytest

from tests.domains.hr.leave import day, in_dm
from tests.standins.people import AT_BOT, until


@pytest.mark.parametrize("text", ["book 2 and 9 March off", f"Book {day(0)} to {day(1)} off", "book the 14th off"])
async def test_words_get_the_form_and_no_proposal(ask_as, bamboo, text):
    record = await ask_as("ann", text)
    assert record.approval is None
    [form] = record.choices
    assert form.options == {"type": ["Vacation", "Sick", "Time off in lieu", "Unpaid"]}
    assert form.values == {}


async def test_days_that_are_no_period_get_a_question_about_who_is_out(ask_as, bamboo):
    assert "Which dates do you mean?" in (await ask_as("ann", "Who is away on 2 and 9 March?")).answer


async def test_in_slack_the_form_goes_on_in_its_thread_once(bot, slack, people, bamboo):
    async with bot(sample=False):
        await people.say(f"{AT_BOT} book 2 and 9 March off")
        offer = await in_dm(slack, "fill in the form")
        await people.press(offer, "Request leave")
        refused = await people.submit({"start_date": "2 and 9 March", "end_date": "03/04"})
        assert refused["errors"].keys() == {"start_date", "end_date"}
        for _ in range(2):
            await people.submit({"type": "Unpaid", "start_date": str(day(0)), "note": "Moving house"})
        await people.press(await in_dm(slack, "Type: Unpaid"), "Request leave")
        await in_dm(slack, "Your request is in BambooHR")
        await bot.idle()
    assert sum("Type: Unpaid" in text for text in people.texts(offer["thread_ts"])) == 1
    [sent] = bamboo.leave
    assert list(sent["dates"]) == [str(day(0))]
    assert sent["notes"] == {"employee": "Moving house"}


async def test_only_the_asker_opens_their_form(bot, slack, people, bamboo):
    async with bot(sample=False):
        await people.say("book tomorrow off", channel="DUANN")
        await people.press(await in_dm(slack, "fill in the form"), "Request leave", user="UBOB")
        [refusal] = await until(lambda: slack.calls_of("chat.postEphemeral"))
    assert refusal["text"] == "Only the person who asked can decide that."
    assert slack.modals == []


@pytest.fixture
def typing(monkeypatch):
    return lambda *lines: monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))


def test_chat_asks_field_by_field_and_again_after_a_mistake(deskmate, bamboo, typing):
    typing("book 2 and 9 March off", "gardening", "sick", "2 and 9 March", "", "", day(0), "yes")
    done = deskmate("chat", "--email", "ann@example.com")
    assert "Which dates do you mean?" in done.err
    assert "Type: Sick" in done.out
    assert [list(one["dates"]) for one in bamboo.leave] == [[str(day(0))]]


def test_a_form_that_was_left_is_opened_again_by_its_label(deskmate, bamboo, typing):
    flags = ("--email", "ann@example.com", "--thread", "t")
    typing("1")
    assert "Nothing was sent" in deskmate("ask", "book tomorrow off", *flags).err
    typing("1", day(0), day(1), "", "yes")
    assert "(2 days): waiting for approval" in deskmate("ask", "request leave", *flags).out


def test_in_the_terminal_a_buttons_label_is_typed(deskmate, bamboo, typing):
    waiting = bamboo.book("7", "78", {day(0): 1}, "requested")
    flags = ("--email", "ann@example.com", "--thread", "t")
    label = deskmate("ask", "Cancel my leave request", *flags).err.partition("type: ")[2].strip()
    typing("yes")
    deskmate("ask", label, *flags)
    assert waiting["status"]["status"] == "canceled"
