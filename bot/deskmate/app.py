"""Builds the bot's parts from its settings."""

import threading
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field, replace

from pydantic_ai import ModelRequest, UserPromptPart
from pydantic_ai.models import ModelRequestParameters
from sqlalchemy import Engine

from deskmate.errors import SetupError
from deskmate.limits import MODEL_FUEL, Limits, dollars, micros
from deskmate.mcp.client import mcp_tools
from deskmate.models.pricing import most_input_tokens
from deskmate.models.provider import Provider, load_judge, load_provider
from deskmate.record import DELEGATE, HAND_OFF, PERSONAL_REPORT, REPLY, WRITE_BACK
from deskmate.registry import Domains, granted_client, load_domains
from deskmate.routing.reports import Sensitivity
from deskmate.routing.router import Router
from deskmate.settings import Settings, domain_options, suggestion, warn_of_misspelt_variables
from deskmate.store.approvals import Approvals
from deskmate.store.database import open_database
from deskmate.store.ledger import Ledger
from deskmate.store.runs import RunStore
from deskmate.store.saved_answers import SampleWithAnswers
from deskmate.store.stored_settings import Stored, read_stored, with_stored
from deskmate_domains.contract import Domain, Messenger, Resources
from deskmate_tools.embedding import Embedder, load_embedder
from deskmate_tools.handbook import Handbook, StoredHandbook
from deskmate_tools.people.person import People
from deskmate_tools.referrals import Referrals
from deskmate_tools.working_days import Calendar

FIRST_REQUEST_BYTES = 9000
"""As long as the instructions, the tools and one search's passages usually are together."""
_BUDGETS = {"cost": "one answer", "thread_cost": "a thread", "user_cost": "a person's day", "workspace_cost": "a month"}


@dataclass
class App:
    """The parts that one process shares between its runs. Read them when you need them: `refresh` replaces some."""

    settings: Settings
    given: Settings
    """Those from the environment and the file alone."""
    stored: Stored
    installed: Mapping[str, Domain]
    engine: Engine
    embedder: Embedder | None
    handbook: Handbook
    sample: bool
    sample_can_end: bool
    """It does when real data is added."""
    provider: Provider | None
    judge: Provider | None
    domains: Domains
    resources: Mapping[str, Resources]
    router: Router
    sensitivity: Sensitivity
    ledger: Ledger
    runs: RunStore
    people: People
    approvals: Approvals
    referrals: Referrals
    messenger: Messenger
    _refreshing: threading.Lock = field(default_factory=threading.Lock)

    def refresh(self) -> None:
        """Takes up the settings that any process has stored, and the first real data. It blocks."""
        with self._refreshing:
            stored = read_stored(self.engine)
            if ends_sample := self.sample and self.sample_can_end and has_real_data(self.engine, self.installed):
                self.handbook, self.people = StoredHandbook(self.engine, self.embedder), People(self.engine)
                self.sample = False
            if stored == self.stored and not ends_sample:
                return
            changed = self.as_if(settings := with_stored(self.given, self.installed, stored))
            for name, own in self.resources.items():
                own.options = domain_options(settings, name, self.installed[name].options)
                own.country, own.company = settings.country, settings.company
                own.handbook, own.sample = self.handbook, self.sample
            if changed.domains.keys() != self.domains.keys():
                self.router = Router(changed.domains, self.resources, self.embedder)
            self.settings, self.domains, self.stored = settings, changed.domains, stored

    def as_if(self, settings: Settings) -> "App":
        """A copy with other settings, for checking them."""
        domains = Domains(self.installed, self.resources, settings)
        domains.mcp_tools = self.domains.mcp_tools
        return replace(self, settings=settings, domains=domains)

    def limits(self, domain: str | None, channel: str = "", overrides: Limits | None = None) -> Limits:
        return self.domains.limits(domain, channel, overrides)

    def require_domain(self, name: str, setting: str) -> None:
        if name not in self.domains:
            names = list(self.domains)
            raise SetupError(f'{setting}: there is no domain "{name}". Use {" or ".join(names)}.')

    def require_known_quotas(self, limits: Limits, setting: str) -> None:
        known = [
            "model",
            DELEGATE,
            HAND_OFF,
            *(tool.name for domain in self.installed.values() for tool in domain.tools),
        ]
        servers = [server for domain in self.settings.domains.values() for server in domain.mcp.values()]
        known += [name for server in servers for name in server.names().values()]
        for name in limits.quota:
            if name.lower() not in map(str.lower, known):
                raise SetupError(f'{setting}: there is no tool "{name}".{suggestion(name, known)}')


def configured_embedder(settings: Settings) -> Embedder | None:
    return None if settings.embedding_model.lower() == "none" else load_embedder(settings.embedding_model)


def has_real_data(engine: Engine, domains: Mapping[str, Domain]) -> bool:
    return StoredHandbook(engine, None).document_count() > 0 or any(d.has_data(engine) for d in domains.values())


