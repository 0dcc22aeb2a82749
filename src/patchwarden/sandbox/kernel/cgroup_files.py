"""The files of cgroup v1 and v2: where a process's cgroups are, their limits, their counters."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from patchwarden.errors import CannotEvaluate
from patchwarden.limits.source import MIB
from patchwarden.sandbox.interface import Limit

V1, V2 = "cgroup-v1", "cgroup-v2"

UNIFIED = ""
"""The key of the v2 folder, which no controller's name marks."""

PERIOD_US = 100_000

COUNTERS = (
    "memory.events",
    "memory.oom_control",
    "memory.max_usage_in_bytes",
    "pids.events",
    "cpu.stat",
    "cpuacct.usage",
)
CEILINGS = (
    "memory.max",
    "memory.swap.max",
    "cpu.max",
    "memory.limit_in_bytes",
    "memory.memsw.limit_in_bytes",
    "cpu.cfs_period_us",
    "cpu.cfs_quota_us",
    "pids.max",
)
SWAP_FILES = ("memory.swap.max", "memory.memsw.limit_in_bytes")

Read = Callable[[str], str | None]
"""The text of a cgroup's file by name, or None if it has no such file."""


class CountersGone(CannotEvaluate):
    """A cgroup went away before its counters were read."""


class Quota(msgspec.Struct, frozen=True, kw_only=True):
    """What a cgroup allows."""

    memory_mb: int
    processes: int
    cpus: int | None = 1
    cpu_seconds: float | None = None

    def settings(self, mechanism: str) -> dict[str, str]:
        """The files that set it, in the order to write them."""
        memory, share = str(self.memory_mb * MIB), (self.cpus or 0) * PERIOD_US
        if mechanism == V1:
            files = {"memory.limit_in_bytes": memory, "memory.memsw.limit_in_bytes": memory}
            cpu = {"cpu.cfs_period_us": str(PERIOD_US), "cpu.cfs_quota_us": str(share)}
        else:
            files = {"memory.max": memory, "memory.swap.max": "0"}
            cpu = {"cpu.max": f"{share} {PERIOD_US}"}
        return {**files, "pids.max": str(self.processes), **(cpu if share else {})}


def unenforced(quota: Quota, mechanism: str, read: Read, *, has_swap: bool) -> list[str]:
    """The settings that the kernel does not hold as asked."""
    return [
        name
        for name, value in quota.settings(mechanism).items()
        if (read(name) or "").strip() != value and (has_swap or name not in SWAP_FILES)
    ]


def reached(quota: Quota, mechanism: str, read: Read) -> Limit | None:
    """The limit that the counters show was reached, even if the program went on to exit 0."""
    if mechanism == V1:
        kills = counter(read, "memory.oom_control", "oom_kill")
        peak = read("memory.max_usage_in_bytes") if kills else None
        own = int(peak or 0) > 0.8 * quota.memory_mb * MIB
    else:
        kills = counter(read, "memory.events", "oom_kill")
        own = counter(read, "memory.events", "oom") > 0
    if kills and own:
        return Limit.MEMORY
    if kills:
        raise CannotEvaluate(
            "the host ran out of memory and killed a sandbox that was within its own limit; "
            "run fewer jobs at once"
        )
    if counter(read, "pids.events", "max"):
        return Limit.PROCESSES
    if quota.cpu_seconds is not None and cpu_seconds(mechanism, read) >= quota.cpu_seconds:
        return Limit.CPU_TIME
    return None


def from_now(quota: Quota, mechanism: str, read: Read) -> Quota:
    """The quota with the CPU time that the machinery has used so far given back."""
    if quota.cpu_seconds is None:
        return quota
    spent = cpu_seconds(mechanism, read)
    return msgspec.structs.replace(quota, cpu_seconds=quota.cpu_seconds + spent)


def cpu_seconds(mechanism: str, read: Read) -> float:
    if mechanism == V1:
        return int(read("cpuacct.usage") or 0) / 1e9
    return counter(read, "cpu.stat", "usage_usec") / 1e6


def counter(read: Read, name: str, key: str) -> int:
    """One count from a file of `key value` lines."""
    found = re.search(rf"^{key} ([0-9]+)$", read(name) or "", re.M)
    if found is None:
        raise CountersGone(
            f"cannot read {key} in the sandbox's {name}, so a limit may have been reached unseen; "
            "make sure that nothing else removes its cgroup, and run again"
        )
    return int(found[1])


def folders_of(membership: str, mountinfo: str) -> dict[str, Path]:
    """A process's cgroup folder for each controller, from /proc/PID/cgroup and our mounts."""
    paths = {}
    for line in membership.splitlines():
        _, controllers, path = line.split(":", 2)
        paths.update(dict.fromkeys(controllers.split(","), Path(path)))
    folders: dict[str, Path] = {}
    for line in mountinfo.splitlines():
        mount, _, filesystem = (part.split(" ") for part in line.partition(" - "))
        if filesystem[0] not in ("cgroup", "cgroup2"):
            continue
        root, point = (Path(_unescape(field)) for field in mount[3:5])
        for name in filesystem[2].split(",") if filesystem[0] == "cgroup" else [UNIFIED]:
            if name in paths and paths[name].is_relative_to(root) and ".." not in paths[name].parts:
                folders.setdefault(name, point / paths[name].relative_to(root))
    return folders


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field)


def locate(pid: int | str = "self") -> dict[str, Path]:
    """The folders that limit a process: one for each v1 controller, or else the v2 one."""
    return limiting(folders_of(read_text(f"/proc/{pid}/cgroup") or "", mounts()))


def limiting(folders: Mapping[str, Path]) -> dict[str, Path]:
    wanted = ("memory", "pids", "cpu", "cpuacct") if "memory" in folders else (UNIFIED,)
    return {name: folders[name] for name in wanted if name in folders}


def mounts() -> str:
    return read_text("/proc/self/mountinfo") or ""


def host_has_swap() -> bool:
    return len((read_text("/proc/swaps") or "").splitlines()) > 1


def read_text(path: Path | str) -> str | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="surrogateescape")
    except OSError:
        return None
