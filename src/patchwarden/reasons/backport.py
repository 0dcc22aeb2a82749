"""The codes of one backport against its reference."""

from patchwarden.reasons.reason import (
    Trait,
    divergent,
    equivalent,
    note,
    rejected,
    review,
    unjudged,
    verified,
)

PASSES = {
    "normalized_patch_equivalent": equivalent(
        "only layout, comments, documents, mapped paths, adapted tests or a carried prerequisite "
        "differ"
    ),
    "preexisting_fix_proven": equivalent(
        "the baseline has every runtime hunk in place, or the `preexisting_fix_symbols`"
    ),
    "not_built": equivalent("`--no-build` was given"),
    "tests_not_run": equivalent("a required test is not shown to have run"),
    "baseline_not_pinned": equivalent("the baseline was read from a devtool tag after the work"),
    "exact_patch_verified": verified(
        "the exact change in the same places, a current passing build, and its required tests ran"
    ),
    "structural_adaptation_reproducer_passed": verified(
        "an adaptation that keeps its symbols and passes its reproducer"
    ),
}

REFERENCE = {
    "no_reference": unjudged("the header cites no upstream commit, and the search found none"),
    "reference_not_found": unjudged("no clone has the cited commit", Trait.WANTS_CLONE),
    "reference_unreachable": unjudged("the cited commit is on no branch or tag of upstream"),
    "reference_is_candidate": unjudged("the cited commit is the author's own"),
    "merge_needs_mainline_parent": unjudged(
        "the reference is a merge, and its main line is not known; give `mainline_parent`"
    ),
    "advisory_unreadable": unjudged(
        "an OSV record that mentions the CVE cannot be read. As a note: any such record"
    ),
    "reference_found": note("the header cites no commit, and `check` found one by searching"),
    "reference_in_doubt": review(
        "the patch is like one commit, but another, which the series lacks, names its CVE or has "
        "its subject"
    ),
    "reference_changes_no_code": review(
        "the reference changes only tests, documents, comments or layout, and no other patch for "
        "the CVE has the code"
    ),
    "reference_may_be_the_flaw": review(
        "the baseline has the reference already, and only a header or an untyped hash names it"
    ),
    "fix_in_history": review("the baseline descends from the fix, and its code has changed since"),
    "reference_names_other_cve": review(
        "the cited commits claim to fix CVEs, and none is the patch's"
    ),
    "reference_not_known_fix": review(
        "no patch for the CVE cites a fix that `--cve-info` or `--osv` lists"
    ),
    "no_known_fix": review("`--cve-info` lists no fix for the CVE"),
    "known_fix_not_in_clone": review("the clone lacks a commit that may be the rest of the fix"),
    "fix_series_incomplete": review("the known fix is a series, and a commit with code is lacking"),
    "metadata_not_checked": review(
        "the CVE's patches cannot be joined to check its entry's symbols and tests"
    ),
    "upstream_revert": review("upstream reverted the reference, and the series lacks the revert"),
    "upstream_follow_up": review(
        "a later upstream commit that the series lacks changes runtime code, and cites the "
        "reference or names its CVE. As a note: also one that only rewrites its lines"
    ),
    "follow_ups_unknown": review("upstream's later commits cannot be searched", Trait.NOT_CACHED),
}

HUNKS = {
    "runtime_change_missing": rejected(
        "upstream changes runtime code, the candidate changes none of those files' code, and the "
        "baseline is not shown to have the fix",
        Trait.UPSTREAMS_CODE_ABSENT,
    ),
    "runtime_change_elsewhere": review(
        "the code that upstream changes was not found, and the candidate changes code in "
        "another file"
    ),
    "hunk_missing": divergent("an upstream hunk fits the baseline as it is, and was left out"),
    "hunk_misplaced": divergent("an upstream hunk was put elsewhere than where it fits"),
    "hunk_compiled_out": divergent("an upstream hunk is there, under `#if 0` or the like"),
    "hunk_altered": divergent("a few of a hunk's tokens were changed, lost or added"),
    "forced_adaptation": review(
        "upstream's hunk names something that the baseline lacks, and the candidate differs there",
        Trait.LIFTED,
    ),
    "hunk_adapted": review("the baseline differs here, and the hunk was adapted", Trait.LIFTED),
    "other_solution": review("the candidate has code of its own for the hunk", Trait.LIFTED),
    "part_of_adaptation": review("a change that goes with an adapted hunk", Trait.LIFTED),
    "declaration_differs": review("an import or declaration was left out or moved", Trait.LIFTED),
    "place_not_established": review(
        "upstream's text is there, and its surroundings differ", Trait.LIFTED
    ),
    "hunk_not_carried": review("a hunk does not fit, and was left out", Trait.LIFTED),
    "hunk_set_aside": review("a hunk fits, and was left out with code that had to be adapted"),
    "hunk_reworked": review("a hunk fits, and was reworded or moved in a way that is no slip"),
    "name_out_of_scope": review("the hunk uses a variable that this function lacks", Trait.LIFTED),
    "series_not_summed": review(
        "upstream changed the same lines between the series' commits", Trait.LIFTED
    ),
    "hunk_rewritten": review("an upstream hunk is not found in a later tree"),
    "extra_change": review("a change that upstream does not make, other than to comments or prose"),
    "difference_unexplained": review(
        "a file is not upstream's change, though no hunk shows why; please report it"
    ),
    "same": verified("of a hunk: the same change in the same place"),
    "already_present": verified("of a hunk: the baseline has this change already"),
}

