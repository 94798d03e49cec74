"""Adds the domains' own commands. They are loaded only when needed, because that takes seconds."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any

from typer.core import TyperCommand, TyperGroup
from typer.main import get_group

from deskmate.cli import console
from deskmate.errors import SetupError

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from deskmate.settings import Settings
    from deskmate_domains.contract import Domain
    from deskmate_tools.people.calendars import Company


@dataclass(frozen=True)
class _Terminal:
    domain: "Domain"
    say = staticmethod(console.say)
    say_json = staticmethod(console.say_json)
    complain = staticmethod(console.complain)

    @contextmanager
    def database(self) -> Iterator["Engine"]:
        from deskmate.settings import load_settings
        from deskmate.store.database import open_database
        from deskmate_tools.errors import ToolError

        with open_database(load_settings()) as engine:
            try:
                yield engine
            except ToolError as error:
                raise SetupError(str(error)) from None

    def options(self) -> Any:
        from deskmate.settings import domain_options

        return domain_options(self._settings(), self.domain.name, self.domain.options)

    def company(self) -> "Company":
        return self._settings().company

    def _settings(self) -> "Settings":
        from deskmate.settings import load_settings
        from deskmate.store.stored_settings import settings_in_force

        with self.database() as engine:
            return settings_in_force(load_settings(), engine)


class WithDomainCommands(TyperGroup):
    """The `deskmate` command. No domain can replace one of the bot's own commands."""

    _commands: Any
    _loaded: bool

    @property
    def commands(self) -> Any:
        if self._loaded:
            return self._commands
        from deskmate.registry import load_domains

        for domain in load_domains().values():
            if domain.terminal_commands:
                for name, command in get_group(domain.terminal_commands(_Terminal(domain))).commands.items():
                    self._commands.setdefault(name, command)
        self._loaded = True
        return self._commands

    @commands.setter
    def commands(self, own: Any) -> None:
        self._commands = own
        self._loaded = False

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """Quick when each package of domains lists its commands in the entry point group `deskmate.command_help`."""
        lists = entry_points(group="deskmate.command_help")
        listing = {point.dist.name for point in lists if point.dist}
        if any(point.dist and point.dist.name not in listing for point in entry_points(group="deskmate.domains")):
            super().format_help(ctx, formatter)
            return
        outline = copy(self)
        listed = {name: TyperCommand(name, help=text) for point in lists for name, text in point.load().items()}
        outline.commands, outline._loaded = self._commands | listed, True
        TyperGroup.format_help(outline, ctx, formatter)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return self._commands.get(cmd_name) or self.commands.get(cmd_name)
