"""Memory and swap as one limit, on a gateway that cannot be asked to forbid swap.

Docker and Podman give a container as much swap as memory. So the kernel stops a run at twice its
limit, and the counters tell afterwards whether the two together passed the limit itself.
"""

from patchwarden.limits.source import MIB
from patchwarden.sandbox.kernel.cgroup_files import V1, Quota, Read, counter

PEAKS = ("memory.memsw.max_usage_in_bytes", "memory.peak", "memory.swap.peak")


def allowed(quota: Quota, mechanism: str, read: Read) -> int | None:
    """The bytes of swap that the sandbox may use; None if that is more than its memory."""
    if len((read("swaps") or "").splitlines()) == 1:  # only a heading: the host has none
        return 0
    memory = quota.memory_mb * MIB
    ceiling = _number(read, "memory.memsw.limit_in_bytes" if mechanism == V1 else "memory.swap.max")
    if ceiling is None:
        return None
    swap = ceiling - memory if mechanism == V1 else ceiling
    return swap if 0 <= swap <= memory else None


def passed_limit(quota: Quota, mechanism: str, read: Read) -> bool:
    """Whether swap may have let the run hold more than its memory limit."""
    if allowed(quota, mechanism, read) == 0:
        return False
    memory = quota.memory_mb * MIB
    if mechanism == V1:
        together = _number(read, "memory.memsw.max_usage_in_bytes")
        return together is None or together > memory
    resident, swapped = _number(read, "memory.peak"), _number(read, "memory.swap.peak")
    if resident is None or swapped is None:  # before Linux 6.5
        return counter(read, "memory.events", "max") > 0
    return swapped > 0 and resident + swapped > memory


def _number(read: Read, name: str) -> int | None:
    text = (read(name) or "").strip()
    return int(text) if text.isdecimal() else None
