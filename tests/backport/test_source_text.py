"""Comments that tools read, spacing that macros quote, and encodings that compilers refuse."""

import pytest
from support.comparing import ACCEPTED, DIVERGENT, verdict
from support.stories import codes, judge_port

BOM = b"\xef\xbb\xbf"
GO_FIELD = "package a\n\ntype A struct {\n\t%s\n\tSize int\n}\n"
READ = [
    ("a.go", GO_FIELD % "// +kubebuilder:validation:Maximum=N"),
    ("a.go", GO_FIELD % "//+k8s:maxLength=N"),
    ("a.go", GO_FIELD % "//easyjson:limit N"),
    ("a.rs", "#[derive(Debug, Display)]\nenum E {\n    /// at most N\n    Long,\n}\n"),
    ("a.rs", "/// at most N\n#[derive(clap::Parser)]\nstruct A;\n"),
    ("a.rs", '#[cfg_attr(feature = "a", derive(Display))]\n/** at most N */\nstruct A;\n'),
    ("a.rs", "errors! {\n    /// at most N\n    Long,\n}\n"),
    ("a.rs", "/// at most N\n#[pyfunction]\nfn a() {}\n"),
    ("a.js", "import(/* webpackInclude: /N/ */ name);\n"),
    ("a.ts", "interface A {\n  /** @maxLength N */\n  name: string;\n}\n"),
    ("A.java", "class A {\n  //#if N\n  int a;\n  //#endif\n}\n"),
    ("a.sh", "#!/bin/sh\n#SBATCH --mem=N\nrun\n"),
    ("a.py", "import a\n\n# cython: boundscheck=N\nb = 1\n"),
    ("a.py", '# /// script\n# dependencies = [\n#   "a>=N",\n# ]\n# ///\nimport a\n'),
    ("a.c", "/*[clinic input]\na.f\n    size: int = N\n[clinic start generated code]*/\nint a;\n"),
]
IDLE = [
    ("a.go", GO_FIELD % "// Size is at most N, +1 for the end."),
    ("a.go", GO_FIELD % "//nolint:N"),
    ("a.rs", "#[derive(Debug, Clone)]\nenum E {\n    /// at most N\n    Long,\n}\n"),
    ("a.rs", "#[derive(Display)]\nenum E {\n    // at most N\n    Long,\n}\n"),
    ("a.rs", "#[derive(Display)]\nstruct A;\n\n/// at most N\n#[inline]\nfn a() {}\n"),
    ("a.rs", "/// at most N\nmacro_rules! a {\n    () => {};\n}\n"),
    ("a.ts", "/** @param a at most N */\nfunction f(a: string) {}\n"),
    ("a.py", "import a\n\n\nb = 1  # noqa: N\n"),
    ("a.c", "/* at most N */\nint a;\n"),
]


@pytest.mark.parametrize(("path", "text"), READ + IDLE)
def test_a_comment_counts_if_a_tool_reads_it(tmp_path, path, text):
    old, new = ({path: text.replace("N", number)} for number in ("99", "10"))
    is_idle = (path, text) in IDLE
    assert judge_port(tmp_path / "out", old, new, {}).gate_met == is_idle
    assert judge_port(tmp_path / "own", old, {}, new).gate_met == is_idle


C_BODY = "int f(void)\n{\n    one();\n%s    return 0;\n}\n"
RUST_BODY = "fn f() {\n    one();\n%s    two();\n}\n"
QUOTES = "#define IS(x) is(#x)\n"
RULES = "macro_rules! is {\n    ($($t:tt)*) => { check(stringify!($($t)*)) };\n}\n"
QUOTED = [
    ("a.c", QUOTES, {}, "IS(a/b)", "IS(a / b)"),
    ("a.c", QUOTES, {}, "IS(a/b)", "IS(a/\n        b)"),
    ("a.c", QUOTES, {}, "IS(a + b)", "IS(a+b)"),
    ("a.c", QUOTES, {}, "IS(a/b)", "IS(a/* or *//b)"),
    ("a.cpp", "", {"include/is.h": QUOTES}, "IS(a/b)", "IS(a / b)"),
    (
        "a.c",
        "#define ANY(n, x) \\\n    (n && IS(x))\n",
        {"is.h": QUOTES},
        "ANY(1, a-b)",
        "ANY(1, a - b)",
    ),
    ("a.c", "#define ALL(...) is(#__VA_ARGS__)\n", {}, "ALL(a,b)", "ALL(a, b)"),
    ("a.rs", "", {}, "is(stringify!(a/b))", "is(stringify!(a / b))"),
    ("a.rs", "", {"macros.rs": RULES}, "is!(a/b)", "is!(a / b)"),
]
NOT_QUOTED = [
    ("a.c", QUOTES, {}, "IS(a/b)", "IS ( a/b )"),
    ("a.c", QUOTES, {}, "IS(a / b)", "IS(a  /\n        b)"),
    ("a.c", "#define AT(n, x) is(n, #x)\n", {}, "AT(a+1,b/c)", "AT(a + 1, b/c)"),
    ("a.c", "", {"is.h": "#define MIN(a, b) min_##a(b)\n"}, "MIN(a+1, b)", "MIN(a + 1, b)"),
    ("a.rs", "", {}, "assert!(a<b)", "assert!(a < b)"),
]


