"""Path classes, moved files, and what is not text: modes, links, submodules and binaries."""

import pytest
from support.stories import (
    CODE,
    FIX,
    FIXED,
    HEADER,
    OLD_TEST,
    VULNERABLE,
    Story,
    executable,
    link,
    outcome,
    submodule,
)

from patchwarden.backport import classify

REVIEW = "plausible_needs_review"
CLASSES = {
    "runtime": "src/attestation.c lib/latest.py contest/a.go src/testament.rs src/docs.c news.c "
    "src/test.c docs/conf.py docker/run.sh lib/self_test.c src/Protest.java readme.js",
    "test": "tests/a.c tests/data/test1 a/b_test.go test_a.py a.test.js a.spec.ts conftest.py "
    "src/test/java/A.java src/ParserTest.java tests/expected.md regress/a.sh",
    "docs": "README README.md ChangeLog NEWS docs/a.rst doc/a.txt man/curl.1",
    "build": "Makefile src/Makefile.am configure.ac CMakeLists.txt docs/CMakeLists.txt setup.py "
    "package.json requirements.txt meson.build",
    "uncertain": "src/rules.xyz data/words.txt config.yaml .gitattributes lib/libz.so.1 "
    "readme.yaml docs/logo.png",
}
BEFORE = {
    "tests/other.c": OLD_TEST,
    "docs/generate": executable("#!/bin/sh\necho manual\n"),
    "vendor/zlib": submodule("1"),
    "current": link("src"),
    "blob.bin": b"\0one",
    "config.yaml": "limits:\n  label: 64\n",
}


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return Story(tmp_path_factory.mktemp("story"), before=BEFORE)


@pytest.mark.parametrize("kind", CLASSES)
def test_a_path_is_classed_on_whole_words(kind):
    paths = CLASSES[kind].split()
    assert {path: classify(path) for path in paths} == dict.fromkeys(paths, kind)


OWN_CHANGES = {
    "new code": {"src/new.c": "int back_door;\n"},
    "empty file": {"src/__init__.py": ""},
    "other function": {CODE: FIXED.replace("margin = 2", "margin = 3")},
    "header": {"src/label.h": HEADER.replace("64", "6400")},
    "deleted header": {"src/label.h": None},
    "renamed header": {"src/label.h": None, "docs/label.md": HEADER},
    "build file": {"Makefile": "all:\n\tcc -DNDEBUG -c src/label.c\n"},
    "Make indentation": {"Makefile": "all:\n cc -c src/label.c\n"},
    "YAML indentation": {"config.yaml": "limits:\nlabel: 64\n"},
    "attributes": {".gitattributes": "*.c -diff\n"},
    "CI": {".github/workflows/ci.yml": "on: push\n"},
    "new test": {"tests/test_new.c": OLD_TEST},
    "other test": {"tests/other.c": OLD_TEST.replace("== 0", "<= 0")},
    "deleted test": {"tests/other.c": None},
    "code among documents": {"docs/conf.py": "import os\n"},
    "script among documents": {"docs/generate": executable("#!/bin/sh\necho other\n")},
    "new script among documents": {"docs/install": "#!/bin/sh\necho other\n"},
    "page with a script": {"docs/index.html": "<script>steal()</script>\n"},
    "mode": {CODE: executable(FIXED)},
    "mode of a document": {"README.md": executable("Labels.\n")},
    "link": {"current": link("/etc")},
    "link as a document": {"docs/guide.md": link("/etc/passwd")},
    "submodule": {"vendor/zlib": submodule("2")},
    "submodule as a document": {"docs/guide": submodule("2")},
    "deleted submodule": {"vendor/zlib": None},
    "binary": {"blob.bin": b"\0two"},
    "binary as a document": {"README.md": b"\x7fELF\0"},
    "Arabic letter mark": {CODE: FIXED + "/* \u061c } */\n"},
    "bidirectional comment": {CODE: FIXED + "/* \u202e } */\n"},
}


