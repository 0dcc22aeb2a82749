"""Every code that a finding, a row or a note can carry, and what follows from it.

Policy asks this table, and never reads the spelling of a code or a message. To add a code, add its
row under its stage, make the finding with `Finding.of`, and run `scripts/reason-codes`.
"""

from collections.abc import Callable
from enum import Flag, auto
from typing import NamedTuple

from patchwarden.verdict import Status


class Trait(Flag):
    NONE = 0
    LIFTED = auto()
    """A passing proof answers for it, in runtime code."""
    LIFTED_BY_WITNESS = auto()
    """A context finding about what the fix reaches: its code must run on an input of the flaw."""
    NEVER_WAIVED = auto()
    WAIVED_BY_NAME = auto()
    """It can arise while the patch's digest stays the same, so a waiver's `codes` must name it."""
    NOT_CACHED = auto()
    """The trouble may pass by itself."""
    PREREQUISITE = auto()
    """The decision lists it under `prerequisite_issues`."""
    WANTS_CLONE = auto()
    """An audit lists the clone that would settle it."""
    LEAVES_SOURCE = auto()
    """The patch cannot have changed the source that the audit reads."""
    FIX_ABSENT = auto()
    """Where it rejects, the fix is not in the build: a VEX statement says `affected`."""
    UPSTREAMS_CODE_ABSENT = auto()
    """As `FIX_ABSENT`, unless the patch has runtime code of its own."""
    NO_FIX_SHOWN = auto()
    """No patch is seen to reach the source, so no waiver makes a VEX statement say `fixed`."""


class Reason(NamedTuple):
    """`status` is None for a note. A code with `in_doubt` needs only review in that case."""

    status: Status | None
    meaning: str
    traits: Trait = Trait.NONE
    in_doubt: str | None = None


def _with(status: Status | None) -> Callable[..., Reason]:
    return lambda *fields, **named: Reason(status, *fields, **named)


rejected, divergent = _with(Status.REJECTED), _with(Status.DIVERGENT)
unjudged, review = _with(Status.NOT_EVALUATED), _with(Status.NEEDS_REVIEW)
equivalent, verified, note = _with(Status.EQUIVALENT), _with(Status.VERIFIED), _with(None)

