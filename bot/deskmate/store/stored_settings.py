"""The settings that admins give in the browser. They fill in what the environment and the file leave unsaid."""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, TypeAdapter, ValidationError
from sqlalchemy import Connection, Engine
from sqlmodel import Session, col, delete, select, update

from deskmate.errors import SetupError
from deskmate.registry import load_domains
from deskmate.settings import PREFIX, DomainSettings, Settings, domain_options
from deskmate.store.review_tables import SettingRow
from deskmate_domains.contract import Domain
from deskmate_tools.sql import upsert

log = logging.getLogger(__name__)

Stored = Mapping[str, str]
"""JSON, by each setting's place in the file, such as domains.hr.contact."""


def read_stored(engine: Engine) -> Stored:
    with Session(engine) as session:
        return dict(session.exec(select(SettingRow.key, SettingRow.value)).all())


def store(connection: Connection, key: str, before: str | None, after: str | None) -> bool:
    """None is for no value. False, with nothing changed, if someone has changed it from `before`."""
    same = col(SettingRow.key) == key, col(SettingRow.value) == before
    if before is None and after is not None:
        new = upsert(connection.engine, SettingRow).values(key=key, value=after).on_conflict_do_nothing()
        return connection.execute(new.returning(col(SettingRow.key))).first() is not None
    change = delete(SettingRow) if after is None else update(SettingRow).values(value=after)
    return before == after or connection.execute(change.where(*same)).rowcount > 0


def is_fixed(given: Settings, key: str) -> bool:
    """Whether the environment or the file sets it."""
    path = key.split(".")
    is_option = path[0] == "domains" and path[2] not in DomainSettings.model_fields
    if is_option and os.environ.get(PREFIX + path[2].upper()):
        return True
    place: Any = given
    for name in path:
        if isinstance(place, BaseModel):
            place = {set_name: value for set_name, value in place if set_name in place.model_fields_set}
        if not isinstance(place, dict):
            break
        if name not in place:
            return False
        place = place[name]
    return True


def with_value(settings: Settings, domains: Mapping[str, Domain], key: str, value: object) -> Settings:
    """Raises `ValidationError` for a wrong value, and `SetupError` for an unknown key."""
    path = key.split(".")
    if path[0] != "domains":
        return _replaced(settings, path, value)  # type: ignore[no-any-return]
    if (name := path[1]) not in domains:
        raise SetupError(f"There is no domain {name}.")
    changed = settings.model_copy(
        update={"domains": settings.domains | {name: _replaced(settings.domain(name), path[2:], value)}}
    )
    try:
        domain_options(changed, name, domains[name].options)
    except SetupError as error:
        raise error.__context__ or error from None
    return changed


def with_stored(given: Settings, domains: Mapping[str, Domain], stored: Stored) -> Settings:
    settings = given
    for key, value in sorted(stored.items()):
        try:
            settings = settings if is_fixed(given, key) else with_value(settings, domains, key, json.loads(value))
        except (ValidationError, SetupError):  # Such as that of a domain which has been uninstalled.
            log.warning("The stored setting %s no longer fits, so it is ignored.", key)
    return settings


def settings_in_force(given: Settings, engine: Engine) -> Settings:
    """For a command that opens only the database."""
    return with_stored(given, load_domains(), stored) if (stored := read_stored(engine)) else given


def _replaced(table: Any, path: Sequence[str], value: object) -> Any:
    """A copy. A domain's own options stay plain values here, as they are when they come from the file."""
    name, *rest = path
    if rest:
        value = _replaced(dict(table).get(name, {}), rest, value)
    if isinstance(table, dict):
        return table | {name: value}
    if not (field := type(table).model_fields.get(name)) and not isinstance(table, DomainSettings):
        raise SetupError(f"There is no setting {name}.")
    if field and not rest:
        kind: Any = Annotated[field.annotation, field]
        value = TypeAdapter(kind).validate_python(value)
    return table.model_copy(update={name: value})
