"""`audit --range`: each commit of a stable branch against the upstream commit it comes from."""

import json
from xml.etree import ElementTree

import pytest
from support.branches import RANGE, Project, picked
from support.layers import CHECK, COPY, CVE, OTHER, with_check, with_guard
from support.repos import Repo

from patchwarden.audit.judge.comparison import Comparer
from patchwarden.errors import InputError

SUBJECT = "Check the length before copying"
FIXED, BOTH = {"src/copy.c": with_check()}, {"src/copy.c": with_guard(with_check())}
SLIP = {"src/copy.c": with_check(check=CHECK.replace(">=", ">"))}
LOCAL = {"src/other.c": OTHER.replace("result + value", "result * value")}


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "demo")
    made.fix = made.on("main", FIXED, f"{SUBJECT} (#12)")
    return made


def test_each_way_of_naming_the_origin_finds_it_and_says_how(project):
    ways = [
        (picked(project.fix), "Bob", "cherry_pick_line"),
        (f"Check\n\ncommit {project.fix} upstream.", "Bob", "upstream_line"),
        (f"Check\n\n[ Upstream commit {project.fix} ]", "Bob", "upstream_line"),
        ("fix: backport #12, bounds (#40)", "Bob", "pull_request"),
        (f"[1.0] {SUBJECT}", "Ann", "author_and_subject"),
        (SUBJECT, "Bob", "subject"),
    ]
    for message, author, how in ways:
        project.git("checkout", "-qB", "stable", "v1.0.0")
        commit = project.on("stable", SLIP, message, author)
        row = project.rows()[commit]
        assert (row.found_by, row.reference_commits) == (how, (project.fix,)), message
        assert row.reason_code == row.validation.reason_code == "hunk_altered"


def test_the_same_change_is_found_under_any_message(project):
    commit = project.on("stable", FIXED | {"NEWS": "Fixed\n"}, "Harden", "Bob")
    row = project.rows()[commit]
    assert (row.status, row.found_by) == ("equivalent", "same_change")


def test_of_two_that_fit_equally_neither_is_chosen_unless_the_change_decides(project):
    twin = project.on("main", BOTH, SUBJECT)
    other = with_check(check="    assert(size > 0 && fits(length));\n")
    commit = project.on("stable", {"src/copy.c": other}, SUBJECT)
    row = project.rows()[commit]
    assert (row.reason_code, row.validation) == ("upstream_ambiguous", None)
    assert project.fix[:12] in row.reason
    assert twin[:12] in row.reason
    project.git("reset", "-q", "--hard", "v1.0.0")
    commit = project.on("stable", {"src/copy.c": with_guard()}, SUBJECT)
    assert project.rows()[commit].reference_commits == (twin,)


def test_a_commit_that_is_not_on_the_upstream_branch_vouches_for_nothing(project):
    project.git("branch", "mine", "main")
    own = project.on("mine", LOCAL, "Multiply")
    commit = project.on("stable", LOCAL, picked(own, subject="Multiply"))
    row = project.rows()[commit]
    assert row.reason_code == "no_upstream_commit"
    assert [note.code for note in row.notes] == ["citation_not_upstream"]


def test_a_pick_from_another_stable_branch_is_traced_to_main(project):
    project.git("branch", "newer", "v1.0.0")
    between = project.on("newer", FIXED, picked(project.fix))
    commit = project.on("stable", SLIP, picked(between))
    assert project.rows()[commit].reference_commits == (project.fix,)


def test_a_message_never_earns_a_pass(project):
    harmless = project.on("main", LOCAL, "Multiply instead of adding")
    bump = project.on("stable", {"VERSION": "1.0.1\n", "src/new.c": "int x;\n"}, "Bump version")
    test = project.on("stable", {"tests/t.c": "int t;\n"}, "docs: typo")
    hollow = project.on("stable", {"NEWS": f"Fixed {CVE}\n"}, picked(project.fix))
    swapped = project.on("stable", LOCAL, SUBJECT)
    rows = project.rows()
    assert rows[bump].reason_code == rows[test].reason_code == "no_upstream_commit"
    assert rows[hollow].status == rows[swapped].status == "rejected"
    assert harmless not in rows[swapped].reference_commits


def test_housekeeping_is_a_note_and_a_program_among_documents_is_not(project):
    files = {"VERSION": "1.0.1\n", "NEWS": "More\n", ".github/workflows/ci.yml": "on: push\n"}
    release = project.on("stable", files, f"Release with the fix for {CVE}")
    audit = project.audit()
    (row,) = audit.patches
    assert (audit.exit_code, row.commit, row.cves) == (0, release, ())
    assert [note.code for note in row.notes] == ["housekeeping"]
    script = project.on("stable", {"docs/setup": "#!/bin/sh\nid\n"}, "Document the setup")
    assert project.rows()[script].reason_code == "no_upstream_commit"


