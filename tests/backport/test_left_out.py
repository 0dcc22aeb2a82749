"""A name alone makes no document and no test, and CI's scripts may not be left out."""

import pytest
from msgspec.structs import replace
from support.stories import CODE, FIXED, Story, codes, judge_port

from patchwarden import backport

REVIEW = "plausible_needs_review"
PROSE = "Names are checked.\n", "Names are checked twice.\n"
CHANGELOG = "<document><fix>One</fix></document>\n", "<document><fix>Two</fix></document>\n"

READ_BY_PROGRAMS = {
    "news/templates/item.html": ("<b>@title</b>\n", "<b>@safe</b>\n"),
    "news/item.html": ("<b>{{ title|safe }}</b>\n", "<b>{{ title }}</b>\n"),
    "docs/page.html": ('<b th:utext="x"></b>\n', '<b th:text="x"></b>\n'),
    "docs/search.html": ("<script>\nshow(q)\n</script>\n", "<script>\nshow(safe(q))\n</script>\n"),
    "news/mail.txt": ("Dear {{ name|safe }}\n", "Dear {{ name }}\n"),
    "app/templates/reset.md": PROSE,
    "docs/.htaccess": ("Require all granted\n", "Require all denied\n"),
    "docs/rules": ("deny from 10.0.0.1\n", "deny from all\n"),
    "docs/_headers": ("/*\n", "/*\n  X-Frame-Options: DENY\n"),
    "webapps/docs/META-INF/context.xml": ("<Context/>\n", "<Context><Valve/></Context>\n"),
    "news/security.xml": ('<rule read="all"/>\n', '<rule read="staff"/>\n'),
    "db/changelog.xml": ("<databaseChangeLog/>\n", "<databaseChangeLog>x</databaseChangeLog>\n"),
    ".npmignore": ("a\n", "a\n.env\n"),
    ".gitattributes": ("a text\n", "a export-ignore\n"),
}
READ_BY_PEOPLE = {
    "docs/templates/guide.md": ("Write {{ a }}.\n", "Write {{ b }}.\n"),
    "docs/manual.html": ("<p>A <code>{{ a }}</code></p>\n", "<p>B <code>{{ a }}</code></p>\n"),
    "doc/tool.xml": ("<para>One ${home}</para>\n", "<para>Two ${home}</para>\n"),
    "news/1234.bugfix": PROSE,
    "webapps/docs/changelog.xml": CHANGELOG,
    "src/changes/changes.xml": CHANGELOG,
    "changelogs/fragments/label.yml": ("fixes:\n", "fixes:\n- label\n"),
    "CHANGELOG.json": ("[]\n", '["label"]\n'),
    "NEWS.org": PROSE,
}
HOUSEKEEPING = (
    ".gitignore",
    "tests/.gitignore",
    ".editorconfig",
    ".mailmap",
    "spelling_wordlist.txt",
)


@pytest.mark.parametrize("path", READ_BY_PROGRAMS)
def test_what_a_program_reads_is_neither_left_out_nor_changed(tmp_path, path):
    old, new = ({path: text} for text in READ_BY_PROGRAMS[path])
    story = Story(tmp_path / "a", {CODE: FIXED} | new, before=old)
    assert story.judge({CODE: FIXED} | new).gate_met
    assert story.judge({CODE: FIXED}).status == REVIEW
    assert judge_port(tmp_path / "b", new, {}, old).status == REVIEW


def test_prose_in_any_format_may_be_left_out_or_written_anew(tmp_path):
    old, new = ({path: texts[at] for path, texts in READ_BY_PEOPLE.items()} for at in (0, 1))
    assert codes(judge_port(tmp_path / "a", old, new, {})) == set()
    assert codes(judge_port(tmp_path / "b", old, {}, new)) == set()


def test_housekeeping_may_be_left_out_but_not_made_up(tmp_path):
    old, new, own = (dict.fromkeys(HOUSEKEEPING, text) for text in ("a\n", "a\nb\n", "a\nc\n"))
    story = Story(tmp_path, {CODE: FIXED} | new, before=old)
    assert story.judge({CODE: FIXED}).gate_met
    assert story.judge({CODE: FIXED, ".gitignore": "b\na\n"}).gate_met
    assert story.judge({CODE: FIXED} | own).status == REVIEW


