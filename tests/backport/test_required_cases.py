"""A required test ran only if the cases that the fix adds passed by name."""

import pytest
from support.stories import CODE, FIXED, Story

from patchwarden.backport.rules.required_tests import Outcome, required_test
from patchwarden.build_evidence import TestResults
from patchwarden.syntax.reader import Reader

# The path, the file with @ where the fix adds, what it adds, and the old and new case as reported.
FILES = {
    "pytest": (
        "tests/test_files.py",
        "def test_plain():\n    assert 1\n@",
        "@pytest.fixture\ndef test_data():\n    pass\n# def test_off():\nS = 'def test_no():'\n"
        "async def test_parent(a):\n    def test_inner():\n        pass\n",
        "tests.test_files.test_plain",
        "tests.test_files.test_parent[../x]",
    ),
    "a name in two classes": (
        "tests/test_files.py",
        "class TestA:\n    def test_it(self):\n        pass\n@",
        "class TestB:\n    def test_it(self):\n        pass\n",
        "tests/test_files.py::TestA::test_it",
        "tests/test_files.py::TestB::test_it",
    ),
    "go": (
        "files/files_test.go",
        "package files\nfunc TestParent2(t *testing.T) {}\n@",
        "func TestParent(t *testing.T) {}\nfunc TestMain(m *testing.M) {}\n",
        "example.org/m/files.TestParent2",
        "example.org/m/files.TestParent",
    ),
    "go subtest": (
        "files_test.go",
        "package files\nfunc TestAll(t *testing.T) {\n@}\n",
        't.Run("parent folder", func(t *testing.T) {})\n',
        "example.org/m.TestAll",
        "example.org/m.TestAll/parent_folder",
    ),
    "go table": (
        "files_test.go",
        'package files\nvar cases = []c{\n{name: "plain name", n: 1},\n@}\n',
        '{name: "parent folder", n: 2},\n',
        "example.org/m.TestAll/plain_name",
        "example.org/m.TestAll/parent_folder",
    ),
    "rust": (
        "tests/files.rs",
        "#[test]\nfn plain() {}\n@",
        "#[tokio::test]\n#[should_panic]\nasync fn parent() {}\nfn helper() {}\n",
        "tests/files.rs::plain",
        "tests/files.rs::parent",
    ),
    "java": (
        "src/test/java/FilesTest.java",
        "class FilesTest {\n@}\n",
        "@ParameterizedTest @ValueSource(ints = {1, 2}) void parent(int n) {}\nvoid helper() {}\n",
        "org.x.FilesTest.plain",
        "org.x.FilesTest.parent(int)[1]",
    ),
    "javascript": (
        "test/files.test.js",
        "describe('files', () => {\nit('never rejects ..', () => {});\n@});\n",
        "it('rejects ..', () => { /a/.test('b'); });\n",
        "files never rejects ..",
        "files rejects ..",
    ),
    "typescript": (
        "test/files.spec.ts",
        "test('plain', () => {});\n@",
        "test.each([[1], [2]])('can\\'t climb %i folders (é)', (n: number) => {});\n",
        "test/files.spec.ts.plain",
        "test/files.spec.ts.can't climb 1 folders (é)",
    ),
    "googletest": (
        "tests/files_test.cc",
        "TEST(Plain, Works) {}\n@",
        "TEST_F(Parent, Works) {}\n",
        "tests/files_test.cc::Plain.Works",
        "tests/files_test.cc::Parent.Works",
    ),
    "glib": (
        "tests/files.c",
        'int main(void) {\ng_test_add_func("/files/plain", a);\n@}\n',
        'g_test_add_func("/files/parent", b);\n',
        "files /files/plain",
        "files /files/parent",
    ),
    "c functions": (
        "tests/files.c",
        "static void test_plain(void) {}\n@",
        "static void test_parent(void) {}\n",
        "files: test_plain",
        "files: test_parent",
    ),
    "c descriptions": (
        "tests/files.c",
        'int main(void) {\nexpect(locate("a"), "finds a file");\n@}\n',
        'expect(!locate("../x"), "refuses a parent");\n',
        "files: finds a file",
        "files: refuses a parent",
    ),
    "shell": (
        "tests/files.sh",
        'echo "starting now"\nrun a && echo "ok 1 - plain name"\n@',
        'echo "one more"\nrun b && echo "ok 2 - parent folder"\n',
        "files.sh - plain name",
        "files.sh - parent folder",
    ),
    "perl": (
        "t/files.t",
        "ok(locate('abc'), 'finds a file');\n@",
        "ok(!locate('../x'), 'refuses a parent');\n",
        "t/files.t > finds a file",
        "t/files.t > refuses a parent",
    ),
    "ruby": (
        "test/spec_files.rb",
        "describe Files do\n@end\n",
        '  it "refuses a parent" do\n  end\n',
        "test/spec_files.rb::Files.test_0001_finds",
        "test/spec_files.rb::Files.test_0002_refuses a parent",
    ),
    "php": (
        "tests/FilesTest.php",
        "<?php\nclass FilesTest {\n@}\n",
        "    public function testParent() {}\n",
        "FilesTest.testPlain",
        "FilesTest.testParent with data set #0",
    ),
}


