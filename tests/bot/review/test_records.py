"""A domain's own list in the console."""

from deskmate_tools.travel.trips import Trip, Trips
from tests.history import words_of


async def test_work_trips_are_listed_filtered_and_exported(pages):
    whose = {"user_id": "UUTA", "traveller_id": "UUTA", "traveller_name": "=Uta", "thread": "t", "private": True}
    async with pages() as (app, browser):
        Trips(app.engine).add(Trip(**whose, summary="Munich fair", email="uta@example.com"))
        Trips(app.engine).add(Trip(**whose, summary="Tenerife", personal=True))
        assert "Trips" in words_of(await browser.sign_in(app))
        page = await browser.words("/records/travel")
        assert "Munich fair" in page
        assert "Tenerife" not in page
        assert "'=Uta" in (await browser.get("/records/travel?csv=1")).text
        assert "Munich" not in await browser.words("/records/travel?status=booked")
        assert "Write a day as" in await browser.words("/records/travel?since=soon")
