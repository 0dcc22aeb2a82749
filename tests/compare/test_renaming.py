"""A local under another name is the same change; another variable never is."""

import pytest
from support.comparing import ACCEPTED, read, verdict

from patchwarden.backport.compare.expected import Versions
from patchwarden.backport.compare.outcomes import compare

# Each is a function with two locals, ONE and TWO; a guard on ONE; and a guard with a NEW local.
C = (
    "int f(P *p) {\n int ONE = p->size;\n int TWO = p->room;\n%s use(ONE);\n keep(TWO);\n}\n",
    " if (ONE > 8) return -1;\n",
    " int NEW = limit(p);\n if (ONE > NEW) return -1;\n",
)
SCRIPT = (
    "function f(p) {\n const ONE = p.size\n let TWO = p.room\n%s use(ONE)\n keep(TWO)\n}\n",
    " if (ONE > 8) return\n",
    " const NEW = limit(p)\n if (ONE > NEW) return\n",
)
FORMS = {
    "c": C,
    "java": (f"class A {{ {C[0].replace('P *', 'P ').replace('->', '.')} }}", *C[1:]),
    "js": SCRIPT,
    "ts": SCRIPT,
    "py": (
        "def f(p):\n ONE = p.size\n TWO = p.room\n%s use(ONE)\n keep(TWO)\n",
        " if ONE > 8:\n  return\n",
        " NEW = limit(p)\n if ONE > NEW:\n  return\n",
    ),
    "go": (
        "package a\nfunc f(p P) {\n ONE := p.size\n var TWO = p.room\n%s use(ONE)\n keep(TWO)\n}\n",
        " if ONE > 8 {\n return\n }\n",
        " if NEW := limit(p); ONE > NEW {\n return\n }\n",
    ),
    "rs": (
        "fn f(p: P) {\n let ONE = p.size;\n let mut TWO = p.room;\n%s take(ONE);\n keep(TWO);\n}\n",
        " if ONE > 8 { return; }\n",
        " let NEW: usize = limit(p);\n if ONE > NEW { return; }\n",
    ),
}


def named(text, one="size", two="room", new="most"):
    return text.replace("ONE", one).replace("TWO", two).replace("NEW", new)


@pytest.mark.parametrize("suffix", FORMS)
def test_the_baselines_name_for_a_local_is_accepted_and_its_other_local_is_not(suffix):
    function, guard, _ = FORMS[suffix]
    three = named(function % ""), named(function % guard), named(function % "", "n", "m")
    right = named(function % guard, "n", "m")
    assert verdict(suffix, *three, right) == ACCEPTED
    for wrong in ("m", "size", "p", "other"):
        candidate = named(function % named(guard, wrong), "n", "m")
        assert verdict(suffix, *three, candidate) != ACCEPTED
    versions = Versions(*read(suffix, *three, right))
    (outcome,), show = compare(versions).outcomes, versions.parent.lexicon.show
    assert {show(a): show(b) for a, b in outcome.renaming.items()} == {"size": "n", "room": "m"}


@pytest.mark.parametrize("suffix", FORMS)
def test_a_new_local_may_take_any_name_that_captures_no_other(suffix):
    function, _, guard = FORMS[suffix]
    three = named(function % ""), named(function % guard), named(function % "")
    assert verdict(suffix, *three, named(function % guard, new="cap")) == ACCEPTED
    for taken in ("size", "room", "p", "limit", "CAP"):
        assert verdict(suffix, *three, named(function % guard, new=taken)) != ACCEPTED
    half = named(function % guard.replace("NEW", "cap", 1))
    assert verdict(suffix, *three, half) != ACCEPTED


@pytest.mark.parametrize("suffix", FORMS)
def test_locals_that_hold_other_things_are_not_paired(suffix):
    function, guard, _ = FORMS[suffix]
    ours = function.replace("size", "count")
    four = function % "", function % guard, named(ours % "", "n"), named(ours % guard, "n")
    assert verdict(suffix, *map(named, four)) != ACCEPTED


def renames(suffix, function, added, old="most", new="cap"):
    before, fixed = function % "", function % added.replace("NEW", old)
    return verdict(suffix, before, fixed, before, function % added.replace("NEW", new)) == ACCEPTED