@contextmanager
def open_handbook(settings: Settings) -> Iterator[tuple[Handbook, bool]]:
    """The handbook that the terminal would use, and whether it is the sample. No model is loaded."""
    with open_database(settings) as engine:
        embedder = configured_embedder(settings)
        sample = not has_real_data(engine, load_domains())
        yield SampleWithAnswers(engine, embedder) if sample else StoredHandbook(engine, embedder), sample


@asynccontextmanager
async def open_app(settings: Settings, *, sample: bool | None) -> AsyncIterator[App]:
    """With `sample` None, the sample company is used until real data has been added."""
    domains = load_domains()
    warn_of_misspelt_variables([name for domain in domains.values() for name in domain.options.model_fields])
    for name, domain in domains.items():  # Before any database is made.
        domain_options(settings, name, domain.options)
    provider = load_provider(settings)
    judge = load_judge(settings, provider)
    async with AsyncExitStack() as stack:
        engine = stack.enter_context(open_database(settings, domains))
        given, stored, sample_can_end = settings, read_stored(engine), sample is None
        settings = with_stored(given, domains, stored)
        options = {name: domain_options(settings, name, domain.options) for name, domain in domains.items()}
        if sample is None:
            sample = not has_real_data(engine, domains)
        embedder = configured_embedder(settings)
        handbook = SampleWithAnswers(engine, embedder) if sample else StoredHandbook(engine, embedder)
        resources, messenger = {}, Messenger()
        for name, domain in domains.items():
            http = granted_client(name, domain.hosts(options[name]), settings.operator_contact)
            await stack.enter_async_context(http)
            resources[name] = Resources(
                engine,
                handbook,
                embedder,
                http,
                options[name],
                sample,
                settings.country,
                messenger,
                settings.company,
                settings.operator_contact,
            )
            await stack.enter_async_context(domain.lifespan(resources[name]))
        for one in filter(None, [provider, provider and provider.fallback, judge if judge is not provider else None]):
            await stack.enter_async_context(one.model)
        in_use = Domains(domains, resources, settings)
        app = App(
            settings=settings,
            given=given,
            stored=stored,
            installed=domains,
            engine=engine,
            embedder=embedder,
            handbook=handbook,
            sample=sample,
            sample_can_end=sample_can_end,
            provider=provider,
            judge=judge,
            domains=in_use,
            resources=resources,
            router=Router(in_use, resources, embedder),
            sensitivity=Sensitivity(embedder, [text for domain in domains.values() for text in domain.examples]),
            ledger=Ledger(engine),
            runs=RunStore(engine),
            people=People(engine, sample=sample),
            approvals=Approvals(engine),
            referrals=Referrals(engine),
            messenger=messenger,
        )
        for name, domain in domains.items():
            taken = [DELEGATE, HAND_OFF, PERSONAL_REPORT, REPLY, WRITE_BACK, *(tool.name for tool in domain.tools)]
            app.domains.mcp_tools[name] = await stack.enter_async_context(mcp_tools(settings.domain(name).mcp, taken))
        check_names(app)
        yield app


def check_names(app: App) -> None:
    """A misspelt name would switch a limit or a pin off in silence."""
    if app.settings.country and not Calendar(app.settings.country).knows_holidays:
        raise SetupError(
            "DESKMATE_COUNTRY: no public holidays are known for it. Use a code such as DE, US-CA or GB-ENG."
        )
    app.require_known_quotas(app.settings.limits, "limits.quota")
    for name, domain in app.settings.domains.items():
        if name not in app.installed:  # One that is switched off keeps its settings.
            app.require_domain(name, f"domains.{name}")
        app.require_known_quotas(domain.limits, f"domains.{name}.limits.quota")
    for name, channel in app.settings.channels.items():
        app.require_known_quotas(channel.limits, f"channels.{name}.limits.quota")
        if channel.domain:
            app.require_domain(channel.domain, f"channels.{name}.domain")


def require_room_for_one_call(app: App) -> None:
    if not app.provider:
        return
    tokens = most_input_tokens([ModelRequest([UserPromptPart("x" * FIRST_REQUEST_BYTES)])], ModelRequestParameters())
    for channel in ["", *app.settings.channels]:
        for domain in app.domains:
            limits = app.limits(domain, channel)
            where = f"for {domain}" + (f" in {channel}" if channel else "")
            needed = app.provider.pricing.ceiling(tokens, app.provider.max_tokens(limits))
            for name in _BUDGETS:
                if (cap := micros(getattr(limits, name))) < needed:
                    raise SetupError(
                        f"The budget of {_BUDGETS[name]} {where} is {dollars(cap)}, but one call to "
                        f"{app.provider.name} reserves about {dollars(needed)}. Raise DESKMATE_LIMITS__{name.upper()}, "
                        "lower DESKMATE_LIMITS__MAX_TOKENS or choose a cheaper model."
                    )
            if limits.fuel is not None and limits.fuel < MODEL_FUEL:
                raise SetupError(
                    f"The fuel {where} is below one model call's {MODEL_FUEL}. Raise DESKMATE_LIMITS__FUEL."
                )
