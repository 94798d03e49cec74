"""Finds the installed domains."""

from importlib.metadata import entry_points

from deskmate.errors import SetupError
from deskmate_domains.contract import Domain

NO_DOMAIN = "none"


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
