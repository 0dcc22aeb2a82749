"""The ladder: small rules, each giving findings. The worst finding decides.

No rule does I/O, and none can raise a status: a finding only says how good it can be at best.
"""

from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from patchwarden.backport.gather.runtime_uses import is_in_doubt
from patchwarden.backport.records import HunkKind
from patchwarden.backport.rules import (
    broken_files,
    builds,
    context,
    documents,
    elsewhere,
    hazards,
    retained_tests,
    source_text,
    symbols,
)
from patchwarden.backport.rules.facts import Facts
from patchwarden.findings import Finding
from patchwarden.verdict import Status


def the_reference_changes_code(facts: Facts) -> Iterator[Finding]:
    """Tests, documents and comments are no security fix, whoever names them."""
    if facts.ships_no_change and not facts.circumstances.needs_no_code:
        message = "the reference changes only tests, documents, comments or layout; name the fix"
        yield Finding.of("reference_changes_no_code", message)


def the_patch_applies_as_it_reads(facts: Facts) -> Iterator[Finding]:
    """A hunk that the build skips matters only where the result is not upstream's."""
    if any(not hunk.status.accepted for hunk in facts.hunks):
        for warning in facts.circumstances.skipped_hunks:
            yield Finding.of("patch_text_skipped", warning)


def a_codeless_change_is_carried(facts: Facts) -> Iterator[Finding]:
    changed = [each for each in facts.reviews if each.upstream_changes_code]
    if facts.is_codeless and changed and not any(map(retained_tests.carries_change, changed)):
        message = "the reference changes only tests or documents, and the candidate lacks that"
        yield Finding.of("hunk_not_carried", message, changed[0].case.path)


def the_reference_is_not_the_flaw(facts: Facts) -> Iterator[Finding]:
    """The baseline holds the commit that brought the flaw, just as it may hold the fix."""
    if facts.manifest.may_be_the_flaw and facts.holds_the_reference:
        message = (
            "the baseline has the reference already, and nothing shows that it is the fix and not "
            "the flaw; name the fix with --reference, or type it in the metadata"
        )
        yield Finding.of("reference_may_be_the_flaw", message)


def no_file_is_left_broken(facts: Facts) -> Iterator[Finding]:
    yield from broken_files.conflict_markers(facts.reader, facts.reviews, facts.capture.sources)
    yield from broken_files.syntax_errors(facts.reviews, facts.capture.sources)
    yield from broken_files.ill_formed_files(facts.reader, facts.reviews, facts.capture.sources)


def runtime_code_changes(facts: Facts) -> Iterator[Finding]:
    if facts.is_inherited:
        message = "the baseline descends from the fix, and its code has changed since; check it"
        yield Finding.of("fix_in_history", message, facts.fix_files[0].case.path)
    elif facts.fix_files and facts.leaves_code_alone and not facts.has_fix_already:
        if other := elsewhere.likely_host(facts.fix_files, facts.reviews):
            message = (
                "the code that upstream changes was not found, and the candidate changes "
                "code here; if this is that code, give path_map in the metadata"
            )
            yield Finding.of("runtime_change_elsewhere", message, other)
        else:
            message = (
                "upstream changes runtime code and the candidate changes none of it; "
                "if the code has moved, give path_map in the metadata"
            )
            yield Finding.of("runtime_change_missing", message, facts.fix_files[0].case.path)


def prerequisites_are_there(facts: Facts) -> Iterator[Finding]:
    for finding in _lacking_prerequisites(facts):
        if finding.status == Status.REJECTED and facts.circumstances.prerequisites_come_later:
            message = "it uses names that only a later patch defines or removes; check the two"
            yield Finding.of("prerequisite_comes_later", message)
        else:
            yield finding


