"""The stand-ins and settings that every benchmark runs against. Nothing else can be reached."""

import os
import re
import tempfile
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from deskmate.settings import Settings
from deskmate_tools.embedding import load_embedder
from tests.offline import sitecustomize as network
from tests.standins.model import KEY, ModelServer
from tests.standins.people import People
from tests.standins.slack import APP_TOKEN, BOT_TOKEN, TEAM, SlackServer
from tests.standins.travel import TravelServer

ROOT = Path(__file__).resolve().parents[2]


@contextmanager
def rig(**settings):
    network.blocking = False  # For the one download.
    embedder = load_embedder(Settings.model_fields["embedding_model"].default)
    network.blocking = True
    with ExitStack() as stack:
        slack, model, travel = (stack.enter_context(server()) for server in (SlackServer, ModelServer, TravelServer))
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        settings = {
            "home": folder,
            "port": 0,
            "model": "openai-chat:scripted",
            "price__input": 1,
            "price__output": 5,
            "slack_api_url": f"{slack.url}/api/",
            **dict.fromkeys(("weather_url", "flights_url", "rates_url"), travel.url),
        } | settings
        variables = {
            name: value
            for name, value in os.environ.items()
            if not re.match(r"DESKMATE_|SLACK_|\w+_(PROXY|API_KEY)$", name.upper())
        }
        variables |= {f"DESKMATE_{name.upper()}": str(value) for name, value in settings.items()}
        variables |= {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_APP_TOKEN": APP_TOKEN, "OPENAI_API_KEY": KEY}
        variables |= {"OPENAI_BASE_URL": f"{model.url}/v1", "PYTHONPATH": f"{ROOT / 'tests/offline'}{os.pathsep}{ROOT}"}
        stack.enter_context(mock.patch.dict(os.environ, variables, clear=True))
        stack.enter_context(chdir(folder))
        slack.users |= {f"U{n}": {"team_id": TEAM, "real_name": f"Person {n}"} for n in range(200)}
        slack.channels |= {f"C{n}": {} for n in range(20)}
        log = stack.enter_context(Path("serve.log").open("w"))
        yield SimpleNamespace(slack=slack, people=People(slack), model=model, embedder=embedder, log=log)


def answers(slack):
    return [message for message in slack.messages if ":answer:1" in str(message.get("metadata"))]


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def resident_mb(process):
    return _status_mb(process, "VmRSS")


def peak_mb(process):
    return _status_mb(process, "VmHWM")


def _status_mb(process, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) // 1024
