"""Which function and line a token is in, and which files are compared exactly."""

import pytest
from support.comparing import read

from patchwarden.syntax.languages import BY_NAME, language_of
from patchwarden.syntax.reader import Reader

SCOPES = [
    ("c", "static int\nf(a)\nint a;\n{\n here; }", "f"),
    ("c", "#if A\nint f(int a) {\n#else\nint f() {\n#endif\n}\nint g() { here; }", "g"),
    ("c", "int f() { a(\"}\", '}'); /* } */\n here; }", "f"),
    ("c", "struct row rows[] = {\n{here}};", "rows"),
    ("cpp", "namespace n { class A : B { int f() const {\n here; } }; }", "A::f"),
    ("cpp", "Box::Box(int a) : b(a) {\n here; }", "Box::Box"),
    ("cpp", "Box::Box(int a) : b{a} {\n here; }", "Box::Box"),
    ("cpp", "template <class T> auto f(T a) -> int {\n here; }", "f"),
    ("cpp", "template <class T = int> int f(T a) {\n here; }", "f"),
    ("py", "class A:\n  async def f(a):\n    '''\nb\n'''\n# c\n    here\n", "A.f"),
    ("py", "def f():\n  a\nhere\n", None),
    ("js", "class A { f() { `\n\n`; b(() => {\n here }) } }", "A.f"),
    ("js", "const f = async () => {\n here }", "f"),
    ("js", "ip.isLoopback = function () {\n here }", "ip.isLoopback"),
    ("js", "const o = { f: function* () {\n here } }", "f"),
    ("js", "module.exports = function parse() {\n here }", "module.exports"),
    ("ts", "namespace N { export class A { f = <T>(a: T) => {\n here } } }", "N.A.f"),
    ("tsx", "function Page() { return <a>\n{here}</a> }", "Page"),
    ("go", "package a\nfunc (b *B) f() { go func() {\n here() }() }", "B.f"),
    ("rs", "mod m { impl Read for A { fn f() {\n here } } }", "m.A.Read.f"),
    ("java", "class A { class B { B() {\n here(); } } }", "A.B.B"),
    ("sh", "function f {\ncat <<E\n}\nE\n here\n}\n", "f"),
]


@pytest.mark.parametrize(("suffix", "text", "name"), SCOPES)
def test_a_token_is_in_its_scope_and_on_its_line(suffix, text, name):
    (code,) = read(suffix, text)
    at = code.text.index(code.lexicon["here"])
    assert not code.exact
    assert code.name_at(at, at + 1) == name
    assert code.line_of(at) == text.partition("here")[0].count("\n") + 1


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("c", "a; /* never closed"),
        ("py", "a = '''never closed"),
        ("js", "f(;"),
        ("go", "func f( {"),
        ("rs", 'r#"a ' * 20_000),
        ("java", "a<" * 20_000),
        ("sh", "a|" * 20_000),
        ("sh", "cat <<E\nnever closed\n"),
        ("unknown", "a \xe9\r\n"),
    ],
    ids=lambda value: value[:12],
)
def test_text_that_cannot_be_followed_keeps_every_byte(suffix, text):
    (code,) = read(suffix, text)
    assert code.exact
    assert "".join(map(code.lexicon.spell, code.text)) == text


def test_what_was_read_before_changes_no_scope():
    function, used = b"int f() {\n#endif\n}\n", Reader()
    assert used.read(function, BY_NAME["c"]).scopes
    fresh, later = (each.read(b"#if 0\n" + function, BY_NAME["c"]) for each in (Reader(), used))
    assert later.scopes == fresh.scopes


def test_a_file_with_no_suffix_is_known_by_its_first_line():
    assert language_of("run", b"#!/usr/bin/env python3\n") == BY_NAME["python"]
    assert language_of("run", b"#!/bin/bash -e\n") == BY_NAME["shell"]
    assert language_of("run", b"#!/usr/bin/fish\n") == BY_NAME["unknown"]