def outcome(kind, ours=None, **results):
    path, text, added, *_ = FILES[kind]
    texts = [text.replace("@", each).encode() for each in ("", added, "", ours or added)]
    return Outcome(required_test(Reader(), path, texts), TestResults(**results))


@pytest.mark.parametrize("kind", FILES)
def test_only_a_pass_of_the_added_case_counts(kind):
    path, *_, old, new = FILES[kind]
    assert outcome(kind, passed=(old, new)).ran
    assert not outcome(kind, passed=(old, path)).ran
    assert not outcome(kind, passed=(old, path), skipped=(new,)).ran
    assert outcome(kind, passed=(old,), failed=(new, "network")).failures == [new]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("pytest", "tests.test_other.test_parent"),
        ("pytest", "tests/other.py::test_parent"),
        ("pytest", "tests/test_parent.py::test_a"),
        ("pytest", "tests.test_files.test_parent_too"),
        ("pytest", "tests.test_files.test_plain[test_parent]"),
        ("go", "example.org/m/other.TestParent"),
        ("rust", "m::tests::parent"),
        ("rust", "tests/other.rs::parent"),
        ("java", "org.x.OtherTest.parent"),
        ("javascript", "files > rejects .. twice"),
        ("googletest", "Other.Works"),
    ],
)
def test_a_namesake_does_not_count(kind, name):
    assert not outcome(kind, passed=(name,)).ran


def test_one_skipped_parameter_spoils_the_case():
    assert not outcome("pytest", passed=("test_parent[a]",), skipped=("test_parent[b]",)).ran


def test_an_old_case_of_the_same_file_may_be_skipped_or_go_on_failing():
    for kind in ("pytest", "go", "rust", "javascript", "typescript", "googletest"):
        path, *_, old, new = FILES[kind]
        assert outcome(kind, passed=(new,), skipped=(old,)).ran, kind
        assert outcome(kind, passed=(new,), failed=(old, path)).failures == [path], kind


def test_a_title_that_is_all_placeholder_names_no_case():
    test = required_test(Reader(), "a.test.js", [b"", b"it(`${name}`, f);"] * 2)
    assert not Outcome(test, TestResults(passed=("anything",))).ran


def test_a_renamed_case_goes_by_its_new_name():
    ours = "def test_dots():\n    pass\n"
    assert outcome("pytest", ours, passed=("test_dots",)).ran
    assert not outcome("pytest", ours, passed=("test_parent", "test_files")).ran
    assert outcome("pytest", ours, failed=("test_dots",)).failures
    assert not outcome("pytest", "x = 1\n", passed=("test_parent", "test_files")).ran


def test_a_harness_that_reports_whole_programs_goes_by_the_whole_stem():
    for kind in ("c functions", "c descriptions"):
        assert outcome(kind, passed=("pkg.files",)).ran
        assert not outcome(kind, passed=("files_old", "profiles", "files-2")).ran


def test_a_case_that_the_fix_only_changes_serves_and_is_never_excused():
    texts = [b"package a\nfunc TestA(t *testing.T) { f(%d) }\n" % n for n in (1, 2)]
    test = required_test(Reader(), "a_test.go", texts * 2)
    assert Outcome(test, TestResults(passed=("m.TestA",))).ran
    assert Outcome(test, TestResults(failed=("m.TestA",))).failures


def test_the_verdict_follows(tmp_path):
    path, text, added, old, new = FILES["pytest"]
    fix = {CODE: FIXED, path: text.replace("@", added)}
    story = Story(tmp_path, fix, before={path: text.replace("@", "")}).port(fix)

    def judged(**tests):
        return story.judge(build_evidence=story.evidence(**tests))

    assert judged(passed=[old, new]).status == "verified"
    yesterday = judged(passed=[old])
    assert (yesterday.reason_code, "test_parent" in yesterday.reason) == ("tests_not_run", True)
    for name in (new, "parent", "refuses the parent folder"):
        excused = judged(passed=[old], failed=[name], failed_on_baseline=[name])
        assert (excused.status, excused.build_status) == ("not_evaluated", "failed")
