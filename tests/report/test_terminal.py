"""What a person reads at a terminal, or in a log."""

import os
import pty
import subprocess
import sys
from itertools import pairwise

import pytest
from support import reports
from support.reports import excerpt, validation

from patchwarden.backport.records import HunkKind
from patchwarden.findings import Finding
from patchwarden.limits.report import TERMINAL_HUNKS
from patchwarden.report import print_audit, print_verdict
from patchwarden.report.screen import cells
from patchwarden.verdict import Status

LONG = "+\tif (buffer_available(context->input->buffer) >= MAXIMUM_LOOKUP && !huge) return NULL;\n"


@pytest.fixture
def show(capsys, monkeypatch):
    for name in ("COLUMNS", "FORCE_COLOR", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)

    def show(*excerpts, columns=None, **fields):
        if columns:
            monkeypatch.setenv("COLUMNS", str(columns))
        print_verdict(validation(*excerpts, **fields), excerpts)
        return capsys.readouterr().out

    return show


def marked(output):
    """The text above each run of carets."""
    lines = output.splitlines()
    return [
        "".join(
            char if caret == "^" else " " for char, caret in zip(above, line, strict=False)
        ).split()
        for above, line in pairwise(lines)
        if "^" in line
    ]


def test_the_hunk_stands_beside_upstreams_with_the_differing_token_marked(show):
    output = show(excerpt(), columns=80, cve="CVE-2099-0001")
    assert output.startswith("divergent (hunk_altered) CVE-2099-0001\n")
    assert "altered: src/packet.c:8 in read_name\n" in output
    (row,) = [line for line in output.splitlines() if "sizeof" in line]
    assert [side.strip() for side in row.split("|")] == [
        "42 + if (length >= sizeof(name))",
        "8 + if (length > sizeof(name))",
    ]
    assert marked(output) == [[">=", ">"]]
    assert "Nothing was built." in output


def test_hunks_that_need_nobody_are_only_counted(show):
    same = excerpt("+fine();\n", "+fine();\n", kind=HunkKind.SAME, status=Status.EQUIVALENT)
    output = show(same, excerpt())
    assert "fine()" not in output
    assert "1 same, 1 altered" in output


def test_a_difference_in_white_space_alone_is_marked(show):
    output = show(excerpt("+    import a\n", "+     import a\n"))
    assert "^^^^^" in output


def test_a_missing_hunk_and_a_finding_without_one_are_both_told(show):
    finding = Finding(Status.NEEDS_REVIEW, "test_missing", "a test is left out", "t/name.c")
    output = show(excerpt(backport="", kind=HunkKind.MISSING), findings=[finding])
    assert "backport (left out)" in output
    assert output.count("t/name.c: a test is left out") == 1


@pytest.mark.parametrize("columns", [40, 60, 80, 120])
def test_nothing_is_wider_than_the_terminal(show, columns):
    wide = excerpt("+名前 = '" + "日本語" * 9 + "'\n", "+名前 = '" + "日本" * 14 + "'\n")
    output = show(excerpt(), wide, excerpt(LONG, LONG.replace("!", "")), columns=columns)
    assert max(map(cells, output.splitlines())) <= columns
    assert ["!"] in marked(output)


def test_in_one_column_shared_lines_stand_once_and_unlike_ones_together(show):
    shared = LONG.replace("huge", "big")
    output = show(excerpt(shared + LONG, shared + LONG.replace("!", "")), columns=110)
    rows = [line.split()[:2] for line in output.splitlines() if "buffer_available" in line]
    assert rows == [["both", "7"], ["upstream", "42"], ["backport", "8"]]


def test_in_a_change_of_the_candidates_own_what_it_adds_is_marked(show):
    output = show(excerpt("", "-if (a < 1)\n+if (0 && a < 1)\n", kind=HunkKind.EXTRA))
    assert marked(output) == [["0", "&&"]]


def test_the_line_that_a_misplaced_check_has_crossed_is_marked(show):
    before, after = " a;\n+check();\n copy();\n b;\n", " a;\n copy();\n+check();\n b;\n"
    assert marked(show(excerpt(before, after, kind=HunkKind.MISPLACED))) == [["copy();"]] * 2


def test_a_pipe_gets_whole_lines_and_no_colour(show):
    output = show(excerpt(LONG, LONG.replace("!", "")))
    assert LONG[2:] in output
    assert "\x1b" not in output


def test_a_long_hunk_and_a_long_line_are_cut_round_what_differs(show):
    filler = "".join(f"+step({number});\n" for number in range(300))
    line = "+" + "a + " * 50_000 + "%s" + " + b" * 50_000 + "\n"
    output = show(excerpt(filler + line % "safe" + filler, filler + line % "unsafe" + filler))
    assert marked(output) == [["safe"], ["unsafe"]]
    assert "297 lines not shown" in output
    assert len(output) < 3000


def test_hunks_past_the_limit_are_counted(show):
    output = show(*(excerpt(line=line) for line in range(1, TERMINAL_HUNKS + 4)))
    assert "3 more hunks to read" in output


def test_escapes_print_as_text(show, capsys):
    print_audit(reports.hostile_audit())
    for output in (capsys.readouterr().out, show(reports.hostile_excerpt(), cve=reports.HOSTILE)):
        assert output.replace("\n", "").isprintable()
        assert r"[/b]\x1b[2J\u202e\x00\xff" in output


@pytest.mark.parametrize(("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_real_terminal_gets_colour_unless_it_declines(environment, coloured):
    script = (
        "from support.reports import *; from patchwarden.report import print_verdict\n"
        "hunk = excerpt('+\\xe9 >= 1\\n', '+\\xe9 > 1\\n'); print_verdict(validation(hunk), [hunk])"
    )
    base = {"PYTHONPATH": os.pathsep.join(sys.path), "TERM": "xterm", "PYTHONIOENCODING": "ascii"}
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        subprocess.run(
            [sys.executable, "-c", script], stdout=terminal, env=base | environment, check=True
        )
        output = b""
        while b"built." not in output:
            output += screen.read(4096)
    assert (b"\x1b[7m>=\x1b[0m" in output, b"^^" in output) == (coloured, not coloured)


def test_an_audit_lists_what_needs_a_person_worst_first_and_then_sums_up(show, capsys):
    print_audit(reports.mixed_audit())
    output = capsys.readouterr().out
    listed = [line[-7] for line in output.splitlines() if line.endswith(".patch")]
    assert listed == list("765432")
    assert "Waived by security team: the helper is older here" in output
    assert "note: abc1234 fixes it" in output
    assert "Audit of meta: 3 of 7 patches need a person; 1 could not be judged" in output
    assert "2 divergent (1 waived)" in output
    assert "https://example.org/gamma.git (1 patch: gamma)" in output


def test_patches_that_only_wait_for_a_clone_do_not_crowd_out_a_fault(show, capsys):
    waiting = (
        reports.row("a", n, Status.NOT_EVALUATED, reason_code="clone_missing") for n in range(50)
    )
    print_audit(reports.audit(*waiting, reports.row("b", 99, Status.REJECTED)))
    output = capsys.readouterr().out
    assert output.count(".patch") == 1
    assert "50 patches wait for a clone" in output