def _lacking_prerequisites(facts: Facts) -> Iterator[Finding]:
    manifest, captured = facts.manifest, facts.capture
    for commit, state in captured.prerequisites.items():
        if state == "absent":
            message = f"prerequisite {commit} is in neither the baseline nor the candidate"
            yield Finding.of("prerequisite_missing", message)
        elif state == "unknown":
            message = f"prerequisite {commit} cannot be shown to be in the result"
            yield Finding.of("prerequisite_not_established", message)
    for symbol in manifest.prerequisite_symbols:
        if symbol in captured.absent_symbols:
            message = f"the fix needs {symbol}, which the result's code does not contain"
            yield Finding.of("prerequisite_missing", message)
    for use in symbols.undefined_names(facts.reader, manifest, captured.files, captured.sources):
        name, origin = use.lacking.name, captured.name_origins.get(use.lacking.name)
        message = f"added code uses {name}, which the result defines nowhere; upstream has it in "
        message += use.lacking.defined_in + (f" since commit {origin}" if origin else "")
        yield Finding.of("prerequisite_missing", message, *use[1:])


def it_behaves_as_upstreams_fix(facts: Facts) -> Iterator[Finding]:
    result = facts.reproducer
    if result and result.comparison and result.comparison.differs:
        yield Finding.of("behaviour_differs", result.reason, in_doubt=not result.comparison.crashes)


def hunks_are_upstreams(facts: Facts) -> Iterator[Finding]:
    for hunk in facts.hunks:
        if not hunk.status.accepted:
            yield Finding.of(hunk.code, hunk.message, hunk.path, hunk.function, hunk.line)


def the_context_is_upstreams(facts: Facts) -> Iterator[Finding]:
    """What the hunks rely on is as it is in upstream's fixed tree."""
    if facts.capture.context is None and facts.needs_context:
        message = (
            "the code around the fix was not captured; run `patchwarden manifest` and "
            "`patchwarden capture` again if an older release wrote the files, or else "
            "`patchwarden check`, which reads upstream's clone"
        )
        yield Finding.of("context_not_captured", message)
    yield from map(context.finding_of, context.differences(facts))


def a_visible_test_lifts_no_new_logic(facts: Facts) -> Iterator[Finding]:
    yield from facts.obstacles_to_lifting


def nothing_hazardous_is_added(facts: Facts) -> Iterator[Finding]:
    yield from hazards.new_powers(facts.reviews)
    for case in facts.capture.files:
        yield from hazards.bidirectional_text(case, facts.capture.sources)


def documents_are_prose(facts: Facts) -> Iterator[Finding]:
    """A document's text is free, so a program must not pass for one by its name."""
    free = (r for r in facts.reviews if r.is_document or facts.is_named_document(r))
    for case in (review.case for review in free):
        is_upstreams = bool(case.upstream_path) and case.candidate == case.fixed
        if case.candidate == case.baseline or is_upstreams:
            continue
        if documents.changes_a_program(case, facts.capture.sources):
            message = "a script, binary or link among the documents differs from upstream's"
            yield Finding.of("document_not_prose", message, case.path)


def names_are_not_taken_on_trust(facts: Facts) -> Iterator[Finding]:
    """An older capture does not say whether runtime code uses a test or a document."""
    for case in facts.capture.files if facts.capture.context is None else ():
        if is_in_doubt(facts.manifest, case, facts.capture.sources):
            message = "the capture does not say whether runtime code uses this file; capture again"
            yield Finding.of("context_not_captured", message, case.path)


def what_tokens_leave_out_is_harmless(facts: Facts) -> Iterator[Finding]:
    for review in facts.reviews:
        yield from source_text.findings(review, facts.capture.sources)


def expected_symbols_are_there(facts: Facts) -> Iterator[Finding]:
    for symbol in facts.manifest.expected_symbols:
        if symbol in facts.capture.absent_symbols:
            message = f"the result's runtime code does not contain {symbol}"
            yield Finding.of("expected_symbol_missing", message)


def initialization_comes_first(facts: Facts) -> Iterator[Finding]:
    for check in facts.manifest.initialization_checks:
        yield from symbols.initialization_findings(facts.reader, check, facts.capture)


