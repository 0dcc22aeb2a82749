"""An applied patch as the judge sees it."""

from patchwarden.audit.apply.base_tree import BaseTree
from patchwarden.audit.apply.replay import AppliedPatch, Parsed
from patchwarden.audit.judge.changes import SeriesChange
from patchwarden.claims.headers import Header
from patchwarden.findings import Finding, Note
from patchwarden.source.tree import Tree

_NOT_COMPARED = "the tag lacks a file that the patch changes, so that part was not compared"


def as_change(applied: AppliedPatch, base: BaseTree) -> SeriesChange:
    """Sum up how a patch applied, so that the judge need know nothing of patch files."""
    step, patch = applied.step, applied.patch

    def made_on(tree: Tree) -> Tree | None:
        again = base.applier.link(tree, Parsed(step, patch, None))
        return None if again.problem or again.failures else again.after

    partly = (
        Finding.of("patch_target_missing", f"{_NOT_COMPARED}: {failure}", in_doubt=True)
        for failure in applied.failures
    )
    warnings = (Note("patch_text_skipped", each) for each in (patch.warnings if patch else ()))
    return SeriesChange(
        name=step.path,
        header=Header.of_patch(patch) if patch else None,
        cves=step.cves,
        claims_a_fix=step.is_cve_patch,
        before=applied.before,
        after=applied.after,
        paths=applied.paths,
        sha256=step.sha256,
        problem=_problem(applied, base),
        doubts=(*filter(None, [step.doubt]), *partly),
        notes=(*step.notes, *warnings),
        skipped_hunks=patch.skipped_hunks if patch else (),
        is_whole=not (applied.problem or applied.failures),
        is_unread=bool(applied.problem and applied.problem.code == "patch_not_local"),
        made_on=made_on,
    )


def _problem(applied: AppliedPatch, base: BaseTree) -> Finding | None:
    """A tag lacks files that a release tarball has, such as `configure`; the rest is judged."""
    for failure in applied.failures:
        is_generated = failure.code == "patch_target_missing" and base.commit
        if not (is_generated and applied.paths):
            return Finding.unjudged(failure.code, f"on {base.name}, {failure}")
    return applied.problem