CONTEXT = {
    "context_type_differs": review("a variable that a hunk uses has another type or size"),
    "context_value_differs": review("another value reaches a variable that a hunk uses"),
    "context_never_written": review("a hunk reads a field that only upstream's code updates"),
    "context_statement_merged": review("a hunk went into a statement that does something else"),
    "context_use_differs": review("a checked value is changed or used otherwise after the check"),
    "context_unguarded_use": review("a checked value is also used where the check does not reach"),
    "context_result_differs": review("a new `return` is in a function with another convention"),
    "context_cleanup_differs": review("a new exit skips a release, or its label does other things"),
    "context_error_swallowed": review("a handler that upstream lacks catches the new error"),
    "context_block_differs": review("a hunk is inside another condition, loop or callback"),
    "context_condition_differs": review("a hunk is compiled under other conditions"),
    "context_mode_differs": review("a switch that a hunk needs, such as `set -e`, is off"),
    "context_callee_differs": review(
        "a function that a hunk calls has another signature, other results or another body"
    ),
    "context_definition_differs": review(
        "a constant, macro, type or field that a hunk uses is defined otherwise"
    ),
    "context_name_unbound": review(
        "a hunk's name is not bound in this file or class, or not alike"
    ),
    "context_order_differs": review("a hunk comes after an include or import that must see it"),
    "context_second_copy": review(
        "another copy of the vulnerable code has no fix", Trait.LIFTED_BY_WITNESS
    ),
    "context_caller_differs": review(
        "a caller that upstream lacks was not mended, or drops the error", Trait.LIFTED_BY_WITNESS
    ),
    "context_overridden": review(
        "an override or a later definition replaces the fixed function", Trait.LIFTED_BY_WITNESS
    ),
    "context_file_unused": review(
        "the fixed file is an example, or nothing loads or builds it", Trait.LIFTED_BY_WITNESS
    ),
    "context_unreadable": review("the file differs from upstream's and cannot be read as code"),
    "context_not_captured": review("the stored files lack the code around the fix; capture again"),
}

FILES = {
    "conflict_markers": rejected("a file that is not prose gains the markers of a merge conflict"),
    "syntax_error": rejected(
        "Python compiles upstream's and the baseline's versions of a file, and not the candidate's"
    ),
    "build_file_differs": review("a build file differs from upstream's change"),
    "uncertain_file_differs": review("a file of no known class differs from upstream's change"),
    "test_file_differs": review("code in a test differs where it may not be adapted"),
    "docs_file_differs": review("code among the documents differs where it may not be adapted"),
    "file_mode_changed": review("a file's mode is not upstream's"),
    "file_status_differs": review("a file is added or removed, unlike upstream's"),
    "opaque_file_differs": review("a binary, link or submodule differs"),
    "syntax_unreadable": review("only the candidate's version cannot be read as its language"),
    "document_not_prose": review(
        "a file named like a document is a binary, a link or a `#!` script, or a page gains a "
        "script"
    ),
    "dangerous_call": review(
        "new code, unlike upstream's, ends the process, starts a program, opens a socket or "
        "evaluates text"
    ),
    "bidirectional_text": review("added text has bidirectional control characters"),
    "encoding_breaks_file": review(
        "the file would not build or start as it is saved: CRLF after `#!`, a byte order mark in "
        "Java or before `#!`, or bytes that its compiler refuses"
    ),
    "read_comment_differs": review("a comment that a tool reads differs from upstream's change"),
    "spacing_is_text": review("a macro turns an argument into text, and its spacing differs"),
    "document_differs": equivalent("of a hunk: prose differs from upstream's"),
}

SURROUNDINGS = {
    "prerequisite_missing": rejected(
        "a prerequisite commit or symbol is absent; or added code uses a name that upstream's "
        "parent defines and the result does not. The message names the upstream commit that "
        "brought it, if the clone has it",
        Trait.PREREQUISITE,
    ),
    "use_before_initialization": rejected(
        "a use anchor has no initialisation before it", Trait.PREREQUISITE
    ),
    "expected_symbol_missing": divergent("runtime code lacks one of `expected_symbols`"),
    "prerequisite_not_established": review(
        "a prerequisite commit is shown neither present nor absent", Trait.PREREQUISITE
    ),
    "use_anchor_not_found": review("the use anchor is nowhere", Trait.PREREQUISITE),
    "initialization_not_shown": review(
        "the initialisation is only in another file", Trait.PREREQUISITE
    ),
}

TESTS = {
    "required_test_omitted": review(
        "a required test is absent, touched only in comments or layout, or has under half of the "
        "words that upstream adds"
    ),
    "test_removed": review("a test that upstream keeps was deleted"),
    "assertion_removed": review(
        "an assertion that upstream keeps or adds is gone, or has other numbers, operators or "
        "expected text; or a line of test data is gone"
    ),
    "test_altered": review(
        "a test that upstream adds has another input or subject, or a line of its data differs"
    ),
    "test_weakened": review(
        "a test gains a skip, an early exit, a condition or dead code, or is never called; in "
        "Python also one that is deleted, rebound or nested, and in shell one that gains "
        "`|| true` or `set +e`; or it loses an annotation, or a check's result"
    ),
}

PROOFS = {
    "reproducer_failed": rejected("the reproducer fails on the candidate"),
    "behaviour_differs": rejected(
        "on some input the candidate crashes and upstream's fix does not",
        in_doubt="it behaves unlike upstream's fix in any other way",
    ),
    "build_evidence_not_current": unjudged(
        "the build evidence is absent, failed or for another tree", Trait.NEVER_WAIVED
    ),
    "reproducer_not_run": review(
        "the metadata names a reproducer that did not run on this tree. `decide` runs none"
    ),
    "reproducer_cannot_lift": review(
        "the adaptation has logic of its author's, and the reproducer that passes is upstream's "
        "tests, or has no coverage, or cannot run upstream's trees"
    ),
    "reproducer_inconclusive": review("the reproducer proves nothing"),
}
