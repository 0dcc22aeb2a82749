"""All that the judge sees of a patch or a commit: two trees, a header, and what is in doubt."""

from collections.abc import Callable
from dataclasses import dataclass

from patchwarden.claims.headers import Header
from patchwarden.claims.references import Citation
from patchwarden.findings import Finding, Note
from patchwarden.source.tree import Tree


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesChange:
    """One change in its place in a series. A commit needs only the fields without a default."""

    name: str
    header: Header | None
    """None if it could not be read; `problem` then says why."""
    cves: tuple[str, ...]
    claims_a_fix: bool
    """False for a plain commit or patch, whose reference need not change runtime code."""
    before: Tree
    after: Tree
    paths: frozenset[str]
    sha256: str | None = None
    problem: Finding | None = None
    """Why it is not in `after`."""
    doubts: tuple[Finding, ...] = ()
    notes: tuple[Note, ...] = ()
    skipped_hunks: tuple[str, ...] = ()
    is_whole: bool = True
    """False if `after` has only a part of it."""
    is_unread: bool = False
    """The build applies it, and its text is not at hand."""
    made_on: Callable[[Tree], Tree | None] = lambda _: None
    """The same change made on another tree; None if that cannot be done."""
    citation: Citation | Finding | None = None
    """For a commit, the origin that was found for it. A patch's is read from its header."""

    @property
    def is_commit(self) -> bool:
        return self.citation is not None

    @property
    def has_row(self) -> bool:
        """Whether it is judged in its own right, so that a person sees what is amiss in it."""
        return self.claims_a_fix or self.is_commit
