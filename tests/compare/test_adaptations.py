"""A difference that the baseline forces needs review; without that cause it is a slip."""

import pytest
from support.comparing import DIVERGENT, REVIEW, verdict

C = "int f(P *p) {\n start(p);\n%s finish(p);\n}\nint g(P *p) {\n %s\n}\n"
PY = "def f(p):\n start(p)\n%s finish(p)\ndef g(p):\n %s\n"
JS = "function f(p) {\n start(p)\n%s finish(p)\n}\nfunction g(p) {\n %s\n}\n"
JAVA = f"class A {{ {C.replace('*', '')} }}"
GO = "package a\n" + JS.replace("function", "func").replace("(p) {", "(p P) {")
RS = C.replace("int", "fn").replace("P *p", "p: P")

# Upstream's added line and its use of the same thing elsewhere, then the baseline's two.
FORCED = {
    "one more argument": ("check(p, 1);", "check(a, b);", "check(p, 1, 0);", "check(c, d, e);"),
    "one argument less": ("check(p, 1);", "check(a, b);", "check(p);", "check(c);"),
    "another accessor": ("drop(p.key());", "a.key();", "drop(p.getKey());", "key = b.getKey();"),
    "a field for a method": ("drop(p.size());", "a.size();", "drop(p.size);", "b = c.size;"),
}


def judged(suffix, file, added, used, our_added, our_used):
    three = file % ("", used), file % (f" {added}\n", used), file % ("", our_used)
    return verdict(suffix, *three, file % (f" {our_added}\n", our_used))


@pytest.mark.parametrize("what", FORCED)
@pytest.mark.parametrize(
    ("suffix", "file"), {"c": C, "py": PY, "js": JS, "java": JAVA, "go": GO, "rs": RS}.items()
)
def test_a_call_in_the_baselines_form_is_an_adaptation(suffix, file, what):
    added, used, our_added, our_used = FORCED[what]
    assert judged(suffix, file, added, used, our_added, our_used) == REVIEW
    assert judged(suffix, file, added, used, our_added, used) == DIVERGENT


@pytest.mark.parametrize(
    ("added", "our_added"),
    [("p->opts.depth = 0;", "p->opts->depth = 0;"), ("reset(&p->opts);", "reset(p->opts);")],
)
def test_a_field_that_is_a_pointer_here_forces_an_adaptation(added, our_added):
    used = "show(p->opts.name);"
    assert judged("c", C, added, used, our_added, "log(q->opts->id);") == REVIEW
    assert judged("c", C, added, used, our_added, used) == DIVERGENT


def test_a_wrong_operator_beside_a_forced_difference_is_still_a_slip():
    added, ours = "if (p->opts.depth > 8) return 1;", "if (p->opts->depth < 8) return 1;"
    assert judged("c", C, added, "show(p->opts.name);", ours, "log(q->opts->id);") == DIVERGENT


def test_a_local_that_the_baseline_still_uses_may_stay():
    file = "int f(P *p) {\n%s start(p);\n step(p);\n wait(p);\n%s done(p);\n%s}\n"
    made, freed = " Pool pool = make();\n", " release(&pool);\n"
    upstream = file % (made, "", freed), file % ("", "", "")
    ours = file % (made, " log(p, &pool);\n", freed)
    assert verdict("c", *upstream, ours, ours) == REVIEW
    assert verdict("c", *upstream, upstream[0], upstream[0]) == DIVERGENT


def test_a_wrong_comparison_is_a_slip_though_the_rest_of_the_hunk_was_adapted():
    added, ours = "if (p->n > 8) { warn(p, 1); }", "if (p->n %s 8) { note(p->log, 1); }"
    assert judged("c", C, added, "warn(p, 2);", ours % ">", "note(p->log, 2);") == REVIEW
    assert judged("c", C, added, "warn(p, 2);", ours % ">=", "note(p->log, 2);") == DIVERGENT


def test_another_way_to_say_what_needs_a_newer_library_is_no_slip():
    added, same = "fill(repeat_n(0, p));", "wait(p);"
    assert judged("rs", RS, added, same, "fill(repeat(0).take(p));", same) == REVIEW
    assert judged("rs", RS, added, same, "fill(repeat(0, p));", same) == DIVERGENT


