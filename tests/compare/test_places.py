"""Backports of one hunk, honest and altered.

A story is one text in which `«versions:text»` is only in the versions named: upstream's parent
and fixed file, and our baseline and candidate.
"""

import re

import pytest
from support.comparing import ACCEPTED, DIVERGENT, REVIEW, verdict

REFUSED = (DIVERGENT, REVIEW)
CHECK = "if (n > max) return -1;"
COPY = "memcpy(dst, src, n);"


def told(suffix, story):
    def version(letter):
        return re.sub("«(\\w+):([^»]*)»", lambda part: part[2] * (letter in part[1]), story)

    return verdict(suffix, *map(version, "pfbc"))


def c(body):
    return "c", f"int f(int n, int max) {{\n{body}\n}}\n"


def go(body):
    return "go", f"package a\nfunc f(n int) string {{\n{body}\n}}\n"


def py(body):
    return "py", "def f(n):\n" + body + "\n"


def cases(first, ours):
    """Upstream's case 1 ends with `first`; only we have case 9, which ends with `ours`."""
    return c(
        f"switch (n) {{ case 1: a(n); set(«pf:mode»«bc:kind», n); {first} break;"
        f" «bc:case 9: y(n);» {ours} «bc:break;» case 2: b(n); break; }}"
    )


def moved(statement, neighbour="open(path, max);", also=""):
    """Upstream has moved the end of `run` into `login`, and reworded what came before."""
    return "c", (
        f"«pf:int login(S *s) {{ trace(s); note(1);»«bc:int run(S *s) {{ start(s); wait(2);»"
        f" {statement} «pf:open(path, max);»«bc:{neighbour}» «pf:return 0;»«bc:stop(s); z();» }}"
        f" «pf:int run(S *s) {{ start(s); wait(2); login(s); stop(s); z(); }}» int g() {{ {also} }}"
    )


def inlined(start):
    """We have upstream's `name` inline in `parse`; the candidate changes `banner`."""
    return "c", (
        "«pf:int name(S *s) { a(s); copy(dst, src, len»«f: - 1»«pf:); end(s); }»"
        " int parse(S *s) { «pf:name(s);»«bc:a(s); copy(s->name, p, n);» }"
        f" «bc:int banner(B *b) {{ {start} copy(dst, src, len»«c: - 1»«bc:); end(s); }}»"
    )


KEYS = "allow(s->methods & KEYS«fc: && s->key»);"
HONEST = {
    "first in a function whose header differs": (
        "js",
        "function f(a, b = «pf:null»«bc:{}») {\n«fc:check(a)\n»start(a)\n}\n",
    ),
    "before a function whose header differs": (
        "php",
        "<?php\nstart();\n«fc:forbid();\n»function f($a)«pf:: bool» { return go($a); }\n",
    ),
    "last in a function whose last block differs": c(
        "a(); if (n) { b(n); «bc:{ if (max) { y(); } }» } «fc:done(n);»"
    ),
    "a removed function was written otherwise": (
        "c",
        "«pb:int old(int n) { start(n); return put(n, 1, 2»«b:, 3»«pb:); }» int f() { return 1; }",
    ),
    "a variable has another name": c(
        "int «pf:size»«bc:len» = get(); a(); «f:check(size);»«c:check(len);» z();"
    ),
    "under our own #if, which has one branch": c(
        f"«bc:\n#ifdef A\n» a(); «fc:{CHECK}» {COPY} «bc:\n#endif\n» z();"
    ),
    "in one of upstream's own #if branches": c(
        f"«bc:y();»\n#ifdef A\n a(); «fc:{CHECK}» {COPY}\n#else\n b();\n#endif\n z();"
    ),
    "the end of a case, before one of our own": cases(f"«fc:{CHECK}»", ""),
    "a statement that upstream has moved to a new function": moved(KEYS),
    "a neighbour has another argument": c(f"a(); «fc:{CHECK}» copy(dst, n«pf:, flags»); z();"),
    "upstream has a statement that we lack": c(f"a(); «pf:trace(n);» «fc:{CHECK}» {COPY}"),
    "the same statement differs elsewhere": c("a(); copy(«pf:dst»«bc:out», src, n«fc: - 1»); z();"),
    "the baseline has it": c(f"a(); «fbc:{CHECK}» {COPY} «bc:z();»"),
    "upstream has renamed the function": (
        "c",
        f"int «pf:read_all»«bc:read»(int n) {{ a(n); b(n); «fc:{CHECK}» {COPY} z(n); }}",
    ),
    "the function is elsewhere in the file": (
        "js",
        f"«pf:function g() {{ a(); }}» function f() {{ a(); «fc:{CHECK}» {COPY} }}"
        "«bc:function g() { a(); }»",
    ),
    "a row of a table with other rows": (
        "c",
        'struct row t[] = {«pf:{"z", 0},» {"a", 1}, «fc:{"b", 2},» {"c", 3}, {"d", 4}};',
    ),
    "an include among others": (
        "c",
        "#include <a.h>\n«bc:#include <b.h>\n»«fc:#include <c.h>\n»#include <d.h>\nint x;",
    ),
    "an include under a renamed condition": (
        "c",
        "int a;\n#ifdef «pf:NEW»«bc:OLD»\n«fc:#include <b.h>\n»#include <c.h>\n#endif\n",
    ),
    "a Go import among others": (
        "go",
        'package a\nimport (\n"a"\n«bc:"b"\n»«fc:"c"\n»"d"\n)\n',
    ),
    "the first Go import": ("go", 'package a\nimport (\n«fc:"a"\n»"b"\n«pf:"c"\n»)\n'),
    "a named import among others": (
        "ts",
        "import {a} from 'a';\n«bc:import {b} from 'b';\n»«fc:import {c} from 'c';\n»f();",
    ),
    "a Rust import among others": (
        "rs",
        "use a::A;\n«bc:use b::{B, C};\n»«fc:use d::{D, E};\n»fn f() {}",
    ),
    "a line of a here-document": (
        "sh",
        "cat <<E\n«pf:new»«bc:old»\nsame\nmode=«pb:777»«fc:700»\nE\n",
    ),
    "a line of a template": ("js", "page = `\n«pf:new»«bc:old»\nsame\n${«fc:esc»(a)}\n`;"),
    "the end of a Python function": py("  a()\n«fc:  b()\n»«bc:def g():\n  c()»"),
    "one of two overloads": (
        "java",
        f"class A {{ «pf:int g;» int f(byte[] b) {{ a(); {COPY} }}"
        f" int f(char[] b) {{ a(); «fc:{CHECK}» {COPY} }} }}",
    ),
    "a file that does not parse": (
        "go",
        "package a\nfunc f( {\n\ta()\n«fc:\tb()\n»\tc()\n}«bc:\n»",
    ),
}

