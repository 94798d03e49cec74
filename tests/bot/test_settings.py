import os
import shutil

import pytest

from deskmate.ops.logs import redact
from deskmate.settings import load_settings
from tests.conftest import ROOT
from tests.offline.sitecustomize import is_local
from tests.scripts import LEAVE


def test_the_environment_beats_dotenv_which_beats_the_file(tmp_path, configure):
    (tmp_path / "deskmate.toml").write_text("[limits]\nsteps = 1\nloop = 1\nfuel = 1")
    (tmp_path / ".env").write_text("\ufeffDESKMATE_LIMITS__STEPS=2\nDESKMATE_LIMITS__LOOP=2\nOPENAI_API_KEY=abc")
    configure(limits__steps=3)
    limits = load_settings().limits
    assert (limits.steps, limits.loop, limits.fuel, os.environ["OPENAI_API_KEY"]) == (3, 2, 1, "abc")


def test_the_example_file_works_with_every_line_switched_on(deskmate, tmp_path, model):
    shutil.copy(ROOT / "deskmate.example.toml", tmp_path / "deskmate.toml")
    as_shipped = load_settings()
    text = (tmp_path / "deskmate.toml").read_text()
    (tmp_path / "deskmate.toml").write_text(
        "\n".join(line.removeprefix("#") if line[:2] != "# " else "" for line in text.split("\n"))
    )
    assert load_settings().channels != as_shipped.channels
    assert deskmate("ask", "hello").code == 0


@pytest.mark.parametrize(
    ("variables", "file", "words"),
    [
        ({"limits__steps": "many"}, "", "DESKMATE_LIMITS__STEPS (limits.steps in deskmate.toml)"),
        ({"limits__cost": "-1"}, "", "DESKMATE_LIMITS__COST"),
        ({"limits__stpes": "3"}, "", "Did you mean steps?"),
        ({"limits": "3x"}, "", "joined by __"),
        ({"timezone": "Mars/Olympus"}, "", "DESKMATE_TIMEZONE"),
        ({"weather_url": "nowhere"}, "", "DESKMATE_WEATHER_URL"),
        ({"model": "gpt"}, "", "DESKMATE_MODEL must name a provider"),
        ({"model": "anthropic:claude-haiku-4-5"}, "", "ANTHROPIC_API_KEY"),
        ({"database_url": "mysql://me:hunter2@127.0.0.1/x"}, "", "DESKMATE_DATABASE_URL must look like"),
        ({"home": "deskmate.toml"}, "", "Check DESKMATE_HOME"),
        ({}, "[limits", "not valid TOML"),
        ({}, 'modle = "x"', "Did you mean model?"),
        ({}, '[channels."#ask-people"]', "use the channel's ID"),
        ({}, '[channels.C123]\ndomain = "sales"', "channels.C123.domain"),
        ({}, '[domains.hr]\nhouse_rule = "x"', "Did you mean house_rules?"),
    ],
)
def test_a_wrong_setting_names_itself(deskmate, configure, tmp_path, variables, file, words):
    configure(**variables)
    (tmp_path / "deskmate.toml").write_text(file)
    done = deskmate("ask", LEAVE)
    assert done.code == 2
    assert words in done.err
    assert "hunter2" not in done.err


def test_a_misspelt_variable_is_pointed_out(deskmate, configure):
    configure(modle="x")
    assert "Did you mean DESKMATE_MODEL?" in deskmate("ask", "hi").err


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("SLACK_BOT_TOKEN", "xoxb-wrong", "Slack rejected SLACK_BOT_TOKEN (invalid_auth)"),
        ("SLACK_APP_TOKEN", "xapp-wrong", "Slack rejected SLACK_APP_TOKEN"),
        ("SLACK_APP_TOKEN", "", "or SLACK_SIGNING_SECRET"),
        ("DESKMATE_LIMITS__COST", "0.001", "Raise DESKMATE_LIMITS__COST"),
        ("DESKMATE_CHANNELS__C1__LIMITS__THREAD_COST", "0.001", "Raise DESKMATE_LIMITS__THREAD_COST"),
        ("DESKMATE_PORT", "taken", "Change DESKMATE_PORT"),
    ],
)
def test_serve_refuses_to_start_and_says_why(deskmate, slack_tokens, slack, model, monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, slack.url.split(":")[-1] if value == "taken" else value)
    done = deskmate("serve", "--sample")
    assert done.code == 2
    assert words in done.err


def test_search_falls_back_to_keywords_and_says_so(deskmate, configure, tmp_path):
    (tmp_path / "empty-model").mkdir()
    configure(embedding_model=tmp_path / "empty-model")
    done = deskmate("ask", LEAVE, "--json")
    assert "use keywords only" in done.err
    assert "Annual leave" in [source["section"] for source in done.json["sources"]]


def test_secrets_are_hidden(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "0123456789")
    text = "0123456789 xoxb-1-abc postgresql://me:pw@db/x ?api_key=abc&b=1"
    assert redact(text) == "[hidden] [hidden] postgresql://me:[hidden]@db/x ?api_key=[hidden]&b=1"


def test_the_suite_counts_only_loopback_as_local():
    assert [is_local(host) for host in ("127.0.0.1", "::1", "localhost", "a.example", "192.0.2.1")] == [True] * 3 + [
        False
    ] * 2


@pytest.mark.parametrize("file", ["sync_minutes = 7", "[domains.hr]\nsync_minutes = 7"])
def test_the_handbooks_keys_may_stand_in_either_place_and_a_variable_wins(tmp_path, configure, file):
    (tmp_path / "deskmate.toml").write_text(file)
    assert load_settings().sync_minutes == 7
    configure(sync_minutes=9)
    assert load_settings().sync_minutes == 9


def test_a_connector_gets_no_other_secret(slack_tokens, configure):
    configure(notion_token="key")
    given = load_settings().for_connectors()
    assert given.notion_token.get_secret_value() == "key"
    assert not hasattr(given, "slack_bot_token")


@pytest.mark.parametrize("typed", ["Europe/Dublin", "europe/dublin", "Dublin"])
def test_a_time_zone_is_read_as_people_type_it(configure, typed):
    configure(timezone=typed)
    assert load_settings().timezone.key == "Europe/Dublin"