_REFERENCE = {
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

_CONTEXT = {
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

_HUNKS = {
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

_FILES = {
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

_SURROUNDINGS = {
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

_TESTS = {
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

_PROOFS = {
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

_PASSES = {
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

_PATCH_FILES = {
    "empty_patch": unjudged(
        "no diff in the file: prose alone, or compressed, coloured or base64 text",
        Trait.LEAVES_SOURCE | Trait.NO_FIX_SHOWN,
    ),
    "malformed_patch": unjudged(
        "a hunk is cut short, wrapped or miscounted, even in some context diffs that GNU patch "
        "would guess at; or a byte order mark hides a rename or a mode from GNU patch",
        Trait.NO_FIX_SHOWN,
    ),
    "unsupported_patch": unjudged(
        "an ed script, a diff without context (`1a2`), a diff quoted with `- `, a submodule; or "
        "a file that one mailbox both changes and then renames, where GNU patch loses the change",
        Trait.NO_FIX_SHOWN,
    ),
    "patch_does_not_apply": unjudged(
        "a hunk fits nowhere; or a file to create or to rename to is there already",
        Trait.NO_FIX_SHOWN,
    ),
    "patch_target_missing": unjudged(
        "there is no such file at this strip level and folder",
        Trait.NO_FIX_SHOWN,
        in_doubt="part of the patch is for a file that the tag lacks, such as `configure`",
    ),
    "patch_already_applied": unjudged(
        "the patch does not apply, and its reverse does", Trait.NO_FIX_SHOWN
    ),
    "unsafe_path": unjudged("a name leads outside the tree", Trait.NO_FIX_SHOWN),
    "patch_text_skipped": review(
        "the patch differs from upstream, and has a hunk that GNU patch silently skips. As a "
        "note: any text that looks like a change and is not applied"
    ),
}

_SERIES = {
    "patch_not_applied": rejected(
        "the file is there, and no recipe or series applies it",
        Trait.NEVER_WAIVED | Trait.FIX_ABSENT,
    ),
    "fix_undone": rejected(
        "a later patch only takes the fix out",
        Trait.WAIVED_BY_NAME | Trait.FIX_ABSENT,
        in_doubt="a later patch changes or disables the fix as upstream does not, or carries "
        "upstream's revert",
    ),
    "clone_missing": unjudged("no clone has a commit that the series cites", Trait.WANTS_CLONE),
    "release_not_found": unjudged("the clone has no tag for the version", Trait.WANTS_CLONE),
    "patch_missing": unjudged("the patch is listed, and there is no such file", Trait.NO_FIX_SHOWN),
    "patch_not_local": unjudged("the build downloads the patch", Trait.LEAVES_SOURCE),
    "patch_outside_source": unjudged(
        "the patch is applied outside the recipe's first source", Trait.LEAVES_SOURCE
    ),
    "recipe_unreadable": unjudged(
        "the recipe cannot be read; it and its CVE patches get rows", Trait.NO_FIX_SHOWN
    ),
    "edited_by_hand": unjudged("the source on disk has an edit that no patch makes"),
    "prerequisite_comes_later": review(
        "the patch uses a name that only a later patch defines or removes"
    ),
    "application_uncertain": review("whether it is applied depends on the build's configuration"),
    "fix_edited_by_build": review(
        "a task or script of the build may change or replace a file that the patch fixes",
        Trait.WAIVED_BY_NAME,
    ),
    "cve_status_without_patch": review(
        "the package reports a CVE as fixed by a patch, and no applied patch is for it",
        Trait.NO_FIX_SHOWN,
    ),
    "fix_removed": review(
        "`--since` found that a CVE patch was taken out, and the source may lack the fix",
        Trait.WAIVED_BY_NAME | Trait.NO_FIX_SHOWN,
    ),
    "cve_added_to_patch": review(
        "`--since` found that an old patch now claims a CVE that its cited commits do not name",
        Trait.WAIVED_BY_NAME,
    ),
    "later_patch_unread": review(
        "a later patch is downloaded, so its effect on the fix is unknown"
    ),
    "fix_superseded": note("a later patch changes the fix's lines, as upstream does"),
    "also_applied": note("another recipe applies the same file, with another result"),
    "baseline_incomplete": note("a patch for no CVE is not wholly in the baseline"),
    "recipe_incomplete": note("a recipe with no CVE patch could not be read whole"),
    "cve_set_aside": note("a package says why a CVE needs no patch, which was not checked"),
    "patch_removed": note(
        "`--since` found that a CVE patch was taken out, and is no longer needed"
    ),
    "fetch_failed": note("a URL of `--fetch` could not be cloned or updated"),
    "upstreams_unreadable": note("the file of `--fetch` cannot be read, so the audit exits 2"),
    "clone_unreadable": note("a clone could not be read, and was left out"),
}

_BRANCHES = {
    "no_upstream_commit": review("no upstream commit was found, and it is more than housekeeping"),
    "upstream_ambiguous": review("several upstream commits fit the commit equally well"),
    "merge_has_changes": review(
        "a merge resolves a conflict in code, or differs from a plain merge of its parents"
    ),
    "housekeeping": equivalent(
        "the commit changes only documents, CI or the project's version. Also given as a note"
    ),
    "citation_not_upstream": note("the message cites a commit that is not on the upstream branch"),
}

_WAIVERS = {
    "waiver_lapsed": note("a waiver names the patch, and no longer holds"),
    "waiver_not_applied": note("a waiver names the patch, and cannot cover what was found"),
}

_INPUT = {
    "bad_input": unjudged("the message names the input and the cure", Trait.NOT_CACHED),
    "limit_exceeded": unjudged("a stated size limit is passed"),
    "not_a_repository": unjudged("the folder is no git clone"),
    "unknown_revision": unjudged("the clone has no such revision"),
    "ambiguous_revision": unjudged("the name fits several revisions"),
    "missing_object": unjudged("the clone lacks an object", Trait.NOT_CACHED),
    "corrupt_object": unjudged("an object does not match its id", Trait.NOT_CACHED),
    "malformed_object": unjudged("an object cannot be read", Trait.NOT_CACHED),
    "comparison_artifact_missing": unjudged("`decide` finds no manifest or no capture"),
    "manifest_mismatch": unjudged("a stored file was made for another manifest"),
    "capture_mismatch": unjudged("the capture was edited"),
    "duplicate_key": unjudged("a JSON object has one key twice"),
    "newer_format": unjudged("a file was written by a newer release"),
    "nothing_to_audit": unjudged("the folder is of no known kind"),
    "bad_range": unjudged("`--range` is not of the form `BASE..TIP`"),
    "empty_range": unjudged("the range has no commit, or none that the upstream branch lacks"),
    "shallow_clone": unjudged("a branch cannot be audited in a shallow clone"),
    "unrelated_histories": unjudged(
        "the range's ends, or the branch and upstream, share no commit"
    ),
    "no_jobs": unjudged("the jobs file is empty"),
    "duplicate_id": unjudged("two jobs have one `id`"),
    "duplicate_out": unjudged("two jobs have one `out` folder"),
    "no_hidden_suite": unjudged("a hidden job has no suite, of its own or from the batch"),
    "partial_options": unjudged("a job's own suite lacks its digest, or the batch lacks the keys"),
    "not_private": unjudged("a suite or key is within reach of other users or of a candidate"),
}

_MACHINERY = {
    "cannot_evaluate": unjudged("the machinery failed, as when git is silent", Trait.NOT_CACHED),
    "error": unjudged("any other failure", Trait.NOT_CACHED),
    "internal_error": unjudged("a fault in Patchwarden; please report it", Trait.NOT_CACHED),
    "unwritable_output": unjudged("an output file cannot be written"),
    "snapshot_failed": unjudged("a tree cannot be written out for a sandbox"),
    "sandbox_unavailable": unjudged("no sandbox can start; see `patchwarden doctor`"),
    "image_missing": unjudged("the evaluator image is not in the store"),
    "image_tampered": unjudged("the evaluator image does not match its digest"),
    "registry_unavailable": unjudged("a package for an image cannot be fetched"),
    "unsafe_refused": unjudged(
        "the worker refuses a job that asks for a weaker sandbox than it allows"
    ),
    "deadline_exceeded": unjudged("the job ran past its deadline"),
    "malformed_result": unjudged("a worker's answer cannot be read"),
    "worker_lost": unjudged("the job's worker died"),
    "worker_release": unjudged("the worker runs another release"),
    "no_worker": unjudged("no worker took the job"),
    "no_celery": unjudged("`--broker` needs the `celery` extra"),
    "broker_login": unjudged("the broker refuses the login"),
    "broker_unreachable": unjudged("the broker does not answer"),
}

STAGES: dict[str, dict[str, Reason]] = {
    "Passes": _PASSES,
    "The reference": _REFERENCE,
    "Hunks": _HUNKS,
    "Context": _CONTEXT,
    "Whole files": _FILES,
    "The code around the fix": _SURROUNDINGS,
    "Tests": _TESTS,
    "Builds and proofs": _PROOFS,
    "Patch files": _PATCH_FILES,
    "A series in an audit": _SERIES,
    "A branch in an audit": _BRANCHES,
    "Waivers": _WAIVERS,
    "Input": _INPUT,
    "Machinery": _MACHINERY,
}
REASONS = {code: reason for stage in STAGES.values() for code, reason in stage.items()}

_UNKNOWN = Reason(Status.NOT_EVALUATED, "", Trait.NEVER_WAIVED | Trait.NOT_CACHED)


def status_of(code: str, *, in_doubt: bool = False) -> Status:
    """The best status that a finding with this code leaves possible. An unknown code fails."""
    reason = REASONS.get(code, _UNKNOWN)
    if in_doubt and reason.in_doubt:
        return Status.NEEDS_REVIEW
    return reason.status or Status.NOT_EVALUATED


def has(code: str, trait: Trait) -> bool:
    """Whether the table gives a code this trait. An unknown code is never waived or cached."""
    return trait in REASONS.get(code, _UNKNOWN).traits
