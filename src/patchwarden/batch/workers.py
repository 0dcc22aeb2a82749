"""Where jobs run."""

import os
from dataclasses import dataclass, field

from patchwarden.errors import InputError
from patchwarden.limits import batch as limits

_WEEK = 7 * 24 * 3600


@dataclass(frozen=True, kw_only=True)
class Workers:
    """A pool of `jobs` processes, by default one a core; or the workers that serve `broker`.

    With a broker, `jobs` caps how many are out at once. `deadline` is the seconds that a job may
    take in another process; `wait`, the seconds that the broker or every worker may be away.
    """

    jobs: int | None = None
    broker: str | None = field(default=None, repr=False)
    deadline: float = limits.DEADLINE_SECONDS
    wait: float = limits.WAIT_SECONDS

    def __post_init__(self) -> None:
        if self.jobs is not None and not 1 <= self.jobs <= limits.PROCESSES:
            raise InputError(f"--jobs must be from 1 to {limits.PROCESSES}")
        for name, seconds in (("--deadline", self.deadline), ("--wait", self.wait)):
            if not 0 < seconds <= _WEEK:
                raise InputError(f"{name} must be seconds, above 0 and at most {_WEEK}")

    @property
    def processes(self) -> int:
        return self.jobs or min(len(os.sched_getaffinity(0)), limits.DEFAULT_PROCESSES)