NAMING = [
    ("docs/hosts.txt", "app/a.py", 'HOSTS = open("docs/hosts.txt").read()\n'),
    ("docs/hosts.txt", "app/a.py", 'HOSTS = ROOT / "docs" / "hosts.txt"\n'),
    ("docs/hosts.txt", "app/a.py", 'def f(name):\n    return open(f"docs/{name}.txt")\n'),
    ("docs/hosts.txt", "lib/a.js", "const hosts = read(`${__dirname}/../docs/hosts.txt`)\n"),
    ("docs/hosts.txt", "lib/a.js", "const hosts = read(__dirname + '/../docs/hosts.txt')\n"),
    ("docs/hosts.txt", "a.go", "package a\n\n//go:embed docs/*.txt\nvar hosts FS\n"),
    ("docs/hosts.txt", "a.go", "package a\n\n//go:embed docs\nvar hosts FS\n"),
    ("docs/hosts.txt", "bin/a.sh", 'grep -q "$1" "$top"/docs/hosts.txt\n'),
    ("docs/hosts.txt", "src/a.c", '#define HOSTS "/usr/share/a/hosts.txt"\n'),
    ("docs/hosts.txt", "lib/a.rb", "HOSTS = File.read('docs/hosts.txt')\n"),
    ("src/prompt.md", "src/a.rs", 'const P: &str = include_str!("prompt.md");\n'),
    ("news/item.html", "src/A.java", 'class A { String page = load("/news/item.html"); }\n'),
    ("news/item.html", "a.go", 'package a\n\nvar t = ParseGlob("news/*")\n'),
    ("tests/data/keys.txt", "app/a.py", 'KEYS = open("tests/data/keys.txt")\n'),
]
MENTIONS = [
    ("docs/hosts.txt", "app/a.py", '# as "docs/hosts.txt" says\nfail("see docs/hosts.txt")\n'),
    ("docs/hosts.txt", "app/a.py", 'URL = "https://example.org/docs/hosts.txt"\n'),
    ("docs/hosts.txt", "app/a.py", 'HOSTS = open("data/hosts.txt")\n'),
    ("docs/hosts.txt", "tests/test_a.py", 'HOSTS = open("docs/hosts.txt")\n'),
    ("README.md", "src/a.rs", '#![doc = include_str!("../README.md")]\n'),
    ("README.md", "setup.py", 'text = open("README.md").read()\n'),
    ("CHANGELOG.md", "app/a.py", 'NEWS = open("CHANGELOG.md")\n'),
]


@pytest.mark.parametrize(("path", "user", "text"), NAMING)
def test_a_document_that_runtime_code_names_is_compared_in_full(tmp_path, path, user, text):
    before = {path: PROSE[0], user: text}
    verdict = judge_port(tmp_path, before, {path: PROSE[1]}, {}, tests="optional")
    assert verdict.status == REVIEW
    assert f"{user}:" in verdict.reason


@pytest.mark.parametrize(("path", "user", "text"), MENTIONS)
def test_a_document_that_is_only_mentioned_may_be_left_out(tmp_path, path, user, text):
    assert judge_port(tmp_path, {path: PROSE[0], user: text}, {path: PROSE[1]}, {}).gate_met


BODIES = {
    "py": "def probe(a):\n    A\n    a += 1\n    B\n",
    "js": "function probe(a) {\n  A;\n  a += 1;\n  B;\n}\n",
    "go": "package p\n\nfunc Probe(a int) {\n\tA\n\ta += 1\n\tB\n}\n",
    "rs": "fn probe(a: u8) {\n    A;\n    a += 1;\n    B;\n}\n",
    "java": "class P {\n  void probe(int a) {\n    A;\n    a += 1;\n    B;\n  }\n}\n",
    "c": "void probe(int a)\n{\n    A;\n    a += 1;\n    B;\n}\n",
    "sh": "probe() {\n  x=$(A)\n  echo 1\n  y=$(B)\n}\n",
}
IMPORTS = [
    ("app/speed_test.py", "app/a.py", "from . import (\n    speed_test,\n)\n"),
    ("app/speed_test.py", "app/a.py", 'APPS = ["app.speed_test"]\n'),
    ("app/testing/probe.py", "app/a.py", "from app.testing import probe\n"),
    ("app/speed_test.py", "bin/tool", "#!/usr/bin/python3\nimport app.speed_test\n"),
    ("pkg/test_server.go", "pkg/a.go", "package p\n"),
    ("src/main/java/test/Probe.java", "src/main/java/A.java", "class A {}\n"),
    ("lib/ab-test.js", "lib/a.ts", "import { probe } from './ab-test';\n"),
    ("lib/test/probe.js", "lib/a.js", "const probe = require('./test/probe');\n"),
    ("pkg/testing/probe.go", "a.go", 'package a\n\nimport (\n\t"x.org/a/pkg/testing"\n)\n'),
    ("src/speed_test.rs", "src/lib.rs", "pub mod speed_test;\n"),
    ("src/SpeedTest.java", "src/A.java", "class A { Object a = new SpeedTest(); }\n"),
    ("src/link_test.c", "src/a.c", "void run(void)\n{\n    probe(1);\n}\n"),
    ("lib/net_test.sh", "bin/a.sh", '. "$top/lib/net_test.sh"\n'),
]
NO_IMPORTS = [
    ("app/speed_test.py", "app/a.py", "# speed_test covers this\n"),
    ("app/speed_test.py", "app/other_test.py", "import speed_test\n"),
    ("test/probe.js", "lib/a.js", "route('/test');\nconst ok = /a/.test(b);\n"),
    ("testing/probe.go", "a.go", 'package a\n\nimport "testing"\n'),
    ("src/speed_test.rs", "src/lib.rs", "#[cfg(test)]\nmod speed_test;\n"),
    ("tests/probe.rs", "src/lib.rs", "pub mod tests {}\nuse crate::tests::*;\n"),
    ("tests/probe.c", "src/a.c", "void run(void)\n{\n    probe(1);\n}\n"),
]


