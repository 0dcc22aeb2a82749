"""Leftover conflict markers, and Python that no longer compiles."""

import pytest
from support.stories import CODE, FIX, FIXED, GUARD, NEW_TEST, TEST, Story, codes, outcome

MARKERS = "rejected", "conflict_markers"
MERGE = "<<<<<<< HEAD\n=======\n{}>>>>>>> 1a2b3c (Check)\n"
OLD = "def parse(data):\n    size = len(data)\n    return data[:size]\n"
CHECK = "    if size > 64:\n        raise ValueError(size)\n"
NEW = OLD.replace("    return", CHECK + "    return")


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return Story(tmp_path_factory.mktemp("c"))


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    before = {"a.py": OLD, "tests/test_a.py": "def test_a():\n    assert parse('')\n"}
    return Story(tmp_path_factory.mktemp("python"), {"a.py": NEW}, before=before)


@pytest.mark.parametrize(
    "conflict",
    [
        MERGE.format(GUARD),
        MERGE.format(GUARD).replace("\n", "\r\n"),
        f"<<<<<<< ours\n||||||| base\n=======\n{GUARD}>>>>>>> theirs\n",
        f"<<<<<<<<<< ours\n==========\n{GUARD}>>>>>>>>>> theirs\n",
        f"<<<<<<<\n{GUARD}",
        f"||||||| parent of 1a2b3c\n{GUARD}",
        f"=======\n{GUARD}",
        f"{GUARD}>>>>>>> fix\n",
        "/*\n" + MERGE.format("too long\n") + f"*/\n{GUARD}",
    ],
    ids="merge crlf diff3 long opening base divider closing in-comment".split(),
)
def test_conflict_markers_are_refused_by_name(story, conflict):
    verdict = story.judge(FIX | {CODE: FIXED.replace(GUARD, conflict)})
    assert outcome(verdict) == MARKERS
    assert verdict.findings[0].path == CODE and verdict.findings[0].line in (7, 8, 9)


@pytest.mark.parametrize(
    "path", [TEST, "Makefile", "a.go", "a.py", "run.sh", "a.rb", "tests/in.txt", ".github/ci.yml"]
)
def test_markers_are_refused_in_any_file_that_is_not_prose(story, path):
    assert outcome(story.judge(FIX | {path: MERGE.format("a\n")})) == MARKERS


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": MERGE.format("Labels.\n")},
        {CODE: "/*\nLabels\n=======\n>>>>>>>>>>>> see below\n <<<<<<< a\n*/\n" + FIXED},
    ],
    ids=["prose", "underline and banner"],
)
def test_prose_and_ornaments_are_no_conflict(story, files):
    assert story.judge(FIX | files).gate_met


def test_only_markers_beyond_upstreams_and_the_baselines_are_refused(tmp_path):
    sample = "/*\n" + MERGE.format("a\n") + "*/\n"
    drift = {CODE: sample + FIXED.replace(GUARD, "")}
    story = Story(tmp_path, FIX | {TEST: sample + NEW_TEST}, drift=drift)
    faithful = {CODE: sample + FIXED, TEST: NEW_TEST + sample}
    assert story.judge(faithful).gate_met
    assert outcome(story.judge(faithful | {TEST: sample + NEW_TEST + sample})) == MARKERS


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({"a.py": NEW.replace("64:", "64")}, 3),
        ({"a.py": NEW.replace("        raise", "    raise")}, 4),
        ({"a.py": NEW.replace("        raise", "\traise")}, 4),
        ({"a.py": NEW.replace("(size)", "(size")}, 4),
        ({"a.py": NEW.replace("raise ValueError(size)", "continue")}, 4),
        ({"a.py": NEW, "tests/test_a.py": "def test_a():\n    assert parse('')\n  x = 1\n"}, 3),
        ({"a.py": NEW, "tool": "#!/usr/bin/python3\nif a\n"}, 2),
    ],
    ids="colon indentation tab bracket continue test script".split(),
)
def test_python_that_does_not_compile_is_refused_by_name(python, files, line):
    verdict = python.judge(files)
    assert outcome(verdict) == ("rejected", "syntax_error")
    assert (verdict.findings[0].path, verdict.findings[0].line) == ([*files][-1], line)


def test_python_that_compiles_is_not_run_and_gives_no_warning(python, tmp_path, capfd):
    verdict = python.judge({"a.py": NEW + f"open({str(tmp_path / 'ran')!r}, 'w') is 1\n"})
    assert "syntax_error" not in codes(verdict)
    assert not (tmp_path / "ran").exists() and capfd.readouterr().err == ""


@pytest.mark.parametrize("side", ["before", "drift"])
def test_a_file_for_another_python_is_no_syntax_error(tmp_path, side):
    legacy = "print 'a'\n"
    fix = {"a.py": legacy + NEW if side == "before" else NEW}
    before = {"a.py": legacy + OLD if side == "before" else OLD}
    story = Story(tmp_path, fix, before=before, drift={"a.py": legacy + OLD})
    verdict = story.judge({"a.py": legacy + NEW.replace("64", "65")})
    assert outcome(verdict) == ("divergent", "hunk_altered")


def test_source_that_overwhelms_the_compiler_needs_review(python):
    verdict = python.judge({"a.py": NEW + "a = " + "-" * 20_000 + "1\n"})
    assert "syntax_unreadable" in codes(verdict) and not verdict.gate_met