@pytest.mark.parametrize("name", OWN_CHANGES)
def test_a_change_of_the_candidates_own_needs_review(story, name):
    assert story.judge(FIX | OWN_CHANGES[name]).status == REVIEW


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": "Labels, now bounded.\n", "docs/security.rst": "Fixed.\n", "NEWS": "Fix.\n"},
        {"src/label.h": "/* Labels. */\n" + HEADER},
        {CODE: FIXED.replace("\n", "\r\n").encode() + b"/* caf\xe9 */\r\n"},
    ],
    ids=["prose", "comment", "Latin-1 and CRLF"],
)
def test_prose_comments_and_layout_are_free_but_not_exact(story, files):
    evidence = story.port(FIX | files).evidence(passed=["test_label"])
    assert story.judge(build_evidence=evidence).status == "equivalent"


@pytest.mark.parametrize(
    ("path", "theirs", "wrong"),
    [
        ("vendor/zlib", submodule("2"), submodule("3")),
        ("current", link("lib"), link("/etc")),
        ("current", link("lib"), "lib"),
        ("blob.bin", b"\0two", b"\0three"),
        ("src/label.h", executable(HEADER), link(HEADER)),
        ("config.yaml", "limits:\n  label: 32\n", "limits:\n  label:  32\n"),
        ("Makefile", "all:\n\tcc -O2 -c src/label.c\n", "all:\n\tcc -O0 -c src/label.c\n"),
        ("docs/generate", executable("#!/bin/sh\necho a\n"), executable("#!/bin/sh\necho b\n")),
        ("blob.bin", None, b"\0"),
    ],
    ids="submodule link type binary mode uncertain build script deletion".split(),
)
def test_what_is_not_runtime_text_must_match_exactly(tmp_path, path, theirs, wrong):
    story = Story(tmp_path, {CODE: FIXED, path: theirs}, before=BEFORE)
    story.port({CODE: FIXED, path: theirs})
    assert story.judge(build_evidence=story.evidence()).status == "verified"
    assert story.judge({CODE: FIXED, path: wrong}).status == REVIEW
    if path != "docs/generate":
        assert story.judge({CODE: FIXED}).status == REVIEW


def test_touching_an_uncertain_file_never_shows_a_fix(tmp_path):
    path, lines = "src/label.xyz", "open\ncopy\nclose\n"
    fix = {path: lines.replace("copy", "check\ncopy")}
    story = Story(tmp_path, fix, before={path: lines})
    assert story.judge(fix).status == "equivalent"
    for text in (lines, lines + "# fixed\n", lines.replace("copy", "copy\ncheck")):
        assert story.judge({path: text}).status == REVIEW


@pytest.mark.parametrize("content", [None, link("other.c"), FIXED + "\0"], ids=repr)
def test_the_fixed_file_cannot_be_swapped_for_something_unreadable(story, content):
    assert not story.judge(FIX | {CODE: content, "README.md": FIXED}).status.accepted


def test_a_moved_file_is_found_by_its_content(tmp_path):
    drift = {CODE: None, "lib/tag.c": VULNERABLE, "Makefile": "all: lib/tag.o\n"}
    story = Story(tmp_path, drift=drift, apart=True)
    verdict = story.judge(FIX | {CODE: None, "lib/tag.c": FIXED})
    assert (verdict.status, verdict.path_map) == ("equivalent", {CODE: "lib/tag.c"})
    assert story.judge(FIX | {CODE: None, "lib/tag.c": FIXED.replace(">=", ">")}).exit_code == 1
    assert outcome(story.judge(FIX)) == ("rejected", "runtime_change_missing")


@pytest.mark.parametrize(
    "copies", [("lib/a.c", "lib/b.c"), ("tests/label.c",), ("docs/label.md",)], ids=repr
)
def test_two_fitting_files_or_one_of_another_class_map_nothing(tmp_path, copies):
    story = Story(tmp_path, {CODE: FIXED}, drift={CODE: None} | dict.fromkeys(copies, VULNERABLE))
    verdict = story.judge({copies[0]: FIXED})
    assert not verdict.path_map and not verdict.status.accepted


def test_a_fixed_copy_beside_the_vulnerable_file_fixes_nothing(story):
    assert story.judge(FIX | {CODE: VULNERABLE, "lib/label.c": FIXED}).status == "rejected"


def test_a_file_that_upstream_deletes_or_renames_must_go(tmp_path):
    fix = {CODE: None, "src/tag.c": FIXED}
    story = Story(tmp_path, fix)
    assert story.judge(fix).status == "equivalent"
    for files in ({"src/tag.c": FIXED}, {CODE: None}, fix | {"src/tag.c": VULNERABLE}):
        assert not story.judge(files).status.accepted
