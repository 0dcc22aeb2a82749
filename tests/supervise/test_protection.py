"""Paths that an attempt may not change."""

from pathlib import Path

import pytest
from support.operator import tree
from support.runs import FIXED, Run, writes

from patchwarden.errors import InputError
from patchwarden.source.objects import EXECUTABLE, FILE, LINK
from patchwarden.supervise.protection import Protection

BASELINE = tree(
    {
        "Makefile": "all:",
        "tests/a.py": "a",
        "tests/data": (LINK, b"../fixtures"),
        "fixtures/one": "1",
        "ci": (LINK, b"tools"),
        "tools/run": "run",
        "out": (LINK, b"/etc"),
        "loop": (LINK, b"loop"),
        "odd[1].txt": "",
    }
)
NEW = (FILE, b"new")


@pytest.mark.parametrize(
    "given, edits, refused",
    [
        ("Makefile", {"Makefile": NEW}, True),
        ("./Makefile", {"Makefile": None}, True),
        ("/clone/Makefile", {"Makefile": (EXECUTABLE, b"all:")}, True),
        ("Makefile", {"Makefile.am": NEW, "sub/Makefile": NEW}, False),
        ("tests/", {"tests/deep/b.py": NEW}, True),
        ("tests", {"tests2/b.py": NEW, "tools/run": NEW}, False),
        ("tests", {"fixtures/one": NEW}, True),
        ("ci/run", {"tools/run": NEW}, True),
        ("ci/run", {"ci": (LINK, b"fixtures")}, True),
        ("ci/run", {"tools/other": NEW}, False),
        ("new/conftest.py", {"new": (LINK, b"fixtures")}, True),
        ("**/conftest.py", {"conftest.py": NEW}, True),
        ("**/conftest.py", {"a/b/conftest.py": NEW}, True),
        ("**/conftest.py", {"myconftest.py": NEW, "link": (LINK, b"tools")}, False),
        ("a/**/b/**/c", {"a/x/b/c": NEW}, True),
        ("*.py", {"tests/a.py": NEW}, True),
        ("odd[1].txt", {"odd[1].txt": NEW}, True),
        ("out/passwd", {"out": None}, True),
        ("out/passwd", {"Makefile": NEW}, False),
        ("loop", {"Makefile": NEW}, False),
    ],
)
def test_what_a_path_protects(given, edits, refused):
    protection = Protection.of([given], BASELINE, Path("/clone"))
    assert (protection.obstacle(BASELINE, BASELINE.edited(edits)) is not None) == refused


@pytest.mark.parametrize(
    "given", ["", ".", "..", "a/../../b", "/etc/passwd", "/clone", ".git/hooks"]
)
def test_a_path_outside_the_tree_is_refused(given):
    with pytest.raises(InputError, match="inside the repository"):
        Protection.of([given], BASELINE, Path("/clone"))


def test_an_attempt_that_changes_one_is_not_judged_and_not_built_on(tmp_path):
    run = Run(tmp_path).with_suite()
    agent = f"cat; {writes({'lib.js': FIXED})}; [ $PATCHWARDEN_ATTEMPT = 2 ] || echo >> README.md"
    protect = ("--protect", "README.md", "--protect", "tset")
    done = run.call(agent, *protect)
    assert done.returncode == 1 and "--protect tset matches nothing" in done.stderr
    dropped = run.call(agent, "--resume", "--attempts", 2)
    assert dropped.returncode == 2 and "--protect" in dropped.stderr
    first, second = run.improve(agent, *protect, "--resume", "--attempts", 2, exits=0)["attempts"]
    assert (first["obstacles"][0]["reason_code"], first["verdicts"]) == (
        "protected_path_changed",
        {},
    )
    assert second["started_from"] == 0 and "nothing was judged: README.md" in run.agent_log(2)
