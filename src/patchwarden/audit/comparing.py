"""One patch, or several together, put through the ladder."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from patchwarden import backport
from patchwarden.audit.plan import unjudged
from patchwarden.audit.references import Citation, Upstream, cite, is_the_candidate
from patchwarden.audit.replay import Link
from patchwarden.backport import Capture, Metadata, Reference
from patchwarden.backport.records import Finding, TestPolicy, Validation
from patchwarden.errors import LimitExceeded, PatchwardenError
from patchwarden.limits.backport import REPORTED_ITEMS
from patchwarden.source.tree import Tree

NO_PREREQUISITE = "prerequisite_missing"


@dataclass(frozen=True)
class Comparison:
    """`links` are the patches that were compared, as one change, with the cited commits."""

    links: tuple[Link, ...]
    citation: Citation
    reference: Reference
    capture: Capture
    validation: Validation

    def is_supplied_by(self, final: Tree) -> bool:
        """Whether a prerequisite is missing here, but not at the end of the series."""
        if final == self.links[-1].after or not _lacks_prerequisite(self.validation):
            return False
        try:
            capture = backport.capture(self.reference, self.links[0].before, final)
        except LimitExceeded:
            return False
        whole = backport.decide(self.reference.manifest, capture, no_build=True)
        return not _lacks_prerequisite(whole) and len(whole.findings) < REPORTED_ITEMS


def _lacks_prerequisite(validation: Validation) -> bool:
    return any(finding.code == NO_PREREQUISITE for finding in validation.findings)


@dataclass
class Comparer:
    """Cites and compares on demand, and remembers. A failure is a finding, never an error."""

    upstreams: Sequence[Upstream]
    tests: TestPolicy
    _citations: dict[Link, Citation | Finding] = field(default_factory=dict)
    _alone: dict[Link, Comparison | Finding] = field(default_factory=dict)

    def citation(self, link: Link) -> Citation | Finding:
        if link not in self._citations:
            self._citations[link] = self._cite(link)
        return self._citations[link]

    def alone(self, link: Link, metadata: Metadata | None = None) -> Comparison | Finding:
        if link not in self._alone:
            cited = self.citation(link)
            self._alone[link] = (
                cited
                if isinstance(cited, Finding)
                else self.compare((link,), link.after, cited, metadata)
            )
        return self._alone[link]

    def compare(
        self, links: Sequence[Link], candidate: Tree, citation: Citation, metadata: Metadata | None
    ) -> Comparison | Finding:
        baseline = links[0].before
        try:
            reference = backport.pin_reference(
                baseline,
                citation.upstream.repository,
                references=citation.ids,
                metadata=metadata,
                tests=self.tests,
                claimed=True,
            )
            capture = backport.capture(reference, baseline, candidate)
            validation = backport.decide(reference.manifest, capture, no_build=True)
        except PatchwardenError as error:
            return unjudged(error.code, str(error))
        return Comparison(tuple(links), citation, reference, capture, validation)

    def _cite(self, link: Link) -> Citation | Finding:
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
