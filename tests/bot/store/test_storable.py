"""NUL and half a character go wherever text enters the database, so no caller need think of them."""

import pytest
from sqlalchemy import JSON, Column, MetaData, String, Table, select

from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate.store.transactions import transaction

ODD, CLEAN = "a\0b\ud83d 😀", "ab? 😀"
SAID = Table("said", MetaData(), Column("text", String), Column("data", JSON))


@pytest.fixture
def engine():
    with open_database(load_settings()) as engine:
        SAID.create(engine)
        yield engine


@pytest.mark.parametrize("rows", [1, 3])
def test_text_and_json_are_stored_clean_and_found_again(engine, rows):
    with engine.begin() as connection:
        connection.execute(SAID.insert(), [{"text": ODD, "data": {ODD: [ODD]}}] * rows)
        assert connection.execute(select(SAID).where(SAID.c.text == ODD)).all() == [(CLEAN, {CLEAN: [CLEAN]})] * rows


def test_so_is_text_that_goes_straight_to_the_driver(engine):
    with transaction(engine) as database:
        database.run("INSERT INTO said (text) VALUES (:text)", {"text": ODD})
        assert database.run("SELECT text FROM said", {}) == [(CLEAN,)]
