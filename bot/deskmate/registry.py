"""The installed domains: finding them, what each is handed, and the limits that each runs under."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import entry_points, version
from ssl import SSLContext

import httpx

from deskmate.errors import SetupError
from deskmate.limits import DELEGATING_STEPS, Limits
from deskmate.settings import Settings
from deskmate_domains.contract import Domain, Offer, Resources, Tool, ToolError
from deskmate_tools.language import _

NO_DOMAIN = "none"
_TIMEOUT = httpx.Timeout(15, connect=5)


class Domains(dict[str, Domain]):
    """The domains that are in use, by name, as the settings have set them up."""

    def __init__(self, domains: Mapping[str, Domain], resources: Mapping[str, Resources], settings: Settings) -> None:
        super().__init__(enabled(domains, settings))
        self.resources = resources
        self.settings = settings
        self.mcp_tools: dict[str, Sequence[Tool]] = {}
        """By domain. The tools of a server that was down join their list later."""

    def limits(
        self, domain: str | None, channel: str = "", overrides: Limits | None = None, *, delegating: bool = False
    ) -> Limits:
        known = self.get(domain or "")
        defaults = dict(known.limits if known else {})
        if delegating:
            defaults["steps"] = max(DELEGATING_STEPS, defaults.get("steps", 0))
        return Limits(**defaults).overridden_by(
            self.settings.limits,
            self.settings.domain(domain or "").limits,
            self.settings.channel(channel).limits,
            overrides or Limits(),
        )

    def offers(self) -> dict[str, Offer]:
        """By domain: the offers whose act is set up."""
        return {
            name: domain.offer
            for name, domain in self.items()
            for tool in domain.tools
            if domain.offer and tool.name == domain.offer.tool and tool.offered(self.resources[name].options)
        }

    def help(self) -> str:
        line = _("- {subject}. Try: _{example}_")
        lines = [line.format(subject=_(domain.description), example=domain.examples[0]) for domain in self.values()]
        return "\n".join([_("I'm Deskmate. I can help with:"), "", *lines])


def enabled(installed: Mapping[str, Domain], settings: Settings) -> dict[str, Domain]:
    wanted = [name.lower() for name in settings.enabled_domains]
    if unknown := next((name for name in wanted if name not in map(str.lower, installed)), None):
        raise SetupError(f'DESKMATE_ENABLED_DOMAINS: there is no domain "{unknown}". Use {" or ".join(installed)}.')
    return {name: domain for name, domain in installed.items() if not wanted or name.lower() in wanted}


def load_domains() -> dict[str, Domain]:
    domains: dict[str, Domain] = {}
    for point in sorted(entry_points(group="deskmate.domains"), key=lambda point: point.name):
        domain = point.load()
        if not isinstance(domain, Domain):
            raise SetupError(f"The entry point {point.value} is not a Domain. Fix or uninstall its package.")
        if domain.name in (*domains, NO_DOMAIN):
            raise SetupError(f'The entry point {point.value} uses the name "{domain.name}", which is taken.')
        domains[domain.name] = domain
    return domains


@cache
def _trusted_certificates() -> SSLContext:
    """Loading them takes longer than all the rest of a client, so the clients share them."""
    return httpx.create_ssl_context()


def granted_client(domain: str, urls: Iterable[str], operator_contact: str | None) -> httpx.AsyncClient:
    """An HTTP client that reaches only the hosts which the domain was granted."""
    granted = {httpx.URL(url).netloc for url in urls}

    async def check(request: httpx.Request) -> None:  # httpx runs this for each redirect too.
        if request.url.netloc not in granted:
            raise ToolError(f"The {domain} domain is not granted the host {request.url.netloc.decode()}.")

    # MET Norway's terms ask for the application's name and a way to reach whoever runs it.
    agent = f"Deskmate/{version('deskmate')} ({operator_contact or 'self-hosted Slack bot'})"
    return httpx.AsyncClient(
        timeout=_TIMEOUT,
        verify=_trusted_certificates(),
        follow_redirects=True,
        headers={"User-Agent": agent.encode("ascii", "ignore").decode()},
        event_hooks={"request": [check]},
    )
