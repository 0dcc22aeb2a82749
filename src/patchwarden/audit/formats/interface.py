"""What an audit asks of a package format. To add one, subclass it and list it in `registry.py`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import ClassVar, Protocol, Self, TypeVar

from patchwarden.audit.apply.base_tree import BaseTree, find_base_tree
from patchwarden.audit.apply.replay import AppliedPatch, Parsed
from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.plan import Plan, Series
from patchwarden.claims.references import Upstream
from patchwarden.errors import InputError

T = TypeVar("T")


class Fit(IntEnum):
    """How well a folder fits a format. The best fit reads it."""

    NONE = 0
    POSSIBLE = 1
    """Files of the format lie somewhere below it."""
    LIKELY = 2
    """It has a file of the format in the usual place."""
    CERTAIN = 3
    """It has what no other format has."""


class Store(Protocol):
    """Keeps values between audits, under a key made of all that they depend on."""

    def key(self, *inputs: object) -> str | None: ...
    def get(self, key: str | None, kind: type[T]) -> T | None: ...
    def put(self, key: str | None, value: object) -> None: ...


@dataclass(frozen=True, kw_only=True)
class FormatOptions:
    """`tool_output` are files that the format's own tool wrote, to be believed over its text."""

    tool_output: Sequence[Path] = ()
    tool_option: str | None = None
    """The option that gave them."""
    store: Store | None = None

    @classmethod
    def of(cls, store: Store | None, **outputs: Sequence[Path]) -> Self:
        """`outputs` are by their option's name, of which one may be given."""
        given = {f"--{name.replace('_', '-')}": files for name, files in outputs.items() if files}
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} are for different formats; give one")
        option = next(iter(given), None)
        return cls(tool_output=given.get(option or "", ()), tool_option=option, store=store)


class PackageFormat(ABC):
    """Reads one kind of package into a plan, and runs none of its code. One instance an audit."""

    name: ClassVar[str]
    """The audit's `kind`."""
    description: ClassVar[str]
    """What to name as PATH, for a message: "a Yocto layer"."""
    tool_option: ClassVar[str | None] = None
    """The option that gives it `tool_output`, if it reads any."""
    limitations: ClassVar[tuple[str, ...]] = ()
    """What reading this format cannot show. Every report says so."""

    def __init__(self, options: FormatOptions) -> None:
        self.options = options

    @classmethod
    @abstractmethod
    def fit(cls, folder: AuditedFolder) -> Fit:
        """Say whether the folder is of this format."""

    @abstractmethod
    def plan(self, folder: AuditedFolder) -> Plan:
        """List what the build applies, and give a row to each CVE patch that it does not.

        Every file is read through `folder`, which is how `--since` sees an earlier revision.
        A package that cannot be read costs only its own rows.
        """

    def earlier_plan(self, before: AuditedFolder) -> Plan:
        """Plan the folder as it was, after `plan`. The tool's output does not describe that."""
        return self.plan(before)

    @classmethod
    def replay(
        cls, series: Series, parsed: Sequence[Parsed], upstreams: Sequence[Upstream]
    ) -> tuple[BaseTree, list[AppliedPatch]]:
        """Give the release, and the tree before and after each patch. This runs in a job.

        A format whose trees exist already, as those of commits do, returns them instead.
        """
        base = find_base_tree(series, parsed, upstreams)
        return base, base.applier.replay(base.tree, parsed)
