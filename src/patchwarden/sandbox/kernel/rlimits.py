"""What stands in for a cgroup under --unsafe-rlimits-only.

Rlimits bind each process alone, so the host also samples the run's processes. Sampling misses
whatever happens between two looks, which is why this mode is called unsafe.
"""

import contextlib
import os
import re
import secrets
from collections.abc import Iterator, Sequence

from patchwarden.limits.source import KIB
from patchwarden.sandbox.interface import Limit
from patchwarden.sandbox.kernel.cgroup_files import Quota, read_text
from patchwarden.sandbox.process import SYSTEM_PATH, find_tool


class Rlimits:
    """Has the methods of `Cgroup` that a run uses."""

    mechanism = "rlimits"

    def __init__(self, quota: Quota) -> None:
        self._quota = quota
        self._root: int | None = None

    def wrap(self, argv: Sequence[str]) -> list[str]:
        cpu = secrets.choice(sorted(os.sched_getaffinity(0)))
        return [find_tool("taskset", "util-linux", path=SYSTEM_PATH), "-c", str(cpu), *argv]

    def begin(self, pid: int) -> None:
        self._root = pid

    def reached(self) -> Limit | None:
        return None if self._root is None else _sample(self._root, self._quota)


def ulimits(*, data_mb: int, processes: int) -> list[str]:
    """Steps for the launcher. RLIMIT_NPROC counts this run alone only when it is set inside."""
    return [
        f"ulimit -d {data_mb * KIB}",
        f"{{ ulimit -u {processes} 2>/dev/null || ulimit -p {processes}; }}",  # bash, then dash
    ]


def _sample(root: int, quota: Quota) -> Limit | None:
    """The limit that a process and its descendants are past, taken together."""
    kib = ticks = 0
    for pid in _family(root):
        status = read_text(f"/proc/{pid}/status") or ""
        kib += sum(map(int, re.findall(r"^(?:RssAnon|RssShmem|VmSwap):\s+([0-9]+)", status, re.M)))
        if fields := (read_text(f"/proc/{pid}/stat") or "").rpartition(")")[2].split():
            ticks += sum(map(int, fields[11:15]))
    if kib > quota.memory_mb * KIB:
        return Limit.MEMORY
    if quota.cpu_seconds and ticks >= quota.cpu_seconds * os.sysconf("SC_CLK_TCK"):
        return Limit.CPU_TIME
    return None


def _family(root: int) -> Iterator[str]:
    pending = [str(root)]
    while pending:
        pid = pending.pop()
        yield pid
        with contextlib.suppress(OSError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                pending += (read_text(f"/proc/{pid}/task/{thread}/children") or "").split()
