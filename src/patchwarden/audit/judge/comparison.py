"""One patch, or several together, put through the ladder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from patchwarden import backport
from patchwarden.audit.judge.changes import SeriesChange
from patchwarden.backport import Capture, Circumstances, Metadata, Reference
from patchwarden.backport.records import ContextDifference, Excerpt, TestPolicy, Validation
from patchwarden.backport.steps.context import context_in
from patchwarden.claims.known_fixes import is_the_same_code
from patchwarden.claims.pinning import pin_citation
from patchwarden.claims.references import Citation, Upstream, cite, is_the_candidate
from patchwarden.errors import LimitExceeded, PatchwardenError
from patchwarden.findings import Finding
from patchwarden.limits.backport import REPORTED_ITEMS
from patchwarden.source.objects import Commit
from patchwarden.source.tree import Tree


class Comparison:
    """`changes` are the patches that are compared, as one change, with the cited commits.

    Nothing is pinned or captured while the answers can be had from an earlier audit. Once it
    holds source, it adds itself to `holding`.
    """

    def __init__(
        self,
        changes: Sequence[SeriesChange],
        candidate: Tree,
        citation: Citation,
        metadata: Metadata | None,
        tests: TestPolicy,
        holding: set["Comparison"],
    ) -> None:
        self._holding = holding
        self.changes, self.citation = tuple(changes), citation
        self._baseline, self._candidate = changes[0].before, candidate
        self._metadata, self._tests = metadata, tests
        self._remembered = citation.upstream.remembered
        trees = (self._baseline.id, candidate.id)
        self._key = (citation.ids, citation.is_claimed, metadata, tests, trees)
        self._contexts: dict[tuple[str, bool], tuple[ContextDifference, ...]] = {}
        self.validation = self._verdict(Circumstances())
        """The verdict on the two trees alone."""

    @property
    def is_accepted(self) -> bool:
        return self.validation.status.accepted

    @property
    def is_the_same_code(self) -> bool:
        return is_the_same_code(self.validation)

    def verdict(self, circumstances: Circumstances) -> Validation:
        """The verdict of the same ladder, given what the rest of the series adds."""
        return self.validation if circumstances == Circumstances() else self._verdict(circumstances)

    def excerpts(self, validation: Validation) -> tuple[Excerpt, ...]:
        return self._remembered(
            ("excerpts", self._key, validation),
            tuple[Excerpt, ...],
            lambda: backport.excerpts(self._capture, validation),
        )

    @property
    def context(self) -> tuple[ContextDifference, ...]:
        """What differs around the fix once it is applied."""
        return self._capture.context or ()

    def context_in(
        self, tree: Tree, *, with_origins: bool = False
    ) -> tuple[ContextDifference, ...]:
        """The same, in a later tree of the series. An origin costs a search of the history."""
        if (key := (tree.id, with_origins)) not in self._contexts:
            self._contexts[key] = context_in(
                self._reference, self._capture, self._baseline, tree, with_origins=with_origins
            )
        return self._contexts[key]

    def has_the_same_context_in(self, tree: Tree) -> bool:
        return self._remembered(
            ("same context", self._key, tree.id),
            bool,
            lambda: (
                self.context_in(tree) == tuple(replace(each, origin=None) for each in self.context)
            ),
        )

    def gaps_in(self, tree: Tree, only: str | None = None) -> int:
        """How many of upstream's hunks are not in place in another tree, or in one file of it."""
        path_map = self.validation.path_map
        paths = [only] if only else [path_map.get(p, p) for p in self.validation.reference_paths]
        files = [tree.entry(path) for path in paths]
        return self._remembered(
            ("gaps", self.citation.ids, self._metadata, path_map, paths, files),
            int,
            lambda: len(backport.still_present(self._reference, tree, paths)),
        )

    def is_supplied_by(self, final: Tree) -> bool:
        """Whether a prerequisite is missing here, but not at the end of the series."""
        if final == self.changes[-1].after or not _lacks_prerequisite(self.validation):
            return False
        try:
            whole = self._decide(backport.capture(self._reference, self._baseline, final))
        except LimitExceeded:
            return False
        return not _lacks_prerequisite(whole) and len(whole.findings) < REPORTED_ITEMS

    def forget_sources(self) -> None:
        """Free the files' text. It is read again if it is needed again."""
        for name in ("_reference", "_capture"):
            vars(self).pop(name, None)
        self._contexts.clear()

    @cached_property
    def _reference(self) -> Reference:
        self._holding.add(self)
        return pin_citation(self._baseline, self.citation, self._metadata, self._tests)

    @cached_property
    def _capture(self) -> Capture:
        return backport.capture(self._reference, self._baseline, self._candidate)

    def _verdict(self, circumstances: Circumstances) -> Validation:
        return self._remembered(
            ("compared", self._key, circumstances),
            Validation,
            lambda: self._decide(self._capture, circumstances),
        )

    def _decide(self, capture: Capture, circumstances: Circumstances | None = None) -> Validation:
        """Deciding is pure, and with no build it only copies the ids of the two whole trees."""
        manifest = self._reference.manifest
        evidence = (
            replace(manifest, baseline_tree=""),
            replace(capture, manifest_sha256="", candidate_tree="", sources={}),
            sorted(capture.sources),
            circumstances,
        )
        decided = self._remembered(
            ("decided", evidence),
            Validation,
            lambda: backport.decide(manifest, capture, no_build=True, circumstances=circumstances),
        )
        return replace(
            decided, manifest_sha256=capture.manifest_sha256, candidate_tree=capture.candidate_tree
        )