@pytest.mark.parametrize("cites", [True, False])
def test_the_parts_of_a_split_commit_are_judged_together(project, cites):
    whole = project.on("main", BOTH | LOCAL, "Guard the index and multiply")
    message = picked(whole) if cites else "Part"
    first = project.on("stable", {"src/copy.c": with_guard()}, message, "Bob")
    assert project.audit().exit_code != 0
    second = project.on("stable", LOCAL, message, "Bob")
    rows = project.rows()
    assert {(row.status, row.reference_commits) for row in rows.values()} == {
        ("equivalent", (whole,))
    }
    assert rows[first].judged_with == (rows[second].path,)


def test_a_squash_is_compared_with_all_its_parts(project):
    second = project.on("main", BOTH, "Guard the index of an item")
    for message, author in (
        (picked(second, project.fix), "Bob"),
        (f"Security fixes\n\n* {SUBJECT}\n\n* Guard the index of an item", "Bob"),
        ("Security fixes", "Ann"),
    ):
        project.git("checkout", "-qB", "stable", "v1.0.0")
        commit = project.on("stable", BOTH, message, author)
        row = project.rows()[commit]
        assert (row.status, row.reference_commits) == ("equivalent", (project.fix, second))


def test_a_slip_that_the_next_commit_mends_is_judged_with_it(project):
    project.on("stable", SLIP, picked(project.fix))
    project.on("stable", {"src/copy.c": with_check() + "/* mended */\n"}, "Fix the backport")
    assert [row.status for row in project.audit().patches] == ["equivalent"] * 2


def test_a_fix_that_the_tip_lacks_is_refused(project):
    commit = project.on("stable", FIXED, picked(project.fix))
    project.on("stable", {"src/copy.c": COPY}, "Tidy")
    row = project.rows()[commit]
    assert (row.status, row.reason_code) == ("rejected", "fix_undone")


def test_a_local_commit_that_goes_round_a_fix_is_told_from_later_backports(project):
    later = project.on("main", BOTH, "Guard the index of an item")
    commit = project.on("stable", FIXED, picked(project.fix))
    project.on("stable", BOTH, picked(later))
    log = '    log_call("copy_name");'
    early = "    if (!size) {\n        strncpy(out, name, length);\n        return 0;\n    }\n"
    project.on("stable", {"src/copy.c": BOTH["src/copy.c"].replace(log, early + log)}, "Early")
    assert project.rows()[commit].reason_code == "context_unguarded_use"


def test_upstreams_later_rewrites_of_a_fix_make_one_note(project):
    commit = project.on("stable", FIXED, picked(project.fix))
    steps = (
        CHECK.replace("-1", "-E2BIG"),
        "    if (!fits(length, size))\n        return -E2BIG;\n",
    )
    for check in steps:
        files = {"src/copy.c": with_check(check=check)}
        project.on("stable", files, picked(project.on("main", files, "Rework the check")))
    row = project.rows()[commit]
    assert (row.status, [note.code for note in row.notes]) == ("equivalent", ["fix_superseded"])
    assert row.notes[0].message.endswith("later commits do too (1)")


def test_a_missing_follow_up_is_named_until_the_branch_has_it(project):
    later = project.on("main", BOTH, f'Guard too\n\nFixes: {project.fix[:12]} ("{SUBJECT}")')
    commit = project.on("stable", FIXED, picked(project.fix))
    row = project.rows()[commit]
    assert (row.reason_code, row.notes[0].commit) == ("upstream_follow_up", later)
    project.on("stable", BOTH, picked(later))
    assert project.audit().exit_code == 0


def test_a_merge_has_a_row_only_for_what_it_adds_or_drops(project):
    project.git("branch", "request", "v1.0.0")
    commit = project.on("request", FIXED, picked(project.fix))
    news = project.on("stable", {"NEWS": "More\n"}, "News")
    project.git("merge", "-q", "--no-ff", "request")
    assert {c: row.status for c, row in project.rows().items()} == {
        commit: "equivalent",
        news: "equivalent",
    }
    for files in (LOCAL, {"src/copy.c": COPY}):
        project.git("reset", "-q", "--hard", news)
        project.git("merge", "-q", "--no-ff", "--no-commit", "request")
        merge = project.commit(files, "Merge")
        assert project.rows()[merge].reason_code == "merge_has_changes"


