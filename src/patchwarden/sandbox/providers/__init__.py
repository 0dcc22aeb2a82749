"""The providers by name. Each is imported only when it is chosen."""

from patchwarden.errors import InputError
from patchwarden.sandbox.interface import Provider

PROVIDERS = ("bwrap", "podman", "docker", "openshell")


def get_provider(name: str = "bwrap", *, unsafe_rlimits_only: bool = False) -> Provider:
    """The provider of that name. None ever falls back to another, or to weaker limits."""
    if name not in PROVIDERS:
        raise InputError(f"there is no provider {name!r}; choose one of {', '.join(PROVIDERS)}")
    if name == "bwrap":
        from patchwarden.sandbox.providers.bwrap import Bubblewrap

        return Bubblewrap(unsafe_rlimits_only=unsafe_rlimits_only)
    if unsafe_rlimits_only:
        raise InputError(f"--unsafe-rlimits-only is for the bwrap provider; drop it to use {name}")
    if name == "openshell":
        from patchwarden.sandbox.providers.openshell.provider import OpenShell

        return OpenShell()
    from patchwarden.sandbox.providers.container import Engine

    return Engine(name)
