"""What this machine can enforce, and how to get the rest."""

import secrets
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from patchwarden import native
from patchwarden.errors import CannotEvaluate, PatchwardenError
from patchwarden.limits.sandbox import START_SECONDS
from patchwarden.sandbox.image.build import build_shell_image
from patchwarden.sandbox.image.store import ImageSummary, list_images, open_image
from patchwarden.sandbox.interface import DRIVER, RESULT_FD, Enforcement, Job, Limits
from patchwarden.sandbox.providers import PROVIDERS, get_provider
from patchwarden.sandbox.workspace.run import Confinement, run_in_workspace, throwaway_folder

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
    """Try each provider. The default one must run a command, as a hidden suite and as a build."""
    try:
        images, store_problem = list_images(), None
    except PatchwardenError as error:
        images, store_problem = (), str(error)
    providers = [
        _try("bwrap", lambda: _prove_bubblewrap(images, unsafe=False)),
        _try("bwrap --unsafe-rlimits-only", lambda: _prove_bubblewrap(images, unsafe=True)),
        *(_try(name, get_provider(name).check) for name in PROVIDERS[1:]),
    ]
    return Diagnosis(
        ready=providers[0].available,
        providers=tuple(providers),
        tools=(*(_tool(*tool) for tool in _TOOLS), _lexers()),
        images=images,
        store_problem=store_problem,
    )


def _try(name: str, trial: Callable[[], Enforcement]) -> Capability:
    try:
        return Capability(name=name, available=True, detail=trial().mechanism)
    except PatchwardenError as error:
        detail = str(error)
    except Exception as error:  # what a real run would crash on is the answer here
        detail = f"a trial run failed ({type(error).__name__}: {error}); report it"
    return Capability(name=name, available=False, detail=detail)


def _prove_bubblewrap(images: Sequence[ImageSummary], *, unsafe: bool) -> Enforcement:
    """Pass a word through both kinds of sandbox, by the code that real runs use."""
    provider = get_provider(unsafe_rlimits_only=unsafe)
    provider.check()  # it names the cure
    word, memory_mb = secrets.token_hex(8).encode() + b"\n", 64
    echo = 'read -r word && echo "$word"'
    with throwaway_folder() as folder:
        stored = next((each.digest for each in images if each.problem is None), None)
        job = Job(
            image=open_image(stored) if stored else build_shell_image(folder),
            argv=("/bin/sh", "-c", f"({echo}) <{DRIVER}/word >&{RESULT_FD}"),
            files={"word": word},
            limits=Limits(wall_ms=START_SECONDS * 1000, memory_mb=memory_mb),
        )
        hidden = provider.run(job)
    with throwaway_folder() as folder:
        confinement = Confinement(seconds=START_SECONDS, memory_mb=None if unsafe else memory_mb)
        build = run_in_workspace(echo, folder, confinement, stdin=word)
    if hidden.limit or not build.ok or (hidden.result, build.stdout) != (word, word):
        said = (hidden.printed + build.stderr)[-300:].decode(errors="replace").strip()
        raise CannotEvaluate(
            f"a sandbox starts, but a command in it gave no answer ({said or 'nor a reason'}); "
            "check what else confines bubblewrap here, such as a container's seccomp profile"
        )
    return hidden.enforcement


def _tool(name: str, package: str, use: str) -> Capability:
    found = shutil.which(name)
    cure = f"needed for {use}; run `sudo apt-get install {package}`"
    return Capability(name=name, available=bool(found), detail=found or cure)


def _lexers() -> Capability:
    cure = "backports are judged more slowly; install gcc and python3-dev, then patchwarden again"
    is_active = native.is_active()
    detail = "in use" if is_active else cure
    return Capability(name="compiled lexers", available=is_active, detail=detail)
