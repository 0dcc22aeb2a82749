"""`check --patch` and `audit` give one answer, whoever names the fix and whatever is waived."""

import hashlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.layers import (
    CHECK,
    COPY,
    CVE,
    OTHER,
    RECIPE_FOLDER,
    SECOND_CVE,
    World,
    diff,
    header,
    with_check,
    with_guard,
)
from support.repos import Repo

from patchwarden import CheckRequest, check
from patchwarden.errors import InputError

FIXED = with_check()
TWICE = OTHER.replace("result + value", "result * 2")
BOUNDED = COPY.replace("while (*line)", "while (*line && fields < 9)")
TEST = "int main(void) { return 0; }\n"


def both(world, patch, entry=None, waiver=None):
    """The exit code and reason code of the audit, and of the check."""
    world.recipe({"fix.patch": patch})
    info = world.json_file("info.json", {CVE: entry}) if entry is not None else None
    listed = {"sha256": hashlib.sha256(patch.encode()).hexdigest(), "reviewer": "a", "reason": "b"}
    waivers = {"schema_version": 1, "waivers": [] if waiver is None else [listed | waiver]}
    waivers = world.json_file("waivers.json", waivers)
    (row,) = world.audit(cve_info=info, waivers=waivers).patches
    request = CheckRequest(
        repo=str(world.root / "own"),
        upstream=str(world.upstream.path),
        baseline="HEAD",
        patches=(str(world.layer / RECIPE_FOLDER / "files/fix.patch"),),
        cve_info=info and str(info),
        cve_id=info and CVE,
        waivers=str(waivers),
        no_build=True,
    )
    try:
        judgement = check(request)
        checked = judgement.exit_code, judgement.validation.reason_code
    except InputError as error:  # what is one row of an audit is the whole input of a check
        checked = 4, error.code
    return (row.exit_code, row.reason_code), checked


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Beside the fix: one that was amended, one that was reverted, and one of tests alone."""
    world = World(tmp_path_factory.mktemp("history"))
    Repo(world.root / "own").commit(world.sources)
    commit = world.upstream.commit
    world.ids = {"flaw": world.release, "fix": world.fix, "absent": "ab12" * 10}
    world.ids["amended"] = commit({"src/other.c": TWICE}, "Double it")
    commit({"src/more.c": "int more;\n"}, f"Finish it\n\nFixes: {world.ids['amended']}")
    world.ids["reverted"] = commit({"src/copy.c": with_check(BOUNDED)}, "Bound the fields")
    commit({"src/copy.c": FIXED}, f"Too strict\n\nThis reverts commit {world.ids['reverted']}.")
    world.ids["tests"] = commit({"tests/copy.c": TEST}, "Test it")
    world.ids["guard"] = commit({"src/copy.c": with_guard(FIXED)}, "Guard the index")
    return world


BODIES = {
    "fix": diff(COPY, FIXED),
    "amended": diff(OTHER, TWICE, "src/other.c"),
    "reverted": diff(COPY, BOUNDED),
    "tests": diff(None, TEST, "tests/copy.c"),
    "guard": diff(COPY, with_guard()),
    "both": diff(COPY, with_guard(FIXED)),
    "altered": diff(COPY, with_check(check=CHECK.replace(">=", ">"))),
    "idle": diff(OTHER, "/* Fixed. */\n" + OTHER, "src/other.c"),
    "unfit": diff("no such\n", "line\n"),
}
COMMITS = st.sampled_from(["fix", "guard", "flaw", "amended", "reverted", "tests", "absent"])
CODES = ["hunk_altered", "no_reference", "patch_does_not_apply", "upstream_revert"]


def patch_of(world, cited, body):
    return header(*(world.ids[each] for each in cited)) + BODIES[body]


def entry_of(world, hashes=(), typed=(), series=()):
    ids = world.ids
    return {
        "hashes": [ids[each] for each in hashes],
        "hash_details": [{"hash": ids[each], "type": "fix"} for each in typed],
        "series": [{"commits": [ids[each] for each in series]}],
    }


@settings(max_examples=40, deadline=None, suppress_health_check=list(HealthCheck), derandomize=True)
@given(
    body=st.sampled_from(list(BODIES)),
    cites=st.none() | st.lists(COMMITS, max_size=2, unique=True),
    entry=st.none()
    | st.fixed_dictionaries(
        {
            "hashes": st.lists(COMMITS, max_size=3, unique=True),
            "typed": st.lists(COMMITS, max_size=1),
            "series": st.sampled_from([(), (), ("fix", "guard")]),
        }
    ),
    waiver=st.sampled_from([None, {}, {"codes": CODES}]),
)
def test_check_and_audit_agree_on_any_single_patch(history, body, cites, entry, waiver):
    cites = [body if body in history.ids else "fix"] if cites is None else cites
    patch = patch_of(history, cites, body)
    audited, checked = both(history, patch, entry and entry_of(history, **entry), waiver)
    if checked[1] == "unknown_revision":  # a check names the known fix that its one clone lacks
        assert (audited[1], checked[0]) == ("no_reference", 4)
    else:
        assert audited == checked


@pytest.mark.parametrize(
    ("cites", "body", "entry", "waiver", "answer"),
    [
        (["fix"], "fix", {}, None, (3, "no_known_fix")),
        (["fix"], "fix", {"hashes": ["guard", "fix"]}, None, (0, "not_built")),
        ([], "fix", {"hashes": ["absent", "guard", "fix"]}, None, (0, "not_built")),
        ([], "altered", {"hashes": ["flaw", "fix"]}, None, (1, "hunk_altered")),
        ([], "fix", {"hashes": ["fix"], "series": ["fix", "guard"]}, None, (1, "hunk_missing")),
        (["fix"], "fix", {"series": ["fix", "guard"]}, None, (3, "fix_series_incomplete")),
        (["fix"], "both", {"series": ["fix", "guard"]}, None, (0, "not_built")),
        (["guard"], "guard", {"hashes": ["fix"]}, None, (3, "reference_not_known_fix")),
        (
            ["fix"],
            "fix",
            {"hashes": ["fix", "guard"], "typed": ["guard"]},
            None,
            (3, "reference_not_known_fix"),
        ),
        (["amended"], "amended", None, None, (3, "upstream_follow_up")),
        ([], "amended", {"hashes": ["amended"]}, None, (3, "upstream_follow_up")),
        (["reverted"], "reverted", None, None, (3, "upstream_revert")),
        (["reverted"], "reverted", None, {}, (0, "upstream_revert")),
        ([], "fix", None, None, (0, "not_built")),
        ([], "reverted", None, None, (3, "upstream_revert")),
        ([], "idle", None, None, (4, "no_reference")),
        (["tests"], "tests", None, None, (3, "reference_changes_no_code")),
        (["fix"], "altered", None, {}, (1, "hunk_altered")),
        (["fix"], "altered", None, {"codes": CODES}, (0, "hunk_altered")),
        (["fix"], "unfit", None, {}, (4, "patch_does_not_apply")),
        (["fix"], "unfit", None, {"codes": CODES}, (0, "patch_does_not_apply")),
    ],
)
def test_the_answer_that_they_share(history, cites, body, entry, waiver, answer):
    entry = None if entry is None else entry_of(history, **entry)
    assert both(history, patch_of(history, cites, body), entry, waiver) == (answer, answer)


def test_no_waiver_covers_a_patch_that_is_never_applied(world):
    world.recipe({"fix.patch": world.good}, text="")
    digest = hashlib.sha256(world.good.encode()).hexdigest()
    waiver = {"sha256": digest, "reviewer": "a", "reason": "b", "codes": ["patch_not_applied"]}
    result = world.audit(waivers=world.json_file("w", {"schema_version": 1, "waivers": [waiver]}))
    assert (result.exit_code, result.patches[0].notes[0].code) == (1, "waiver_not_applied")


def test_a_header_cannot_cite_what_the_release_already_has(world):
    world.upstream.git("tag", "v1.1")
    world.recipe(
        {"fix.patch": header(world.fix) + diff(None, "Fixed.\n", "README")}, name="x_1.1.bb"
    )
    assert world.verdicts() == {"fix.patch": "reference_may_be_the_flaw"}


def test_patches_without_headers_are_joined_to_match_a_known_series(world):
    second = world.upstream.commit({"src/copy.c": with_guard(FIXED)})
    parts = {"1.patch": diff(COPY, FIXED), "2.patch": diff(FIXED, with_guard(FIXED))}
    world.recipe({name: header() + body for name, body in parts.items()})
    info = world.json_file("info.json", {CVE: {"series": [{"commits": [world.fix, second]}]}})
    assert set(world.verdicts(cve_info=info).values()) == {"equivalent"}


@pytest.mark.parametrize(
    ("text", "verdict"), [("#!/bin/sh\nexit 1\n", "upstream_follow_up"), ("data\n", "equivalent")]
)
def test_a_follow_up_may_change_only_a_script(world, text, verdict):
    world.upstream.commit({"bin/copy": text}, f"Finish {CVE}")
    world.recipe({"fix.patch": world.good})
    assert world.verdicts() == {"fix.patch": verdict}


def test_a_follow_up_counts_on_any_branch_that_has_the_fix(world):
    picked = f"[1.x] Check the length\n\n(cherry picked from commit {world.fix})"
    world.upstream.commit({"src/more.c": "int more;\n"}, f"Finish\n\nFixes: {world.fix[:10]}")
    copy = world.upstream.commit({"src/copy.c": FIXED}, picked, on=world.release)
    world.upstream.git("branch", "stable")
    world.recipe({"fix.patch": header(copy) + diff(COPY, FIXED)})
    assert world.verdicts() == {"fix.patch": "upstream_follow_up"}


@pytest.mark.parametrize(
    "later",
    [
        FIXED.replace("    touch(", CHECK + "    touch("),
        COPY.replace('    log_call("copy', CHECK + '    log_call("copy'),
    ],
    ids=["repeats", "moves"],
)
def test_a_follow_up_may_only_repeat_or_move_the_lines_of_the_fix(world, later):
    world.upstream.commit({"src/copy.c": later}, f"Finish {CVE}")
    world.recipe({"fix.patch": world.good})
    assert world.verdicts() == {"fix.patch": "upstream_follow_up"}
    world.recipe({"fix.patch": world.good, "uncited.patch": diff(FIXED, later)})
    assert "upstream_follow_up" not in [each.code for each in world.rows()["fix.patch"].findings]


@pytest.mark.parametrize(
    ("merge", "entry", "verdict"),
    [
        ("", f"- #12 Mend a regression from the\n  fix for {CVE}\n", "upstream_follow_up"),
        (f"A follow-up to {CVE}", "", "upstream_follow_up"),
        ("Mends a regression from #7", "", "upstream_follow_up"),
        ("Mends a regression from #8. See #7", "", "equivalent"),
        ("", f"- #12 Mend a regression\n- #7 Fix {CVE}, with a regression test\n", "equivalent"),
    ],
)
def test_a_merge_or_the_changelog_may_say_what_is_a_follow_up(world, merge, entry, verdict):
    upstream = world.upstream
    fix = upstream.commit({"src/copy.c": with_guard(FIXED)}, "Guard (#7)")
    later = upstream.commit({"src/copy.c": with_guard(with_check(BOUNDED))}, "Count the fields")
    message = f"Merge pull request #12 from a/b\n\n{merge}"
    merged = upstream.git("commit-tree", f"{later}^{{tree}}", "-p", fix, "-p", later, "-m", message)
    upstream.git("reset", "--hard", merged)
    upstream.commit({"Changes": entry}, "Write the news")
    world.recipe({"fix.patch": header(fix) + diff(COPY, with_guard())})
    assert world.verdicts() == {"fix.patch": verdict}


@pytest.mark.parametrize("message", ["Fixes: {upper}", "After v1-1-g{id}", 'See "{subject}"'])
def test_a_follow_up_may_spell_the_fix_in_other_ways(world, message):
    subject = world.upstream.git("log", "-1", "--format=%s", world.fix)
    message = message.format(upper=world.fix[:9].upper(), id=world.fix[:9], subject=subject)
    world.upstream.commit({"src/copy.c": with_guard(FIXED)}, message)
    world.recipe({"fix.patch": world.good})
    assert world.verdicts() == {"fix.patch": "upstream_follow_up"}


def test_a_commit_that_undoes_the_fix_is_a_revert_whatever_it_says(world):
    world.upstream.commit({"src/copy.c": COPY}, "Mend the build")
    world.recipe({"fix.patch": world.good})
    assert world.verdicts() == {"fix.patch": "upstream_revert"}
    world.upstream.commit({"src/copy.c": FIXED}, "Once more")
    assert world.verdicts() == {"fix.patch": "equivalent"}


def test_what_is_no_follow_up(world):
    commit = world.upstream.commit
    commit({"tests/copy.c": TEST}, f"Test {CVE}")
    commit({"src/other.c": "/* Safe. */\n" + OTHER}, f"Explain {world.fix}")
    revert = commit({"src/copy.c": COPY}, f"Wait\n\nThis reverts commit {world.fix}.")
    commit({"src/copy.c": FIXED}, f"Go on\n\nThis reverts commit {revert}.")
    commit({"src/copy.c": with_guard()}, f"Another way to fix {CVE}", on=world.release)
    world.upstream.git("branch", "old-stable")
    world.recipe({"fix.patch": world.good})
    assert world.verdicts() == {"fix.patch": "equivalent"}


def test_a_header_that_only_names_the_follow_up_does_not_carry_it(world):
    later = world.upstream.commit({"src/other.c": TWICE}, f"Finish\n\nFor {CVE}.")
    empty = "Subject: Finish\n" + header(later, cve=None) + diff(None, "Done.\n", "README")
    world.recipe({"fix.patch": world.good, "2.patch": empty})
    assert world.verdicts() == {"fix.patch": "upstream_follow_up"}


@pytest.mark.parametrize(
    ("message", "verdict"),
    [
        ("Fix a regression introduced by the fix for {}", "equivalent"),
        ("Guard\n\nThe patch for\n{} broke empty lists.", "equivalent"),
        ("Guard\n\nThis is a regression from {}.", "equivalent"),
        ('Guard\n\nFixes: 1234abcd ("Fix {}")', "equivalent"),
        ("Guard, after an incomplete fix for {}", "equivalent"),
        ("Fix {}, introduced in 1.0", "reference_names_other_cve"),
        ("Guard, with a regression test for {}", "reference_names_other_cve"),
        ("Fix a crash caused by long names ({})", "reference_names_other_cve"),
    ],
)
def test_another_cve_may_be_named_as_the_cause_of_a_regression(world, message, verdict):
    fix = world.upstream.commit({"src/copy.c": with_guard(FIXED)}, message.format(SECOND_CVE))
    world.recipe({"fix.patch": header(fix) + diff(COPY, with_guard())})
    assert world.verdicts() == {"fix.patch": verdict}