PHP = "<?php\nclass A {\n %s $a;\n%s\n function f() { go(); }\n}\n"
PHP_CODE = "<?php\nfunction f($p) {\n start($p);\n%s finish($p);\n}\nfunction g($p) {\n %s\n}\n"
# A file, upstream's added code, the same in other words, and the nearest slip.
OTHER_WORDS = {
    "a trailing comma": ("js", JS, "go(a, b,)", "go(a, b)", "go(a)"),
    "a cast": ("c", C, "put(p->n);", "put((long) p->n);", "put(p->n (long));"),
    "a negation for a cast": ("php", PHP_CODE, "put((bool) $p);", "put(!!$p);", "put(!$p);"),
    "a qualified name": (
        "php",
        PHP_CODE,
        "throw new \\E();",
        "throw new E();",
        "throw new \\E(1);",
    ),
    "the indentation of a query": (
        "php",
        PHP_CODE,
        "q('A\n  B C');",
        "q('A\n B C');",
        "q('A\n  BC');",
    ),
    "one callee for another throughout": (
        *("c", C, "has(p, 1); has(p, 2);"),
        *("find(p, 1); find(p, 2);", "has(p, 1); find(p, 2);"),
    ),
    "a variable of its own": (
        *("java", JAVA, "if (p.up() instanceof K k) { use(k); }"),
        "P q = p.up(); if (q instanceof K) { use((K) q); }",
        "if (p.down() instanceof K k) { use(k); }",
    ),
    "another value": ("js", JS, "p.used = true", "p.used = queue[size] === 0", "p.used = false"),
    "no type for a result": (
        *("py", PY, "def h(a) -> Self:\n  return a"),
        *("def h(a):\n  return a", "def h(b):\n  return a"),
    ),
    "a variable less": (
        *("go", GO, "on := flags.Get(p)\n p.On = &on"),
        *("p.On = flags.Get(p)", "p.On = &on"),
    ),
}


@pytest.mark.parametrize("what", OTHER_WORDS)
def test_a_hunk_in_other_words_needs_review_and_the_nearest_slip_is_refused(what):
    suffix, file, added, reworded, slip = OTHER_WORDS[what]
    assert judged(suffix, file, added, "wait();", reworded, "wait();") == REVIEW
    assert judged(suffix, file, added, "wait();", slip, "wait();") == DIVERGENT


def test_a_wrong_variable_is_a_slip_however_often_it_is_used():
    file = C.replace(" start", " int n = a(), m = b();\n start")
    added = "if (n > 8) put(n);"
    assert judged("c", file, added, "wait();", added.replace("n", "m"), "wait();") == DIVERGENT


def test_a_new_field_may_have_the_modifier_of_its_neighbour():
    upstream = PHP % ("protected", ""), PHP % ("protected", "protected $b;")
    for ours, expected in (("private", REVIEW), ("protected", DIVERGENT)):
        assert verdict("php", *upstream, PHP % (ours, ""), PHP % (ours, "private $b;")) == expected


def test_a_new_flag_may_take_the_next_number_here():
    file, new = "#define LAST (1 << %d)\n%sint f(void) { return 1; }\n", "#define NEW (1 << %d)\n"
    three = file % (45, ""), file % (45, new % 46), file % (42, "")
    assert verdict("c", *three, file % (42, new % 43)) == REVIEW
    assert verdict("c", *three, file % (42, new % 45)) == DIVERGENT


def test_an_older_compiler_may_need_one_more_build_tag():
    file = "//go:build %s\n\npackage a\n\nfunc f() { go1() }\n"
    assert verdict("go", "", file % "!go1.23", "", file % "go1.19 && !go1.23") == REVIEW
    assert verdict("go", "", file % "!go1.23", "", file % "go1.23") == DIVERGENT


def test_taking_upstreams_whole_statement_for_the_baselines_is_no_slip():
    four = [C % (f" {call};\n", "wait();") for call in ("cut(a, 1)", "cut(b, 1)", "cut(a, 2)")]
    assert verdict("c", *four, four[1]) == REVIEW
    assert verdict("c", *four, C % (" cut(b, 3);\n", "wait();")) == DIVERGENT


@pytest.mark.parametrize(("statement", "expected"), [("%s", REVIEW), ("query = %s", DIVERGENT)])
def test_a_change_to_a_docstring_may_be_left_out(statement, expected):
    old, new = (
        f"def f(p):\n {statement % text}\n go(p)\n" for text in ('"""A\n b"""', '"""A\n c"""')
    )
    assert verdict("py", old, new, old, old) == expected


def test_a_local_of_the_baseline_may_be_respelt_but_not_mistaken_for_its_neighbour():
    file = "int f(P *p) {\n int %s = a(p);\n%s finish(%s);\n}\n"
    three = [file % ("completor", added, "p") for added in ("", " use(completor);\n", "")]
    assert verdict("c", *three, file % ("completer", " use(completer);\n", "p")) == REVIEW
    three = [text.replace(" = a(p)", " = a(p), completer = 0") for text in three]
    assert verdict("c", *three, three[1].replace("use(completor", "use(completer")) == DIVERGENT
