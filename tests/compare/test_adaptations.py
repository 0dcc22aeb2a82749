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