def tests_are_retained(facts: Facts) -> Iterator[Finding]:
    for path in map(facts.manifest.our_path, facts.missing_tests):
        message = "a required test was left out; carry it, or name one in equivalent_tests"
        yield Finding.of("required_test_omitted", message, path)
    modules = {PurePosixPath(each.case.path).stem for each in facts.fix_files}
    for review in filter(facts.may_change, facts.reviews):
        yield from retained_tests.weakening(review, modules)


def the_reproducer_passes(facts: Facts) -> Iterator[Finding]:
    name, result = facts.manifest.reproducer, facts.reproducer
    if not name or facts.is_reproduced:
        return
    if not result or (result.name, result.tree) != (name, facts.capture.candidate_tree):
        message = f"the reproducer {name} was not run on this tree; `check` and `improve` run it"
        yield Finding.of("reproducer_not_run", message)
    elif result.failed:
        message = f"the reproducer {name} fails on the candidate: {result.reason}"
        yield Finding.of("reproducer_failed", message)
    elif not (result.comparison and result.comparison.differs):
        message = f"the reproducer {name} proves nothing: {result.reason}"
        yield Finding.of("reproducer_inconclusive", message)


def the_build_is_current(facts: Facts) -> Iterator[Finding]:
    if not facts.no_build and facts.build_status != "passed":
        message = builds.problem(facts.build_status, facts.build)
        yield Finding.of("build_evidence_not_current", message)


def nothing_else_speaks_against_it(facts: Facts) -> Iterator[Finding]:
    yield from facts.circumstances.findings


def how_close_it_is(facts: Facts) -> Iterator[Finding]:
    """The best status that the source allows, and what keeps it from `verified`."""
    if any(hunks_are_upstreams(facts)):
        return
    closeness, caps = _closeness(facts), list(_caps(facts))
    if not caps or closeness.status != Status.VERIFIED:
        yield closeness
    yield from caps


def _closeness(facts: Facts) -> Finding:
    if facts.has_fix_already:
        return Finding.of("preexisting_fix_proven", "the baseline has the fix")
    if facts.is_exact:
        message = "the exact upstream change, in the same places"
        return Finding.of("exact_patch_verified", message)
    if any(hunk.status == Status.VERIFIED and hunk.kind != HunkKind.SAME for hunk in facts.hunks):
        message = "an adaptation; its reproducer fails on the baseline and passes on the candidate"
        return Finding.of("structural_adaptation_reproducer_passed", message)
    message = "the same code change in the same places; layout, comments, paths or tests differ"
    return Finding.of("normalized_patch_equivalent", message)


def _caps(facts: Facts) -> Iterator[Finding]:
    what = "the exact upstream change" if facts.is_exact else "every hunk is answered for"
    if facts.no_build:
        yield Finding.of("not_built", f"{what}, but nothing was built")
    elif facts.is_exact and not all(outcome.ran for outcome in facts.test_outcomes):
        missing = ", ".join(builds.not_run(facts.test_outcomes)[:3])
        message = f"{what}, but its required tests are not shown to have run: {missing}"
        yield Finding.of("tests_not_run", message)
    if not facts.manifest.baseline_pinned:
        message = f"{what}, but the baseline was read from a tag after the work"
        yield Finding.of("baseline_not_pinned", message)


RULES: tuple[Callable[[Facts], Iterator[Finding]], ...] = (
    the_patch_applies_as_it_reads,
    the_reference_changes_code,
    a_codeless_change_is_carried,
    the_reference_is_not_the_flaw,
    no_file_is_left_broken,
    runtime_code_changes,
    prerequisites_are_there,
    it_behaves_as_upstreams_fix,
    hunks_are_upstreams,
    the_context_is_upstreams,
    a_visible_test_lifts_no_new_logic,
    nothing_hazardous_is_added,
    documents_are_prose,
    names_are_not_taken_on_trust,
    what_tokens_leave_out_is_harmless,
    expected_symbols_are_there,
    initialization_comes_first,
    tests_are_retained,
    the_reproducer_passes,
    the_build_is_current,
    nothing_else_speaks_against_it,
    how_close_it_is,
)
