"""Writes docs/reference.md from the settings' docstrings and the commands' help. Run it after changing either."""

import ast
import inspect
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from typer.main import get_command

from deskmate.cli import cli
from deskmate.limits import Limits
from deskmate.mcp.settings import McpServerSettings, McpToolSettings
from deskmate.registry import load_domains
from deskmate.settings import PREFIX, ChannelSettings, DomainSettings, Price, Settings
from deskmate_tools.handbook.connectors.settings import DOMAIN_TABLE, SyncSettings
from deskmate_tools.people.calendars import Office
from deskmate_tools.travel.rules import TravelRules

PAGE = Path(__file__).parent.parent / "docs/reference.md"
_OPENING = """\
# Reference

This page lists every setting and command. `python infra/build_reference.py` writes it from the code, so do not edit it.
[Setting up](setup.md#where-settings-live) says where settings go, and [extending](extending.md#scripts) has the
commands' JSON and exit codes."""
_TABLES: list[tuple[str, str, type[BaseModel]]] = [
    (
        "Limits",
        "These go under `[limits]`, or under `limits` in a domain's or a channel's table. As a variable, `steps` is "
        "`DESKMATE_LIMITS__STEPS`.",
        Limits,
    ),
    (
        "Prices",
        "These go under `[price]`, `[fallback_price]` or `[judge_price]`, as in `DESKMATE_PRICE__CACHED`, "
        "`DESKMATE_FALLBACK_PRICE__INPUT` or `DESKMATE_JUDGE_PRICE__OUTPUT`.",
        Price,
    ),
    ("Each domain", "These go under `[domains.NAME]`.", DomainSettings),
    ("Each channel", "These go under `[channels.ID]`.", ChannelSettings),
    ("Each office", "These go under `[offices.NAME]`.", Office),
    ("Travel rules", "These go under `[domains.travel.travel_rules]`.", TravelRules),
    ("Each MCP server", "These go under `[domains.NAME.mcp.SERVER]`.", McpServerSettings),
    ("Each MCP tool", "These go under `[domains.NAME.mcp.SERVER.tools.TOOL]`.", McpToolSettings),
]


@cache
def _docstrings(model: type) -> dict[str, str]:
    """Of its fields, by their names. Python does not keep them, so they are read from the source."""
    [definition] = ast.parse(inspect.getsource(model)).body
    assert isinstance(definition, ast.ClassDef)  # noqa: S101
    return {
        ast.unparse(field.target): ast.literal_eval(after.value)
        for field, after in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def _meaning(model: type[BaseModel], name: str) -> str:
    owner = next(one for one in model.__mro__ if name in inspect.get_annotations(one))
    if not (meaning := model.model_fields[name].description or _docstrings(owner).get(name)):
        raise ValueError(f"Give {owner.__name__}.{name} a docstring.")
    return meaning


def _shown(default: object) -> str:
    if isinstance(default, bool):
        return f"`{str(default).lower()}`"
    if isinstance(default, list):
        default = ",".join(sorted(default))
    return "" if isinstance(default, BaseModel) or default in (None, "", {}) else f"`{default}`"


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(' '.join(cell.split()).replace('|', ' or ') for cell in row)} |" for row in lines)


def _section(
    title: str, place: str, model: type[BaseModel], *, variables: bool, but: type[BaseModel] | None = None
) -> str:
    rows = [
        [
            f"`{str(field.validation_alias or PREFIX + name).upper() if variables else name}`",
            "Required" if field.is_required() else _shown(field.default),
            _meaning(model, name),
        ]
        for name, field in model.model_fields.items()
        if not (but and name in but.model_fields)
    ]
    return f"### {title}\n\n{place}\n\n{_table(['Variable' if variables else 'Key', 'Default', 'Meaning'], rows)}"


def _settings() -> Iterator[str]:
    place = (
        f"In `deskmate.toml`, write each in lower case and without `{PREFIX}`. In a variable, commas separate a list."
    )
    yield _section("The bot", place, Settings, variables=True, but=SyncSettings)
    place = f"In the file, these go at the top or under `[domains.{DOMAIN_TABLE}]`."
    yield _section("Handbook sources", place, SyncSettings, variables=True)
    for name, domain in load_domains().items():
        place = f"In the file, these go under `[domains.{name}]`."
        yield _section(f"The {name} domain", place, domain.options, variables=True)
    for title, place, model in _TABLES:
        yield _section(title, place, model, variables=False)


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        name = (parameter.metavar or parameter.name).upper().strip("[].…") + ("…" if parameter.nargs == -1 else "")
        return name if parameter.required else f"[{name}]"
    flags = " / ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar or '…'}"


def _help(parameter: Any) -> str:
    default = getattr(parameter.default, "value", parameter.default)
    notes = [
        parameter.help,
        parameter.required and parameter.param_type_name == "option" and "It is required.",
        default and not isinstance(default, bool) and f"The default is {_shown(default)}.",
    ]
    return " ".join(note for note in notes if note)


def _commands(command: Any, path: str) -> Iterator[str]:
    if hasattr(command, "commands"):
        for name, child in command.commands.items():
            yield from _commands(child, f"{path} {name}")
        return
    arguments = [_spelling(one) for one in command.params if one.param_type_name == "argument"]
    yield f"### `{' '.join([path, *arguments])}`\n\n{' '.join(command.help.split())}"
    described = [one for one in command.params if one.help or one.param_type_name == "option"]
    if described:
        yield _table(["Takes", "Meaning"], [[f"`{_spelling(one)}`", _help(one)] for one in described])


def reference() -> str:
    parts = [_OPENING, "## Settings", *_settings(), "## Commands", *_commands(get_command(cli), "deskmate")]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference())