C_BODY, JAVA_BODY = "int f(int a) {\n start(a);\n%s}\n", "class A { void f(int a) { go(a);\n%s} }"
JS_BODY, PY_BODY = "function f(a) {\n start(a)\n%s}\n", "def f(a):\n start(a)\n%s"
RS_BODY = "fn f(a: u8) {\n start(a);\n%s}\n"


@pytest.mark.parametrize(
    ("suffix", "function", "added"),
    [
        ("c", C_BODY, " if (a) goto NEW;\n work();\nNEW:\n done();\n"),
        ("c", C_BODY, " for (size_t NEW = 0; NEW < a; NEW++) wipe(NEW);\n"),
        ("c", C_BODY, " struct s *NEW = malloc(sizeof(*NEW));\n NEW->most = 1;\n"),
        ("java", JAVA_BODY, "try { x(); } catch (E cap) { } catch (F | G NEW) { throw NEW; }\n"),
        ("py", PY_BODY, " for NEW in a:\n  check(most=NEW)\n"),
        ("rs", RS_BODY, " if let Some(NEW) = find(a) { check(NEW); }\n"),
    ],
)
def test_labels_and_the_variables_of_loops_and_handlers_can_be_renamed(suffix, function, added):
    assert renames(suffix, function, added)


NOT_ONLY_A_LOCAL = {
    "a global": ("c", C_BODY, " NEW = 1;\n use(NEW);\n"),
    "a mask": ("c", C_BODY, " if (a & NEW) return 1;\n"),
    "an external": ("c", C_BODY, " extern int NEW;\n use(NEW);\n"),
    "a global after the block": ("c", C_BODY, " { int NEW = 1; use(NEW); }\n use(NEW);\n"),
    "a global under #if": ("c", C_BODY, "#ifdef A\n int NEW = 1;\n#endif\n use(NEW);\n"),
    "a macro's": ("c", "#define OK (most > 0)\n" + C_BODY, " int NEW = g();\n h(NEW, OK);\n"),
    "a header's macro's": ("c", C_BODY, " int NEW = 0;\n CHECK(g());\n return NEW;\n"),
    "a member": ("c", C_BODY, " int NEW = 1;\n p->NEW = NEW;\n"),
    "a method": ("java", JAVA_BODY, " int NEW = 1;\n use(NEW(), NEW);\n"),
    "a field in a lambda": ("java", JAVA_BODY, " run(x -> NEW);\n"),
    "a short property": ("js", JS_BODY, " const NEW = 1\n use({ NEW })\n"),
    "a key": ("js", JS_BODY, " const NEW = 1\n use({ NEW: NEW })\n"),
    "an unpacked property": ("js", JS_BODY, " const { NEW } = a\n use(NEW)\n"),
    "an undeclared global": ("js", JS_BODY, " NEW = 1\n use(NEW)\n"),
    "in a template": ("js", JS_BODY, " const NEW = 1\n use(NEW, `${most}`)\n"),
    "in an f-string": ("py", PY_BODY, " NEW = 1\n use(NEW, f'{most}')\n"),
    "a keyword": ("py", PY_BODY, " NEW = 1\n use(NEW=NEW)\n"),
    "declared global": ("py", PY_BODY, " global NEW\n NEW = 1\n"),
    "a module": ("py", PY_BODY, " import NEW\n NEW.check(a)\n"),
    "reflected": ("py", PY_BODY, " NEW = 1\n use(**locals())\n"),
    "a parameter": ("py", "import a\n%s", "def g(NEW):\n return NEW\n"),
    "an outer name": ("rs", RS_BODY, " let NEW = NEW + 1;\n check(NEW);\n"),
    "a short field": ("rs", RS_BODY, " let NEW = 1;\n check(A { NEW });\n"),
}


@pytest.mark.parametrize("what", NOT_ONLY_A_LOCAL)
def test_a_name_that_is_more_than_a_local_cannot_be_changed(what):
    assert not renames(*NOT_ONLY_A_LOCAL[what])


def test_a_guard_cannot_be_renamed_to_the_name_that_drops_it():
    assert not renames("rs", RS_BODY, " let NEW = lock();\n work();\n", "_held", "_")


def test_a_new_local_may_make_way_for_one_of_the_baselines():
    ours = "int f(int a) {\n int most = old(a);\n note(most);\n start(a);\n%s}\n"
    added = " int NEW = limit();\n if (a > NEW) return -1;\n"
    three = C_BODY % "", C_BODY % named(added), ours % ""
    assert verdict("c", *three, ours % named(added, new="cap")) == ACCEPTED