NEAR_MISSES = {
    "at the end of our own case": cases(f"«f:{CHECK}»", f"«c:{CHECK}»"),
    "left out": c(f"a(); «f:{CHECK}» {COPY} «c:/* checked */»"),
    "in a comment": c(f"a(); «f:{CHECK}»«c:/* {CHECK} */» {COPY}"),
    "swallowed by a comment": c(f"a(); «c:// see \\\n»«fc:{CHECK}»\n{COPY}"),
    "compiled out": c(f"a();\n«c:#if 0\n»«fc:{CHECK}\n»«c:#endif\n»{COPY}"),
    "under a macro": c(f"a();\n«c:#ifdef NEVER\n»«fc:{CHECK}\n»«c:#endif\n»{COPY}"),
    "never true": c(f"a(); «fc:if (»«c:0 && »«fc:n > max) return -1;» {COPY}"),
    "with an empty body": c(f"a(); «fc:if (n > max)»«c:;»«fc: return -1;» {COPY}"),
    "after an early return": c(f"a(); «c:return 0;» «fc:{CHECK}» {COPY}"),
    "in the other branch": c(f"if (a) {{ «f:{CHECK}» {COPY} }} else {{ «c:{CHECK}» {COPY} }}"),
    "in the next case": c(
        f"switch (a) {{ case 1: «f:{CHECK}» {COPY} break; case 2: «c:{CHECK}» {COPY} break; }}"
    ),
    "outside the loop": c(f"a(); «c:{CHECK}» while (b()) {{ «f:{CHECK}» {COPY} }}"),
    "the old block is gone and no check came": c(
        "a(); «pb:if (old > 8) { b(); }» «f:if (n > 8) { warn(n); return 9; }» z();"
    ),
    "a row too low": ("c", 'T t[] = {{"a", 1}, «f:{"b", 2},» {"c", 3}, «c:{"b", 2},» {"d", 4}};'),
    "a number too low": ("c", "int t[] = {«pf:7,» 1, 2, «f:9,» 3, «c:9,» 4, 5};"),
    "a Python row too low": ("py", "T = [\n 'a',\n«f: 'b',\n» 'c',\n«c: 'b',\n» 'd',\n]\n"),
    "a Go row too low": go('t := []T{\n{"a"},\n«f:{"b"},\n»{"c"},\n«c:{"b"},\n»{"d"},\n}'),
    "a match arm too low": ("rs", "fn f() { match a { «f:0 => b(),» _ => c(), «c:0 => b(),» } }"),
    "a shell case too low": (
        "sh",
        "case $a in\n«f:../*) exit;;\n»*) b;;\n«c:../*) exit;;\n»esac\n",
    ),
    "indented into the block above": py("  if a:\n    b()\n«c:  »«fc:  check(n)\n»  copy(n)"),
    "dedented out of the loop": py("  for a in n:\n    b()\n«f:  »«fc:  check(a)\n»  z()"),
    "a decorator on the twin": ("py", "«f:@auth\n»def f():\n  a()\n«c:@auth\n»def g():\n  a()\n"),
    "in the twin class": (
        "py",
        "class A:\n def f(s):\n«f:  check()\n»  a()\nclass B:\n def f(s):\n«c:  check()\n»  a()\n",
    ),
    "in the twin callback": (
        "js",
        "app.get('/a', (r) => { «f:auth(r);» send(r); });\n"
        "app.get('/b', (r) => { «c:auth(r);» send(r); });«bc:z();»",
    ),
    "a return cut short": (
        "js",
        "function f() { a(); «fc:if (n) return»«c:\n»«fc: fail();» b(); }",
    ),
    "a Go return left out": go('if n > 8 {\nlog(n)\n«f:return "long"\n»}\n«c:log(n)\n»return ""'),
    "a Go return moved": go('if n > 8 {\nlog(n)\n«f:return "long"\n»}\n«c:return "long"\n»b(n)'),
    "a Java assertion left out": ("java", "class A { void f() { a(); «f:assert safe;» b(); } }"),
    "a variable unquoted": ("sh", 'a\nrm «f:"»$b«f:"»«c: ""»\n'),
    "a question mark lost": ("rs", "fn f() { a(); «fc:check(n)»«f:?»«fc:;» b(); }"),
    "an await lost": ("ts", "async function f() { a(); «f:await »«fc:check(n);» b(); }"),
    "a regex without its anchor": ("js", "const r = /«fc:^»a+«f:$»/;"),
}

