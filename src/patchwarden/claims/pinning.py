"""Pins a reference in the same way for `check`, `manifest`, `audit` and `improve`."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from patchwarden import backport
from patchwarden.backport import Metadata, Reference, TestPolicy
from patchwarden.claims.known_fixes import KnownFixes
from patchwarden.claims.references import PUBLISHED, Citation, Upstream
from patchwarden.claims.upstream_history import standing_reverts
from patchwarden.errors import PatchwardenError
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree


def pin_citation(
    baseline: Tree,
    citation: Citation,
    metadata: Metadata | None,
    tests: TestPolicy,
    *,
    baseline_commit: str | None = None,
    baseline_pinned: bool = True,
) -> Reference:
    """Pin what a header claims, or the known fix that was chosen for it."""
    if metadata and not citation.is_claimed:
        metadata = replace(metadata, references=citation.ids)
    merges = [commit for commit in citation.commits if len(commit.parents) > 1]
    facts = metadata or Metadata()
    is_unsaid = not facts.mainline_parent and (citation.is_claimed or facts.is_from_osv)
    if merges and is_unsaid and all(map(citation.upstream.merges_into_a_line, merges)):
        metadata = replace(facts, mainline_parent=1)
    return backport.pin_reference(
        baseline,
        citation.upstream.repository,
        references=citation.ids if citation.is_claimed else (),
        metadata=metadata,
        tests=tests,
        baseline_commit=baseline_commit,
        claimed=citation.is_claimed,
        baseline_pinned=baseline_pinned,
    )


def pin_beforehand(
    repository: Repository,
    baseline_commit: str,
    upstream: Repository,
    *,
    references: Sequence[str],
    metadata: Metadata | None,
    tests: TestPolicy,
) -> Reference:
    """Pin the operator's reference, or else the metadata's, before there is a candidate."""
    baseline = Tree(repository, repository.commit(baseline_commit).tree)
    if metadata and not references:
        known = KnownFixes(metadata, [Upstream(upstream)])
        fix = known.choose(
            None, has_claim=False, baseline=baseline, baseline_commit=baseline_commit
        )
        metadata = replace(metadata, references=fix.ids) if fix else metadata
    reference = backport.pin_reference(
        baseline,
        upstream,
        references=references,
        metadata=metadata,
        tests=tests,
        baseline_commit=baseline_commit,
    )
    return with_history(reference, repository, upstream)


def with_history(reference: Reference, repository: Repository, upstream: Repository) -> Reference:
    """Add whether the baseline descends from the reference, and whether anyone reverted it.

    Neither can make a pass, so a history that cannot be searched is passed over.
    """
    manifest = reference.manifest
    fixes = [upstream.commit(each) for each in manifest.reference_commits]
    try:
        reverts = standing_reverts(upstream, fixes, PUBLISHED)
        is_inherited = False
        for clone in map(Upstream, dict.fromkeys((repository, upstream))):
            baseline = manifest.baseline_commit
            if baseline and _descends(clone, baseline, manifest.reference_commits):
                undone = standing_reverts(clone.repository, fixes, [baseline])
                reverts, is_inherited = [*undone, *reverts], not undone
                break
    except PatchwardenError:
        return reference
    manifest = replace(
        manifest,
        reverted_by=tuple(dict.fromkeys(each.id for each in reverts)),
        fix_in_history=is_inherited and not manifest.may_be_the_flaw,
    )
    return dataclasses.replace(reference, manifest=manifest)


def _descends(clone: Upstream, baseline: str, fixes: Sequence[str]) -> bool:
    has_all = all(map(clone.find, (baseline, *fixes)))
    return has_all and all(clone.is_ancestor(fix, baseline) for fix in fixes)
