import pytest

from tests.scripts import LISBON_SCRIPT, tools_of
from tests.standins.people import AT_BOT, until


async def test_a_profile_is_edited_in_a_modal(bot, people, slack):
    async with bot():
        await people.command("/tripmate", "Profile")
        rejected = await people.submit({"home_city": "Portland", "budget": "300"})
        assert rejected["errors"].keys() == {"home_city", "budget"}
        saved = await people.submit({"home_city": "Berlin", "budget": "€300", "units": "imperial"})
        assert saved["view"]["blocks"][0]["text"]["text"] == "Saved. You fly from Berlin, Germany."
        await people.command("/tripmate", "profile")
        await people.command("/tripmate", "profile", user="UBOB")
    _, own, other = (str(call["view"]) for call in slack.calls_of("views.open"))
    assert ("Ann Archer" in own, "€300" in own, "€300" in other) == (True, True, False)


async def test_the_command_alone_opens_a_form_that_starts_a_pitch(bot, people, slack):
    async with bot():
        await people.command("/tripmate", "")
        assert (await people.submit({"to": "Lisbon", "when": "yesterday"}))["errors"].keys() == {"when"}
        await people.submit({"to": "lisboa", "from": "Berlin", "when": "12-15 March 2099", "purpose": "Work"})
        root = (await until(lambda: slack.messages))[0]
        [card] = await people.answered(root["ts"])
    for expected in ("Berlin, Germany to Lisbon, Portugal, Thu 12 Mar 2099 to Sun 15 Mar 2099", "£174", "Fly economy"):
        assert expected in card


@pytest.mark.parametrize("channel_type", ["channel", "mpim"])
async def test_the_budget_and_its_marks_reach_only_the_asker(bot, people, slack, model, channel_type):
    model.script(*LISBON_SCRIPT[:3], "A return is £142.")
    async with bot():
        await people.command("/tripmate", "profile")
        await people.submit({"home_city": "London", "budget": "7654 GBP"})
        await people.say(f"{AT_BOT} Plan my trip to Lisbon", channel_type=channel_type)
    [note] = slack.calls_of("chat.postEphemeral")
    assert (note["user"], note["text"]) == ("UANN", "1. £142: within your budget")
    public = (
        str(slack.messages) + str(slack.calls_of("chat.update")) + "".join(request.text for request in model.requests)
    )
    assert "£142" in public
    assert not any(secret in public for secret in ("7654", "7,654", "your budget"))


async def test_the_trip_forms_values_reach_the_tools_and_the_model_only_writes_the_pitch(bot, people, slack, model):
    model.script("Alex, a return is £142.")
    async with bot() as app:
        await people.command("/tripmate", "")
        await people.submit({"to": "Lisbon", "when": "12-15 March 2099"})
        root = (await until(lambda: slack.messages))[0]
        [pitch] = await people.answered(root["ts"])
        [record] = app.runs.newest()
    assert tools_of(record) == ["lookupTraveler", "getWeather", "getFlights", "reply"]
    assert "Alex, a return is £142." in pitch
    assert "Thu 12 Mar 2099 to Sun 15 Mar 2099" in pitch


async def test_the_trip_form_asks_for_an_origin_that_it_does_not_know(bot, people):
    async with bot(sample=False):
        await people.command("/tripmate", "")
        assert (await people.submit({"to": "Lisbon"}))["errors"] == {"from": "Which city are you flying from?"}
