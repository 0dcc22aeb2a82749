"""One patch, or several together, put through the ladder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from patchwarden import backport
from patchwarden.audit.apply.replay import AppliedPatch
from patchwarden.audit.plan import unjudged
from patchwarden.backport import Capture, Metadata, Reference
from patchwarden.backport.records import Excerpt, TestPolicy, Validation
from patchwarden.claims.references import Citation, Upstream, cite, is_the_candidate
from patchwarden.errors import LimitExceeded, PatchwardenError
from patchwarden.findings import Finding
from patchwarden.limits.backport import REPORTED_ITEMS
from patchwarden.source.tree import Tree

NO_PREREQUISITE = "prerequisite_missing"


class Comparison:
    """`links` are the patches that are compared, as one change, with the cited commits.

    Nothing is pinned or captured while the answers can be had from an earlier audit.
    """

    def __init__(
        self,
        links: Sequence[AppliedPatch],
        candidate: Tree,
        citation: Citation,
        metadata: Metadata | None,
        tests: TestPolicy,
    ) -> None:
        self.links, self.citation = tuple(links), citation
        self._baseline, self._candidate = links[0].before, candidate
        self._metadata, self._tests = metadata, tests
        self._remembered = citation.upstream.remembered
        self._key = (citation.ids, metadata, tests, self._baseline.id, candidate.id)
        self.validation = self._remembered(
            ("compared", self._key), Validation, lambda: self._decide(self._capture)
        )

    def excerpts(self, validation: Validation) -> tuple[Excerpt, ...]:
        return self._remembered(
            ("excerpts", self._key, validation),
            tuple[Excerpt, ...],
            lambda: backport.excerpts(self._capture, validation),
        )

    def gaps_in(self, tree: Tree) -> int:
        """How many of upstream's hunks are not in place in another tree."""
        path_map = self.validation.path_map
        files = [tree.entry(path_map.get(path, path)) for path in self.validation.reference_paths]
        return self._remembered(
            ("gaps", self.citation.ids, self._metadata, path_map, files),
            int,
            lambda: len(backport.still_present(self._reference, tree)),
        )

    def is_supplied_by(self, final: Tree) -> bool:
        """Whether a prerequisite is missing here, but not at the end of the series."""
        if final == self.links[-1].after or not _lacks_prerequisite(self.validation):
            return False
        try:
            whole = self._decide(backport.capture(self._reference, self._baseline, final))
        except LimitExceeded:
            return False
        return not _lacks_prerequisite(whole) and len(whole.findings) < REPORTED_ITEMS

    @cached_property
    def _reference(self) -> Reference:
        return backport.pin_reference(
            self._baseline,
            self.citation.upstream.repository,
            references=self.citation.ids,
            metadata=self._metadata,
            tests=self._tests,
            claimed=True,
        )

    @cached_property
    def _capture(self) -> Capture:
        return backport.capture(self._reference, self._baseline, self._candidate)

    def _decide(self, capture: Capture) -> Validation:
        """Deciding is pure, and with no build it only copies the ids of the two whole trees."""
        manifest = self._reference.manifest
        evidence = (
            replace(manifest, baseline_tree=""),
            replace(capture, manifest_sha256="", candidate_tree="", sources={}),
            sorted(capture.sources),
        )
        decided = self._remembered(
            ("decided", evidence),
            Validation,
            lambda: backport.decide(manifest, capture, no_build=True),
        )
        return replace(
            decided, manifest_sha256=capture.manifest_sha256, candidate_tree=capture.candidate_tree
        )


def _lacks_prerequisite(validation: Validation) -> bool:
    return any(finding.code == NO_PREREQUISITE for finding in validation.findings)


@dataclass
class Comparer:
    """Cites and compares on demand, and remembers. A failure is a finding, never an error."""

    upstreams: Sequence[Upstream]
    tests: TestPolicy
    _citations: dict[AppliedPatch, Citation | Finding] = field(default_factory=dict)
    _alone: dict[tuple[AppliedPatch, str | None], Comparison | Finding] = field(
        default_factory=dict
    )

    def citation(self, link: AppliedPatch) -> Citation | Finding:
        if link not in self._citations:
            self._citations[link] = self._cite(link)
        return self._citations[link]

    def alone(self, link: AppliedPatch, metadata: Metadata | None = None) -> Comparison | Finding:
        key = (link, metadata.cve if metadata else None)
        if key not in self._alone:
            cited = self.citation(link)
            self._alone[key] = (
                cited
                if isinstance(cited, Finding)
                else self.compare((link,), link.after, cited, metadata)
            )
        return self._alone[key]

    def compare(
        self,
        links: Sequence[AppliedPatch],
        candidate: Tree,
        citation: Citation,
        metadata: Metadata | None,
    ) -> Comparison | Finding:
        try:
            return Comparison(links, candidate, citation, metadata, self.tests)
        except PatchwardenError as error:
            return unjudged(error.code, str(error))

    def _cite(self, link: AppliedPatch) -> Citation | Finding:
        if not link.patch:
            assert link.problem
            return link.problem
        try:
            cited = cite(link.patch, self.upstreams)
            if cited.upstream.made(cited.commits, link.after):
                raise is_the_candidate(cited.ids[-1])
        except PatchwardenError as error:
            return unjudged(error.code, str(error))
        return cited