@pytest.mark.parametrize("case", QUOTED + NOT_QUOTED, ids=lambda case: case[-1])
def test_spacing_counts_where_a_macro_turns_it_into_text(tmp_path, case):
    path, head, others, *calls = case
    body = head + (RUST_BODY if path == "a.rs" else C_BODY)
    theirs, ours = ({path: body % f"    {call};\n"} for call in calls)
    found = codes(judge_port(tmp_path, {path: body % ""} | others, theirs, ours))
    assert found == ({"spacing_is_text"} if case in QUOTED else set())


@pytest.mark.parametrize("use", ["IS(%s)", "IS(TYPE)"])
def test_old_spacing_that_is_text_may_be_neither_changed_nor_left_unfixed(tmp_path, use):
    text = QUOTES + "#define TYPE %s\n" + C_BODY % f"    {use};\n"
    old, new = ({"a.c": text.replace("%s", each)} for each in ("a / b", "a/b"))
    assert codes(judge_port(tmp_path / "out", old, new, {})) == {"spacing_is_text"}
    assert codes(judge_port(tmp_path / "own", old, {}, new)) == {"spacing_is_text"}


def crlf(data):
    return data.replace(b"\n", b"\r\n")


def marked(data):
    return BOM + data


def latin_1(data):
    return data + (b"# caf\xe9\n" if b"import" in data else b"// caf\xe9\n")


SOURCES = {
    "bin/tool": b"#!/usr/bin/env python3\nimport a\nb = 1\n",
    "bin/tool.js": b"#!/usr/bin/env node\nlet b = 1;\n",
    "a.py": b"import a\nb = 1\n",
    "a.js": b"let b = 1;\n",
    "A.java": b"class A {\n  int b() {\n    return 1;\n  }\n}\n",
    "a.go": b"package a\n\nvar b = 1\n",
    "a.rs": b"#![no_std]\nconst B: u8 = 1;\n",
    "a.c": b"int b = 1;\n",
}
BREAKS = {
    crlf: {"bin/tool", "bin/tool.js"},
    marked: {"bin/tool", "bin/tool.js", "A.java"},
    latin_1: {"bin/tool", "a.py", "A.java", "a.go", "a.rs"},
}


@pytest.mark.parametrize("saved", BREAKS)
def test_a_way_of_saving_counts_only_where_it_breaks_the_file(tmp_path, saved):
    fix = {path: data.replace(b"1", b"2") for path, data in SOURCES.items()}
    ours = {path: saved(data) for path, data in fix.items()}
    findings = judge_port(tmp_path / "new", SOURCES, fix, ours).findings
    assert {each.path for each in findings if not each.status.accepted} == BREAKS[saved]
    drift = {path: saved(data) for path, data in SOURCES.items()}
    assert codes(judge_port(tmp_path / "old", SOURCES, fix, ours, drift=drift)) == set()


def test_a_first_line_that_upstream_mends_must_be_mended(tmp_path):
    whole = {"bin/tool": SOURCES["bin/tool"]}
    broken = {"bin/tool": crlf(SOURCES["bin/tool"])}
    assert codes(judge_port(tmp_path, broken, whole, {})) == {"encoding_breaks_file"}


def test_digraphs_are_the_tokens_that_they_stand_for():
    old, guard = C_BODY % "", "    if (a[0]) { return 1; }\n"
    new = C_BODY % guard
    assert verdict("c", old, new, old, C_BODY % "    if (a<:0:>) <% return 1; %>\n") == ACCEPTED
    assert verdict("c", old, new, old, C_BODY % f"%:if 0\n{guard}%:endif\n") == DIVERGENT
    assert verdict("c", old, new, f"%:if 0\n{old}%:endif\n", f"%:if 0\n{new}%:endif\n") != ACCEPTED
    theirs, ours = (C_BODY % f"    list<{space}::Name> a;\n" for space in ("", " "))
    assert verdict("cpp", old, theirs, old, ours) == ACCEPTED