def _lacks_prerequisite(validation: Validation) -> bool:
    return any(finding.code == "prerequisite_missing" for finding in validation.findings)


@dataclass
class Comparer:
    """Cites and compares on demand, and remembers. A failure is a finding, never an error."""

    upstreams: Sequence[Upstream]
    tests: TestPolicy
    finders: Mapping[SeriesChange, Callable[[], Citation]] = field(default_factory=dict)
    """For the patches whose reference is searched for if they cite none."""
    _citations: dict[SeriesChange, Citation | Finding] = field(default_factory=dict)
    _alone: dict[object, Comparison | Finding] = field(default_factory=dict)
    _holding: set[Comparison] = field(default_factory=set)

    def forget_sources(self) -> None:
        """Keep the verdicts and free the files' text, which a long series has no room for."""
        while self._holding:
            self._holding.pop().forget_sources()

    def citation(self, change: SeriesChange) -> Citation | Finding:
        if change not in self._citations:
            self._citations[change] = self._cite(change)
        return self._citations[change]

    def cited(self, change: SeriesChange) -> tuple[Commit, ...]:
        cited = self.citation(change)
        return cited.commits if isinstance(cited, Citation) else ()

    def alone(
        self, change: SeriesChange, metadata: Metadata | None = None, fix: Citation | None = None
    ) -> Comparison | Finding:
        """One change compared with what it cites, or else with the known fix `fix`."""
        key = (change, metadata.cve if metadata else None, fix)
        if key not in self._alone:
            cited = fix or self.citation(change)
            self._alone[key] = (
                cited
                if isinstance(cited, Finding)
                else self.compare((change,), change.after, cited, metadata)
            )
        return self._alone[key]

    def compare(
        self,
        changes: Sequence[SeriesChange],
        candidate: Tree,
        citation: Citation,
        metadata: Metadata | None,
    ) -> Comparison | Finding:
        try:
            return Comparison(changes, candidate, citation, metadata, self.tests, self._holding)
        except PatchwardenError as error:
            return Finding.unjudged(error.code, str(error))

    def _cite(self, change: SeriesChange) -> Citation | Finding:
        if change.citation:
            return change.citation
        if not change.header:
            assert change.problem
            return change.problem
        try:
            find = self.finders.get(change)
            cited = find() if find else cite(change.header, self.upstreams)
            if cited.upstream.made(cited.commits, change.after):
                raise is_the_candidate(cited.ids[-1])
        except PatchwardenError as error:
            return Finding.unjudged(error.code, str(error))
        return cited