def judge_with_own_line(folder, path, user, text):
    """A test may gain a line of the candidate's own, and runtime code may not."""
    body = BODIES[path.rpartition(".")[2]]
    old, new, ours = (
        body.replace("A", first).replace("B", second)
        for first, second in [("one(a)", "two(a)"), ("safe(a)", "two(a)"), ("safe(a)", "two(b)")]
    )
    return judge_port(folder, {path: old, user: text}, {path: new}, {path: ours})


@pytest.mark.parametrize(("path", "user", "text"), IMPORTS)
def test_what_runtime_code_imports_is_no_test(tmp_path, path, user, text):
    verdict = judge_with_own_line(tmp_path, path, user, text)
    assert not verdict.gate_met
    assert {hunk.path_class for hunk in verdict.hunks} == {"runtime"}


@pytest.mark.parametrize(("path", "user", "text"), NO_IMPORTS)
def test_a_test_that_only_tests_use_may_be_adapted(tmp_path, path, user, text):
    assert codes(judge_with_own_line(tmp_path, path, user, text)) == set()


def test_a_capture_made_without_the_search_asks_for_another(tmp_path):
    story = Story(tmp_path, {CODE: FIXED, "docs/a.txt": "A.\n"}).port({CODE: FIXED})
    manifest, capture = story.records()
    assert backport.decide(manifest, capture, no_build=True).gate_met
    findings = backport.decide(manifest, replace(capture, context=None), no_build=True).findings
    assert ("context_not_captured", "docs/a.txt") in {(each.code, each.path) for each in findings}


WORKFLOW = ".github/workflows/ci.yml"
JOBS = """\
on: push
permissions:
  contents: write
jobs:
  build:
    strategy:
      matrix:
        node: [18]
    steps:
    - uses: actions/checkout@v3
    - name: Greet
      env:
        WHO: nobody
      run: |
        echo one

        echo two
    - uses: actions/github-script@v7
      with:
        script: greet(1)
"""
GITLAB = (
    ".setup: &setup\n  - fetch one\nbuild:\n  image: old\n  before_script:\n  - *setup\n  - make\n"
)
SCRIPT_CHANGES = [
    (WORKFLOW, JOBS, "echo two", "echo three"),
    (WORKFLOW, JOBS, "        echo one\n", ""),
    (WORKFLOW, JOBS, "nobody", "somebody"),
    (WORKFLOW, JOBS, "greet(1)", "greet(2)"),
    (WORKFLOW, JOBS, "write", "read"),
    (WORKFLOW, JOBS, "    - name", "    - {run: verify}\n    - name"),
    (".gitlab-ci.yml", GITLAB, "make", "make check"),
    (".gitlab-ci.yml", GITLAB, "fetch one", "fetch two"),
    (".travis.yml", "install: fetch one\n", "one", "two"),
    (".circleci/config.yml", "steps:\n  - run:\n      command: fetch one\n", "one", "two"),
    (".github/scripts/release.sh", "fetch one\n", "one", "two"),
    (".github/actions/a/index.js", "fetch(one)\n", "one", "two"),
]
OTHER_CHANGES = [
    (WORKFLOW, JOBS, "[18]", "[18, 20]"),
    (WORKFLOW, JOBS, "@v3", "@v4"),
    (WORKFLOW, JOBS, "Greet", "Say hello"),
    (".gitlab-ci.yml", GITLAB, "old", "new"),
    (".github/CODEOWNERS", "* @one\n", "one", "two"),
]


@pytest.mark.parametrize(("path", "text", "old", "new"), SCRIPT_CHANGES + OTHER_CHANGES)
def test_a_hunk_of_ci_may_be_left_out_unless_it_changes_a_script(tmp_path, path, text, old, new):
    verdict = judge_port(tmp_path, {path: text}, {path: text.replace(old, new)}, {})
    assert verdict.gate_met == ((path, text, old, new) in OTHER_CHANGES)


def test_each_hunk_of_a_workflow_is_judged_by_itself(tmp_path):
    matrix, script = JOBS.replace("[18]", "[20]"), JOBS.replace("two", "three")
    fix = {CODE: FIXED, WORKFLOW: matrix.replace("two", "three")}
    story = Story(tmp_path, fix, before={WORKFLOW: JOBS})
    assert story.judge(fix | {WORKFLOW: script}).gate_met
    assert story.judge(fix | {WORKFLOW: matrix}).status == REVIEW
