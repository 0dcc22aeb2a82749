"""What this machine can enforce, and how to get the rest."""

import shutil
from dataclasses import dataclass

from patchwarden import native
from patchwarden.errors import CannotEvaluate, PatchwardenError
from patchwarden.sandbox.image.store import ImageSummary, list_images
from patchwarden.sandbox.providers import PROVIDERS, get_provider

_TOOLS = (
    ("git", "git", "every command that reads a repository"),
    ("node", "nodejs", "JavaScript and TypeScript in `image build`"),
    ("npm", "npm", "TypeScript and npm dependencies in `image build`"),
    ("slirp4netns", "slirp4netns", "the network for agents and builds"),
)


@dataclass(frozen=True, kw_only=True)
class Capability:
    """One thing that works here or does not; if not, `detail` has the cause and the cure."""

    name: str
    available: bool
    detail: str


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """`ready` says whether the default provider can enforce every limit."""

    ready: bool
    providers: tuple[Capability, ...]
    tools: tuple[Capability, ...]
    images: tuple[ImageSummary, ...]
    store_problem: str | None


def diagnose() -> Diagnosis:
    """Try each provider. The default one is tried by starting a sandbox under its limits."""
    providers = [_provider(name) for name in PROVIDERS]
    providers.insert(1, _provider(PROVIDERS[0], unsafe_rlimits_only=True))
    try:
        images, store_problem = list_images(), None
    except PatchwardenError as error:
        images, store_problem = (), str(error)
    return Diagnosis(
        ready=providers[0].available,
        providers=tuple(providers),
        tools=(*(_tool(*tool) for tool in _TOOLS), _lexers()),
        images=images,
        store_problem=store_problem,
    )


def _provider(name: str, *, unsafe_rlimits_only: bool = False) -> Capability:
    shown = f"{name} --unsafe-rlimits-only" if unsafe_rlimits_only else name
    try:
        enforcement = get_provider(name, unsafe_rlimits_only=unsafe_rlimits_only).check()
    except CannotEvaluate as error:
        return Capability(name=shown, available=False, detail=str(error))
    return Capability(name=shown, available=True, detail=enforcement.mechanism)


def _tool(name: str, package: str, use: str) -> Capability:
    found = shutil.which(name)
    cure = f"needed for {use}; run `sudo apt-get install {package}`"
    return Capability(name=name, available=bool(found), detail=found or cure)


def _lexers() -> Capability:
    cure = "backports are judged more slowly; install gcc and python3-dev, then patchwarden again"
    is_active = native.is_active()
    detail = "in use" if is_active else cure
    return Capability(name="compiled lexers", available=is_active, detail=detail)
