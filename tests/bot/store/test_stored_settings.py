import json
from decimal import Decimal

from deskmate.app import open_app
from deskmate.settings import load_settings
from deskmate.store.stored_settings import store
from deskmate_tools.handbook import Sources, Tags
from tests.standins.people import until


def set_elsewhere(app, values):
    with app.engine.begin() as connection:
        for key, value in values.items():
            store(connection, key, None, json.dumps(value))


async def test_a_running_bot_takes_up_what_another_process_stored(bot):
    async with bot() as app:
        set_elsewhere(app, {"domains.hr.people_channel": "CTEAM", "limits.user_cost": "2", "country": "de"})
        await until(lambda: app.settings.country)
        assert app.resources["hr"].company.region == "DE"
        assert app.limits("hr").user_cost == Decimal(2)
        assert app.limits("travel").steps == 16
        assert "hr" in app.domains.offers()


async def test_the_environment_and_the_file_win(configure, tmp_path):
    configure(contact="Pat", people_channel="CGEN")
    (tmp_path / "deskmate.toml").write_text("[domains.travel.travel_rules]\nnotice_days = 3")
    rules = "domains.travel.travel_rules"
    async with open_app(load_settings(), sample=True) as app:
        set_elsewhere(app, {"contact": "Sam", "domains.hr.people_channel": "CTEAM"})
        set_elsewhere(app, {f"{rules}.notice_days": 9, f"{rules}.approval_above": "500 EUR"})
        app.refresh()
        assert app.settings.contact == "Pat"
        assert app.resources["hr"].options.people_channel == "CGEN"
        assert app.resources["travel"].options.travel_rules.notice_days == 3
        assert app.resources["travel"].options.travel_rules.approval_above.amount == 500


async def test_a_stored_setting_that_no_longer_fits_does_not_stop_the_start():
    async with open_app(load_settings(), sample=True) as app:
        set_elsewhere(app, {"domains.gone.contact": "Sam", "gone": 1, "domains.hr.people_channel": 7, "contact": "Pat"})
    async with open_app(load_settings(), sample=True) as app:
        assert app.settings.contact == "Pat"


async def test_the_first_real_data_ends_the_sample_unless_it_was_asked_for():
    async with open_app(load_settings(), sample=None) as app, open_app(load_settings(), sample=True) as demonstration:
        (sources := Sources(app.engine)).apply(sources.preview_upload("dogs.md", b"Dogs are welcome.", Tags()))
        app.refresh()
        demonstration.refresh()
        assert app.resources["hr"].handbook.document_count() == 1
        assert not app.resources["travel"].sample
        assert demonstration.sample
