"""What every provider is asked to do, and what it answers.

A provider's `run` returns an `Outcome` only if the program really started under every limit, so
all that an `Outcome` reports is the candidate's doing. Any failure of the machinery is raised as
`CannotEvaluate`. Providers may be used from many threads and processes at once.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from patchwarden.limits import sandbox as bounds

SOURCE = "/source"
"""The candidate's snapshot: read-only, and the working folder."""

DRIVER = "/driver"
"""The job's own files: read-only."""

SCRATCH = "/tmp"
"""The one writable folder: empty at the start, and gone afterwards."""

PYTHON_PACKAGES = "/opt/python"
"""Where an image keeps pip dependencies. A driver adds it with `site.addsitedir`."""

NODE_PACKAGES = "/node_modules"
"""Where an image keeps npm dependencies; Node finds them from anywhere."""

NOBODY = 65534
"""The user and group that a program runs as."""

RESULT_FD = 3
"""The result channel, a pipe apart from stdout and stderr."""


class Limit(StrEnum):
    """A limit that a run reached."""

    MEMORY = "memory"
    PROCESSES = "processes"
    CPU_TIME = "cpu_time"
    WALL_TIME = "wall_time"
    OUTPUT = "output"


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What one run may use, beside its one CPU. A full scratch folder fails writes with ENOSPC."""

    wall_ms: int
    memory_mb: int
    cpu_seconds: int | None = None
    processes: int = bounds.PROCESSES
    scratch_mb: int = bounds.SCRATCH_MB
    result_bytes: int = bounds.RESULT_BYTES

    @property
    def cpu_ceiling(self) -> int:
        """Seconds of CPU time: by default just above what one CPU gives in the wall time."""
        return self.cpu_seconds or self.wall_ms // 1000 + 2


@dataclass(frozen=True, kw_only=True)
class Image:
    """An evaluator image in the local store, as `open_image` found it."""

    digest: str
    folder: Path
    programs: Mapping[str, str]
    """The paths, inside the image, of those of `node`, `python` and `esbuild` that it has."""

    @property
    def rootfs(self) -> Path:
        return self.folder / "rootfs"

    @property
    def layout(self) -> Path:
        return self.folder / "oci"

    @property
    def languages(self) -> tuple[str, ...]:
        needs = {"javascript": {"node"}, "python": {"python"}, "typescript": {"node", "esbuild"}}
        return tuple(name for name, programs in needs.items() if programs <= set(self.programs))


@dataclass(frozen=True, kw_only=True)
class Job:
    """One program to run in a fresh sandbox."""

    image: Image
    argv: tuple[str, ...]
    """The first is an absolute path inside the image."""
    limits: Limits
    source: Path | None = None
    """A host folder, shown at SOURCE. It and all in it must be readable by everyone; the folders
    above it need not be, so put it inside a `private_folder()`."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Files by a relative path of plain names, shown under DRIVER."""
    links: Mapping[str, str] = field(default_factory=dict)
    """Symbolic links under DRIVER, by such a path, and their targets in the sandbox."""
    stdin: bytes = b""
    environment: Mapping[str, str] = field(default_factory=dict)
    """The program's whole environment."""
    pace: Callable[[bytes], float | None] | None = None
    """Called with b"" at the start and then with each piece of the result as it arrives. It
    returns the seconds from now that the run has until the next piece, or None for no such bound.
    Missing it counts as Limit.WALL_TIME."""


@dataclass(frozen=True, kw_only=True)
class Enforcement:
    """How the limits were enforced, for a signed report."""

    provider: str
    mechanism: str
    """`cgroup-v1`, `cgroup-v2` or `rlimits`; from OpenShell's `check` alone, `gateway`."""

    @property
    def unsafe(self) -> bool:
        return self.mechanism == "rlimits"


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What the program did. If `limit` is set the run failed, whatever its exit code."""

    exit_code: int
    """128 plus the signal's number if a signal ended it."""
    limit: Limit | None
    result: bytes
    """What it wrote to RESULT_FD, at most `result_bytes`."""
    printed: bytes
    """The end of its stdout and stderr. It may hold inputs: keep it out of reports."""
    wall_ms: int
    enforcement: Enforcement


class Provider(Protocol):
    """A way to run a job with no network, a read-only root and the job's limits."""

    @property
    def name(self) -> str: ...

    def check(self) -> Enforcement:
        """How this machine enforces the limits. Raises `CannotEvaluate`, with the cure, if not."""

    def run(self, job: Job) -> Outcome:
        """Run the job and leave nothing behind, also when interrupted."""