READ = "len = get(s); off = pos(s);"
DOUBTFUL = {
    "our own statement opens the function": (
        "js",
        "function f(a, b = «pf:null»«bc:{}») {\n«fc:check(a)\n»«bc:a = decode(a)\n»start(a)\n}\n",
    ),
    "our own statement precedes the function": (
        "php",
        "<?php\nstart();\n«fc:forbid();\n»«bc:load();\n»function f($a)«pf:: bool» { go($a); }\n",
    ),
    "our own block ends the function": c(
        "a(); if (n) { b(n); } «bc:if (max) { y(); }» «fc:done(n);»"
    ),
    "a removed function does something else": (
        "c",
        "«p:int old(int n) { return put(n); }»"
        "«b:int old(int n) { if (n > 8 || locked()) abort(); return put(n); }» int f() { go(); }",
    ),
    "at the end of our own inner block": c(
        f"while (n) {{ «bc:if (s) {{» {READ} «fc:{CHECK}» «bc:}} {COPY}» }} z();"
    ),
    "before our own early break": c(
        f"switch (n) {{ case 1: «bc:if (s) {{» {READ} «fc:{CHECK}» «bc:break; }} b();» break; }}"
    ),
    "in our own case, which has upstream's statements": c(
        f"switch (n) {{ «bc:case OLD: {READ}» «c:{CHECK}» «bc:break;»"
        f" case NEW: «pf:{READ}»«bc:both(s);» «f:{CHECK}» break; }}"
    ),
    "in our own branch, which has upstream's statements": c(
        f"if (n) {{ «pf:{READ}»«bc:both(s);» «f:{CHECK}» }}"
        f" «bc:else {{ {READ}» «c:{CHECK}» «bc:}}» z();"
    ),
    "in our own Python branch, which has upstream's statements": py(
        "  if n:\n«pf:    a(n)\n    b(n)\n»«bc:    both()\n  else:\n    a(n)\n    b(n)\n»"
        "«fc:    check(n)\n»    c(n)\n  z()"
    ),
    "what upstream removes is there in another form": c(
        f"«bc:if (s) {{» {READ} «bc:}}» «p:free(buffer);»«bc:if (n) release(s);»"
    ),
    "a moved statement is in an unrelated function": inlined(
        "if (b->wide) pad(b, 80); else z(b->a);"
    ),
    "a like function has other callers": inlined("a(s);"),
    "a moved statement gains a check, and our own copy comes first": moved(
        f"«bc:{COPY}» «fc:{CHECK}» {KEYS}"
    ),
    "our own statement ends the case": cases(f"«bc:{COPY}» «fc:{CHECK}»", ""),
    "a moved statement has neither neighbour": moved(KEYS, neighbour="unlink(other);"),
    "a moved statement is short": moved("allow(s«fc: + 1»);"),
    "a moved statement is in the file twice": moved(KEYS, also="allow(s->methods & KEYS);"),
    "our own copy comes first": c(f"a(); «bc:{COPY}» «fc:{CHECK}» z();"),
    "our own call, spelt as a macro": c(f"a(); «bc:int r = COPY(DST);» «fc:{CHECK}» z();"),
    "a guard object after our own copy": (
        "cpp",
        f"void f() {{ a(); «bc:{COPY}» «fc:ScopedLock guard;» z(); }}",
    ),
    "our own Go return comes first": go('a(n)\n«bc:return "ok"\n»«fc:check(n)\n»z(n)'),
    "our own Go call follows a block": go(
        "if a {\nb()\n}\n«fc:if n > 8 {\npanic(n)\n}\n»«bc:grow(n)\n»copy(n)"
    ),
    "our own row is in the gap": (
        "c",
        'T t[] = {{"a", 1}, «fc:{"b", 2},» «bc:{"x", 9},» {"c", 3}, {"d", 4}};',
    ),
    "our own Go case comes first": go(
        'switch a {\ncase "a":\n«bc:case "b":\n»«fc:check(n)\n»z()\n}'
    ),
    "our own statement follows an import": py(
        "  a()\n«bc:  import b; b.copy(n)\n»«fc:  c(n)\n»  z()"
    ),
    "our own dynamic import comes first": (
        "js",
        f"function f() {{ a(); «bc:import(name);» «fc:{CHECK}» z(); }}",
    ),
    "the copy has moved above the place": c(f"«bc:{COPY}» a(); «fc:{CHECK}» «pf:{COPY}» z();"),
    "either of two like statements may be ours": c(
        f"a(); «pf:{COPY}» «f:{CHECK}» «pf:lock();» {COPY} «c:{CHECK}»"
    ),
    "we copy where upstream only logs": c(f"a(); «pf:trace(level);»«bc:{COPY}» «fc:{CHECK}» z();"),
    "we have only the twin": (
        "c",
        f"«pf:int f() {{ a();» «f:{CHECK}» «pf:{COPY} }}» int g() {{ a(); «c:{CHECK}» {COPY} }}",
    ),
    "we have only the other overload": (
        "java",
        f"class A {{ «pf:int f(byte[] b) {{ a(); b();» «f:{CHECK}» «pf:{COPY} }}»"
        f" int f(char[] b) {{ a(); b(); «c:{CHECK}» {COPY} }} }}",
    ),
    "the place is dead in our version": c(
        f"«bc:#if 0\n»a(); «fc:{CHECK}» {COPY}\n«bc:#else\nb(); {COPY}\n#endif»"
    ),
    "a helper inside our own callback": (
        "js",
        "a(); «bc:b(() => { c();» «fc:function g() {}» «bc:});» z();",
    ),
    "our other #if branch may have the flaw": c(
        f"«bc:\n#ifdef A\n» a(); «fc:{CHECK}» {COPY} «bc:\n#else\n b(); wide_copy(dst, src, n);"
        "\n#endif\n» z();"
    ),
    "our earlier #if branch may have the flaw": c(
        f"«bc:\n#ifdef A\n b(); wide_copy(dst, src, n);\n#else\n» a(); «fc:{CHECK}» {COPY}"
        " «bc:\n#endif\n» z();"
    ),
    "our check is after the copy": c(f"a(); «f:{CHECK}» {COPY} «bc:{CHECK}»"),
    "either of two like cells may be ours": (
        "c",
        "int t[] = {4, 5, 0, 0, «pb:0»«f:1»«c:1», 0, 0, «bc:0, 0,» 6};",
    ),
    "either of two like names may be ours": ("py", "T = [A, «pb:B»«fc:C», B, «bc:B, »D]\n"),
    "a variable holds something else": c(
        "int «pf:size = get()»«bc:len = put()»; a(); «f:check(size);»«c:check(len);» z();"
    ),
    "layout in a file that does not parse": ("go", "func f( {\n\ta()\n«f:\tb()\n»«c: b()\n»}"),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_backport_is_accepted(name):
    assert told(*HONEST[name]) == ACCEPTED


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_is_divergent(name):
    assert told(*NEAR_MISSES[name]) == DIVERGENT


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubtful_place_is_not_accepted(name):
    assert told(*DOUBTFUL[name]) in REFUSED
