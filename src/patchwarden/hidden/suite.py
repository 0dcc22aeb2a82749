"""A frozen suite. It holds only what its digest covers, so one digest always means one run."""

from pathlib import Path
from typing import Literal

import msgspec

from patchwarden.limits.hidden import HEADLESSCODE_RANGES, PATCHWARDEN_RANGES

HEADLESSCODE = "headlesscode.hidden-functions.v1"
PATCHWARDEN = "patchwarden.hidden-functions.v1"
PATCHWARDEN_V2 = "patchwarden.hidden-functions.v2"
RANGES = {
    HEADLESSCODE: HEADLESSCODE_RANGES,
    PATCHWARDEN: PATCHWARDEN_RANGES,
    PATCHWARDEN_V2: PATCHWARDEN_RANGES,
}
"""Each protocol has all that those before it have."""

ID_PATTERN = "[A-Za-z0-9._:-]{1,128}"
NAME_PATTERN = "[A-Za-z_$][A-Za-z0-9_$]{0,127}"
DOTTED_PATTERN = rf"{NAME_PATTERN}(\.{NAME_PATTERN}){{0,15}}"
ADAPTER_PATTERN = "[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}"

Language = Literal["javascript", "typescript", "python"]

LANGUAGES: dict[str, Language] = {
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts", ".tsx"), "typescript"),
    ".py": "python",
}


def language_of(module_path: str) -> Language | None:
    return LANGUAGES.get(module_path[module_path.rfind(".") :])


class SuiteLimits(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    timeout_ms: int
    max_memory_mb: int
    max_input_bytes: int
    max_output_bytes: int
    max_cases: int
    case_timeout_ms: int | None = None


class Call(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """All that a sandbox or a worker learns of a case."""

    module_path: str
    export_name: str
    arguments: str
    """`{"args": [...], "kwargs": {...}}`, as ASCII JSON."""
    timeout_ms: int | None = None
    isolated: bool = False
    adapter: bool = False
    """Whether `module_path` is the name of one of the suite's adapters."""
    typed: bool = False
    """Whether the arguments and the result are version 2's values."""

    @property
    def is_python(self) -> bool:
        return language_of(self.module_path) == "python"

    def __repr__(self) -> str:
        return f"Call({self.module_path!r}, {self.export_name!r})"


class Case(msgspec.Struct, frozen=True):
    id: str
    call: Call
    expected: bytes | None
    """Canonical JSON. None if an error is expected, or in a draft."""
    expected_error: str | None
    tolerance: float

    def __repr__(self) -> str:
        return f"Case({self.id!r})"


class Suite(msgspec.Struct, frozen=True):
    protocol: str
    digest: str
    """SHA-256 of the RFC 8785 form, in hex."""
    limits: SuiteLimits
    cases: tuple[Case, ...]
    adapters: dict[str, str] = {}
    """Each one's source, by its name."""
    adapter_files: tuple[Path, ...] = ()
    """The files that some of them were read from."""

    @property
    def calls(self) -> tuple[Call, ...]:
        return tuple(case.call for case in self.cases)
