"""What a rule found, and what is only worth knowing."""

from collections.abc import Iterable
from typing import Self

from msgspec import Struct

from patchwarden import reasons
from patchwarden.verdict import Status


class Finding(Struct, frozen=True):
    """One thing that a rule found. `status` is the best status that it leaves possible."""

    status: Status
    code: str
    message: str
    path: str | None = None
    function: str | None = None
    line: int | None = None

    @classmethod
    def of(
        cls,
        code: str,
        message: str,
        path: str | None = None,
        function: str | None = None,
        line: int | None = None,
        *,
        in_doubt: bool = False,
    ) -> Self:
        """A finding with the status that the table of reasons gives its code."""
        return cls(reasons.status_of(code, in_doubt=in_doubt), code, message, path, function, line)

    @classmethod
    def unjudged(cls, code: str, message: str) -> Self:
        """An error as a finding. No code makes it a pass, since a worker's error can have any."""
        return cls(Status.NOT_EVALUATED, code, message)

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        if self.function:
            place = f"{place} in {self.function}"
        return f"{place}: {self.message}" if place else self.message


class Note(Struct, frozen=True):
    """Something worth knowing that changes no status."""

    code: str
    message: str
    commit: str | None = None


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The findings without repeats, so that the first decides. Ties keep their order."""
    return tuple(sorted(dict.fromkeys(findings), key=lambda finding: finding.status.rank))
