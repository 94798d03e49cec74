"""Opening the sections that an answer cites."""

from deskmate_tools.handbook import Sources, Tags
from tests.standins.model import citing
from tests.standins.people import AT_BOT, words

RULES = (
    "# Rules\n\n## Bicycles\n\nThe bicycle shed opens at seven.\n\n### Repairs\n\nA mechanic comes on Tuesdays.\n\n"
    "## Plants\n\nWater them weekly.\n"
)


async def answered(app, people, model):
    (sources := Sources(app.engine)).apply(sources.preview_upload("rules.md", RULES.encode(), Tags()))
    model.script(citing("It opens at seven {Bicycles}."))
    thread = await people.say(f"{AT_BOT} When does the bicycle shed open?")
    await people.answered(thread)
    return people.last(thread)


async def test_a_click_shows_the_whole_section_and_no_other(bot, slack, people, model, configure):
    configure(channels__CGEN__domain="hr")
    async with bot(sample=False) as app:
        await people.press(await answered(app, people, model), "Open the sources", user="UBOB")
    assert "A mechanic comes on Tuesdays." in words(slack.modals[-1])
    assert "Water them" not in words(slack.modals[-1])


async def test_a_source_that_was_restricted_since_opens_only_for_its_group(bot, slack, people, model, configure):
    configure(channels__CGEN__domain="hr")
    slack.groups["SBIKES"] = ["UBOB"]
    async with bot(sample=False) as app:
        answer = await answered(app, people, model)
        (sources := Sources(app.engine)).apply(sources.preview_upload("rules.md", RULES.encode(), Tags("SBIKES")))
        await people.press(answer, "Open the sources", user="UANN")
        assert slack.modals == []
        await people.press(answer, "Open the sources", user="UBOB")
    assert "mechanic" in words(slack.modals[-1])
