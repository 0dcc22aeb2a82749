"""The codes of patch files, of a series or a branch, and of waivers."""

from patchwarden.reasons.reason import Trait, equivalent, note, rejected, review, unjudged

PATCH_FILES = {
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

SERIES = {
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

BRANCHES = {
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

WAIVERS = {
    "waiver_lapsed": note("a waiver names the patch, and no longer holds"),
    "waiver_not_applied": note("a waiver names the patch, and cannot cover what was found"),
}