def test_upstream_may_be_another_clone_whose_branch_alone_counts(project, tmp_path):
    project.git("clone", "-q", "--bare", "--no-local", ".", tmp_path / "clones/demo.git")
    Repo(tmp_path / "clones/another").commit({"a": "a"})
    forged = project.on("main", LOCAL, "Multiply")
    good = project.on("stable", FIXED, picked(project.fix))
    bad = project.on("stable", LOCAL, picked(forged))
    rows = project.rows(upstreams=tmp_path / "clones")
    assert (rows[good].status, rows[bad].reason_code) == ("equivalent", "no_upstream_commit")


def test_a_checkout_with_only_remote_branches_gates_a_request(project, tmp_path):
    project.git("branch", "request", "stable")
    project.on("request", FIXED, picked(project.fix))
    project.git("clone", "-q", ".", tmp_path / "ci")
    project.path = tmp_path / "ci"
    assert project.run("--range", "origin/stable..HEAD").returncode == 0


def test_a_waiver_holds_for_the_change_and_no_other(project, tmp_path):
    commit = project.on("stable", LOCAL, "Multiply")
    waiver = {"sha256": project.rows()[commit].sha256, "reviewer": "Ann", "reason": "Read it"}
    file = tmp_path / "waivers.json"
    file.write_text(json.dumps({"schema_version": 1, "waivers": [waiver]}))
    project.git("commit", "-q", "--amend", "-m", "Reworded")
    assert project.audit(waivers=file).exit_code == 0
    project.git("reset", "-q", "--hard", "v1.0.0")
    project.on("stable", {"src/other.c": OTHER + "int more;\n"}, "Multiply")
    assert project.audit(waivers=file).exit_code == 3


def test_the_cache_answers_until_upstream_moves(project, tmp_path, monkeypatch):
    project.on("stable", FIXED, picked(project.fix))
    first = project.audit(cache=tmp_path / "cache")
    with monkeypatch.context() as patch:
        patch.delattr(Comparer, "compare")
        assert project.audit(cache=tmp_path / "cache") == first
    project.on("main", {"src/copy.c": COPY}, f"Revert\n\nThis reverts commit {project.fix}.")
    assert project.audit(cache=tmp_path / "cache").patches[0].reason_code == "upstream_revert"


def test_every_report_names_the_commit_and_keeps_its_subject_as_text(project, tmp_path):
    commit = project.on("stable", SLIP, picked(project.fix, subject="<script>\x1b[31m"))
    files = {name: tmp_path / name for name in ("html", "sarif", "junit")}
    done = project.run(*RANGE, *(f"--{name}={path}" for name, path in files.items()))
    assert done.returncode == 1
    assert "1 of 1 commit needs a person" in " ".join(done.stdout.split())
    for text in (done.stdout, *(path.read_text() for path in files.values())):
        assert commit[:12] in text
        assert "\x1b" not in text
    assert "&lt;script&gt;" in files["html"].read_text()
    assert ElementTree.parse(files["junit"]).find(".//testcase").get("file") == "src/copy.c"
    (result,) = json.loads(files["sarif"].read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "src/copy.c"


def test_progress_counts_up_to_its_total(project):
    project.on("stable", FIXED, SUBJECT)
    seen = []
    project.audit(progress=lambda *step: seen.append(step))
    assert seen == [(1, 2), (2, 2)]


def test_bad_input_is_refused_with_the_cure(project, tmp_path):
    project.on("stable", FIXED, SUBJECT)
    project.git("checkout", "-q", "--orphan", "apart")
    project.commit({}, "Apart")
    project.git("clone", "-q", "--depth=1", "-bmain", project.path.as_uri(), tmp_path / "up/demo")
    for options, cure in (
        ({"commit_range": "stable"}, "write BASE..TIP"),
        ({"commit_range": "main...stable"}, "two dots"),
        ({"commit_range": "v9..stable"}, "check its spelling, or fetch it"),
        ({"commit_range": "--all..stable"}, "unknown revision"),
        ({"commit_range": "stable..stable"}, "is empty.*start it earlier"),
        ({"commit_range": "stable..v1.0.0"}, "did you mean v1.0.0..stable"),
        ({"commit_range": "apart..stable"}, "unrelated histories; start the range"),
        ({"upstream_branch": "apart"}, "unrelated histories; name the clone"),
        ({"upstream_branch": "trunk"}, "unknown revision 'trunk'"),
        ({"upstream_branch": "stable"}, "none is a backport"),
        ({"upstreams": tmp_path / "up"}, "git fetch --unshallow"),
        ({"since": "main"}, "not --range"),
        ({"commit_range": None}, "give --range"),
    ):
        with pytest.raises(InputError, match=cure):
            project.audit(**options)
    project.path = tmp_path / "up/demo"
    done = project.run(*RANGE)
    assert (done.returncode, "git fetch --unshallow" in done.stderr) == (2, True)
