"""A program, the settings and the Python names of a released version still work."""

import json

import typer

from deskmate.cli import cli
from tests.release.helpers import run_script


def test_a_users_program_still_runs(release):
    assert run_script(release / "program.py").split() == ["ok"]


def test_the_python_names_and_the_settings_still_hold(release, model):
    assert json.loads(run_script(release / "surface.py")) == {"python": [], "settings": []}


def test_the_commands_keep_their_arguments_and_flags(release):
    for name, old in json.loads((release / "surface.json").read_text())["commands"].items():
        command = typer.main.get_command(cli)
        for word in name.split():
            command = command.commands[word]
        options = [one for one in command.params if one.param_type_name == "option"]
        flags = {flag: not one.is_flag for one in options for flag in [*one.opts, *one.secondary_opts]}
        assert old["flags"].items() <= flags.items(), name
        assert [one.name for one in command.params if one not in options] == old["arguments"], name
