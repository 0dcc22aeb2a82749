"""The operator's probe: a command, and the files that its inputs start from."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.files import read_bytes
from patchwarden.limits import proofs as limits


@dataclass(frozen=True, kw_only=True)
class ProbePlan:
    """How the `differential` reproducer runs a built tree. The inputs are read when it is made."""

    command: str
    """For the shell. `{}` stands for the input file; without it, the input is standard input."""
    inputs: Path | None = None
    runs: int = limits.PROBE_RUNS
    seconds: float = limits.PROBE_SECONDS
    seeds: tuple[tuple[str, bytes], ...] = field(init=False, repr=False)
    """Each file's name and content."""

    def __post_init__(self) -> None:
        if not self.command.strip() or "\0" in self.command:
            raise InputError("--probe-cmd must be a command, as in './prog {}'")
        if not 1 <= self.runs <= limits.MOST_PROBE_RUNS:
            raise InputError(f"--probe-runs must be from 1 to {limits.MOST_PROBE_RUNS:,}")
        if not 0 < self.seconds <= 3600:
            raise InputError("--probe-timeout must be a number of seconds, at most 3600")
        object.__setattr__(self, "seeds", _read(Path(self.inputs)) if self.inputs else ())


def _read(folder: Path) -> tuple[tuple[str, bytes], ...]:
    if not folder.is_dir():
        raise InputError(f"--probe-inputs {folder} is not a folder; name one that has input files")
    seeds, size = [], 0
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if not path.is_file():
                continue
            data = read_bytes(path, limit=limits.SEED_BYTES, what="the probe input")
            seeds.append((path.name, data))
            size += len(data)
            if len(seeds) > limits.SEEDS or size > limits.SEEDS_TOTAL_BYTES:
                raise InputError(
                    f"--probe-inputs {folder} is past the limit of {limits.SEEDS:,} files or "
                    f"{limits.SEEDS_TOTAL_BYTES:,} bytes; a few small inputs serve best",
                    code="limit_exceeded",
                )
    if not seeds:
        raise InputError(f"--probe-inputs {folder} is empty; put a valid input or two in it")
    return tuple(seeds)
