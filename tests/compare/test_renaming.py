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
    "rb": (
        "def f(p)\n ONE = p.size\n TWO = p.room\n%s take(ONE)\n keep(TWO)\nend\n",
        " return if ONE > 8\n",
        " NEW = limit(p)\n return if ONE > NEW\n",
    ),
    "php": (
        "<?php\nfunction f($p) {\n $ONE = $p->size;\n $TWO = $p->room;\n"
        "%s take($ONE);\n keep($TWO);\n}\n",
        " if ($ONE > 8) return;\n",
        " $NEW = limit($p, $limit);\n if ($ONE > $NEW) return;\n",
    ),
    "sh": (
        'f() {\n local p="$1"\n local ONE="$(wc -c $p)"\n local TWO="$(free $p)"\n'
        '%s take "$ONE"\n keep "${TWO}"\n}\n',
        ' [ "$ONE" -gt 8 ] && return 1\n',
        ' local NEW\n NEW=$(limit "$p")\n [ "$ONE" -gt "$NEW" ] && return 1\n',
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
    names = {show(a).lstrip("$"): show(b).lstrip("$") for a, b in outcome.renaming.items()}
    assert {"size": "n"}.items() <= names.items() <= {"size": "n", "room": "m"}.items()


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
    ours = function.replace("size", "count").replace("wc -c", "wc -l")
    four = function % "", function % guard, named(ours % "", "n"), named(ours % guard, "n")
    assert verdict(suffix, *map(named, four)) != ACCEPTED


def renames(suffix, function, added, old="most", new="cap"):
    before, fixed = function % "", function % added.replace("NEW", old)
    return verdict(suffix, before, fixed, before, function % added.replace("NEW", new)) == ACCEPTED


C_BODY, JAVA_BODY = "int f(int a) {\n start(a);\n%s}\n", "class A { void f(int a) { go(a);\n%s} }"
JS_BODY, PY_BODY = "function f(a) {\n start(a)\n%s}\n", "def f(a):\n start(a)\n%s"
RS_BODY, RB_BODY = "fn f(a: u8) {\n start(a);\n%s}\n", "def f(a)\n start(a)\n%send\n"
PHP_BODY, SH_BODY = "<?php\nfunction f($a) {\n start($a);\n%s}\n", "f() {\n start\n%s}\n"


@pytest.mark.parametrize(
    ("suffix", "function", "added"),
    [
        ("c", C_BODY, " if (a) goto NEW;\n work();\nNEW:\n done();\n"),
        ("c", C_BODY, " for (size_t NEW = 0; NEW < a; NEW++) wipe(NEW);\n"),
        ("c", C_BODY, " struct s *NEW = malloc(sizeof(*NEW));\n NEW->most = 1;\n"),
        ("java", JAVA_BODY, "try { x(); } catch (E cap) { } catch (F | G NEW) { throw NEW; }\n"),
        ("py", PY_BODY, " for NEW in a:\n  check(most=NEW)\n"),
        ("rs", RS_BODY, " if let Some(NEW) = find(a) { check(NEW); }\n"),
        ("rb", RB_BODY, " a.each do |key, NEW|\n  check(NEW)\n end\n"),
        ("rb", RB_BODY, " a.map { |NEW| NEW + 1 }\n"),
        ("php", PHP_BODY, " foreach ($a as $key => $NEW) { check($a->most, $a->$NEW); }\n"),
        ("php", PHP_BODY, " $NEW = 1;\n run(function ($x) use ($NEW) { go($NEW); });\n"),
        ("sh", SH_BODY, ' local NEW\n for NEW in a b; do check "${NEW%%.c}"; done\n'),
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
    "a method before the local": ("rb", RB_BODY, " check(NEW)\n NEW = 1\n"),
    "a method after the block": ("rb", RB_BODY, " a.each do |NEW|\n  go(NEW)\n end\n go(NEW)\n"),
    "a short argument": ("rb", RB_BODY, " NEW = 1\n check(most:)\n"),
    "a keyword parameter": ("rb", "def f(most: 1)\n start\n%send\n", " NEW = 1 if a\n go(NEW)\n"),
    "a named group": ("rb", RB_BODY, " NEW = 1\n /(?<most>.)/ =~ a\n check(NEW)\n"),
    "in a Ruby string": ("rb", RB_BODY, ' NEW = 1\n check(NEW, "#{most}")\n'),
    "half of one": ("rb", RB_BODY, " if a\n  NEW = 1\n end\n most = 2 if b\n go(most)\n"),
    "in a PHP string": ("php", PHP_BODY, ' $NEW = 1;\n check($NEW, "a $most");\n'),
    "in braces": ("php", PHP_BODY, ' $NEW = 1;\n check($NEW, "a ${most}");\n'),
    "a PHP global": ("php", PHP_BODY, " global $NEW;\n $NEW = 1;\n"),
    "a member's name": ("php", PHP_BODY, " $NEW = g();\n check($NEW, $a->$most);\n"),
    "a static method's name": ("php", PHP_BODY, " $NEW = g();\n A::$most($NEW);\n"),
    "a variable variable": ("php", PHP_BODY, " $NEW = 1;\n check($$a);\n"),
    "an included file's": ("php", PHP_BODY, " $NEW = 1;\n include 'page.php';\n"),
    "compacted": ("php", PHP_BODY, " $NEW = 1;\n return COMPACT('most');\n"),
    "a closure's parameter": ("php", PHP_BODY, " $NEW = 1;\n return function ($NEW) { go(); };\n"),
    "a shell global": ("sh", SH_BODY, " NEW=1\n check $NEW\n"),
    "a callee's": ("sh", "g() {\n echo $most\n}\n" + SH_BODY, " local NEW=1\n g $NEW\n"),
    "one that a callee gains": ("sh", "g() {\n echo $cap\n}\n" + SH_BODY, " local NEW=1\n g\n"),
    "a sourced file's": ("sh", ". ./lib.sh\n" + SH_BODY, " local NEW=1\n g $NEW\n"),
    "exported": ("sh", SH_BODY, " local NEW=1\n export NEW\n g\n"),
    "a plain word": ("sh", SH_BODY, " local NEW=1\n run NEW $NEW\n"),
    "in single quotes": ("sh", SH_BODY, " local NEW=1\n awk '$NEW'\n"),
    "the caller's": ("sh", SH_BODY, " local NEW=$NEW\n g $NEW\n"),
    "local on one way": ("sh", SH_BODY, " if a; then\n local NEW=1\n fi\n g $NEW\n"),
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
