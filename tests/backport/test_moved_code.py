"""Code that upstream has moved to another file, and definitions that differ in another file."""

import pytest
from support.stories import Story, outcome

REVIEW = "plausible_needs_review"
# A file's frame, a function that stays, one that moves, and the fix's check in that.
FILES = {
    "c": (
        "%s",
        "int NAME(void)\n{\n    return 1;\n}\n",
        "int read_size(char *text)\n{\n    int size = parse(text);\n%s    return take(size);\n}\n",
        "    if (size > 64)\n        return -1;\n",
    ),
    "py": (
        "%s",
        "def NAME():\n    return 1\n",
        "def read_size(text):\n    size = parse(text)\n%s    return take(size)\n",
        "    if size > 64:\n        raise ValueError(text)\n",
    ),
    "go": (
        "package box\n%s",
        "func NAME() int {\n\treturn 1\n}\n",
        "func readSize(text string) int {\n\tsize := parse(text)\n%s\treturn take(size)\n}\n",
        "\tif size > 64 {\n\t\treturn -1\n\t}\n",
    ),
    "java": (
        "class Box {\n%s}\n",
        "int NAME() {\nreturn 1;\n}\n",
        "int readSize(String text) {\nint size = parse(text);\n%sreturn take(size);\n}\n",
        "if (size > 64) return -1;\n",
    ),
}


class Move:
    """Upstream has the function in `new`; the baseline has it in each of `homes`."""

    def __init__(self, folder, suffix, homes=("first",)):
        self.suffix = suffix
        self.frame, self.stays, self.moves, self.check = FILES[suffix]
        before = self.file("new", "")
        drift = self.file("new")
        for name in homes:
            before |= self.file(name)
            drift |= self.file(name, "")
        self.story = Story(folder, self.file("new", self.check), before=before, drift=drift)

    def file(self, name, check=None):
        moved = "" if check is None else self.moves % check
        text = self.frame % (self.stays.replace("NAME", f"{name}_one") + moved)
        return {f"src/{name}/box.{self.suffix}": text}


@pytest.mark.parametrize("suffix", FILES)
def test_a_function_is_followed_to_the_file_that_it_came_from(tmp_path, suffix):
    move = Move(tmp_path, suffix)
    verdict = move.story.judge(move.file("first", move.check))
    assert verdict.status == "equivalent"
    assert verdict.path_map == {f"src/new/box.{suffix}": f"src/first/box.{suffix}"}
    slip = move.file("first", move.check.replace(">", ">="))
    assert outcome(move.story.judge(slip)) == ("divergent", "hunk_altered")
    absent = move.story.judge({"README.md": "Fixed.\n"})
    assert outcome(absent) == ("rejected", "runtime_change_missing")


def test_with_two_files_that_have_it_a_like_change_needs_review_and_another_is_rejected(tmp_path):
    move = Move(tmp_path, "c", homes=("first", "second"))
    verdict = move.story.judge(move.file("first", move.check))
    assert verdict.status == REVIEW and not verdict.path_map
    assert "runtime_change_elsewhere" in {each.code for each in verdict.findings}
    unrelated = move.story.judge(move.file("first", "    trace();\n"))
    assert outcome(unrelated) == ("rejected", "runtime_change_missing")


def test_a_sibling_that_upstream_has_too_is_not_where_the_code_came_from(tmp_path):
    move = Move(tmp_path / "unused", "c")
    before = move.file("new", "") | move.file("twin", "")
    drift = move.file("new") | move.file("twin", "    note();\n")
    story = Story(tmp_path, move.file("new", move.check), before=before, drift=drift)
    verdict = story.judge(move.file("twin", "    note();\n" + move.check))
    assert not verdict.gate_met and not verdict.path_map


def moved_in_history(folder, *steps):
    """Upstream makes each change in turn, and the last is the fix. We have only the first."""
    story = Story(folder, before=steps[0])
    commit = story.parent
    for files in steps[1:]:
        commit = story.upstream.put(files, commit)
    story.references = [commit]
    return story


@pytest.mark.parametrize("suffix", FILES)
def test_a_file_that_was_moved_twice_and_has_grown_is_found_by_its_history(tmp_path, suffix):
    frame, stays, moves, check = FILES[suffix]
    old, between, new = (f"{name}/box_{name}.{suffix}" for name in ("old", "between", "new"))
    grown = "".join(stays.replace("NAME", f"later_{at}") for at in range(30))
    first, twin = frame % (moves % ""), f"twin/box.{suffix}"
    story = moved_in_history(
        tmp_path,
        {old: first, twin: first},
        {twin: None},
        {old: None, between: first},
        {between: None, new: first},
        {new: frame % (grown + moves % "")},
        {new: frame % (grown + moves % check)},
    )
    right = story.judge({old: frame % (moves % check)})
    assert right.path_map == {new: old}
    assert [each.code for each in right.hunks if each.kind != "context"] == ["same"]
    assert not right.gate_met  # the twin, which upstream dropped, lacks the fix
    assert outcome(story.judge({twin: frame % (moves % check)})) == (
        "rejected",
        "runtime_change_missing",
    )


def test_history_tells_which_of_two_files_a_function_came_from(tmp_path):
    move = Move(tmp_path / "unused", "c")
    story = moved_in_history(
        tmp_path,
        move.file("new") | move.file("first", "") | move.file("second", ""),
        move.file("second"),
        move.file("first") | move.file("new", ""),
        move.file("new", move.check),
    )
    assert story.judge(move.file("first", move.check)).path_map == {
        "src/new/box.c": "src/first/box.c"
    }


def test_a_fix_whose_file_was_not_found_is_rejected_only_if_no_code_changes(tmp_path):
    move = Move(tmp_path / "unused", "c")
    story = moved_in_history(
        tmp_path, move.file("old"), move.file("new", ""), move.file("new", move.check)
    )
    other = story.judge({"src/old/box.c": "int old_one(void)\n{\n    return limit();\n}\n"})
    assert outcome(other) == (REVIEW, "runtime_change_elsewhere")
    assert outcome(story.judge({"README.md": "Fixed.\n"})) == ("rejected", "runtime_change_missing")


def test_a_common_word_after_a_dot_is_not_a_variable_of_an_unrelated_file(tmp_path):
    file = "function f(pattern) {\n  start(pattern)\n%s}\n"
    fix, tool = {"a.js": file % "  check(pattern.source)\n"}, "const source = 1\nexports = {}\n"
    before = {"a.js": file % "", "tool.js": tool}
    assert Story(tmp_path, fix, before=before, drift={"tool.js": None}).judge(fix).gate_met


def test_requiring_a_librarys_test_helper_makes_no_test_runtime_code(tmp_path):
    code, test = 'require "rack/test"\ndef f(p)\n start(p)\n%send\n', "def test_f\n f(%d)\nend\n"
    files = [{"app/lib/a.rb": code % check} for check in ("", " check(p)\n")]
    tests = [{"app/test/a_test.rb": test % number} for number in (1, 2, 3)]
    story = Story(tmp_path, files[1] | tests[1], before=files[0] | tests[0])
    assert {each.path_class for each in story.judge(files[1] | tests[2]).hunks} == {
        "runtime",
        "test",
    }


def test_a_test_that_comes_whole_may_do_what_upstreams_did_before_the_fix(tmp_path):
    test = "import os\ndef test_f():\n    os.system('true')\n    assert f(1)\n%s"
    fix = {"a.py": CALLER % "    check(p)\n", "tests/test_a.py": test % "    assert f(2)\n"}
    before = {"a.py": CALLER % "", "tests/test_a.py": test % ""}
    story = Story(tmp_path, fix, before=before, drift={"tests/test_a.py": None})
    assert story.judge(fix).gate_met
    more = fix | {"tests/test_a.py": fix["tests/test_a.py"].replace("true", "sh x")}
    assert "dangerous_call" in {each.code for each in story.judge(more).findings}


CALLER = "def f(p):\n    start(p)\n%s    finish(p)\n"
C_CALLER = "int f(struct p *p)\n{\n    start(p);\n%s    return finish(p);\n}\n"
ELSEWHERE = {
    "a parameter": (
        ("a.py", CALLER, "    util.check(p)\n", "    util.check(p, None)\n"),
        ("util.py", "def check(p):\n    pass\n", "def check(p, log):\n    pass\n"),
    ),
    "an accessor": (
        ("a.py", CALLER, "    drop(p.key())\n", "    drop(p.get_key())\n"),
        (
            "entry.py",
            "class Entry:\n    def key(self):\n        return key_of(self)\n",
            "class Entry:\n    def get_key(self):\n        key = of(self)\n        return key\n",
        ),
    ),
    "a pointer": (
        ("a.c", C_CALLER, "    p->opts.depth = 0;\n", "    p->opts->depth = 0;\n"),
        ("p.h", "struct p { struct o opts; };\n", "struct p { struct o *opts; };\n"),
    ),
}


@pytest.mark.parametrize("what", ELSEWHERE)
@pytest.mark.parametrize("has_drifted", [True, False])
def test_a_definition_in_another_file_can_force_an_adaptation(tmp_path, what, has_drifted):
    (path, caller, added, our_added), (other, theirs, ours) = ELSEWHERE[what]
    drift = {other: ours} if has_drifted else None
    before = {path: caller % "", other: theirs}
    story = Story(tmp_path, {path: caller % added}, before=before, drift=drift)
    expected = (REVIEW, "forced_adaptation") if has_drifted else ("divergent", "hunk_altered")
    assert outcome(story.judge({path: caller % our_added})) == expected


@pytest.mark.parametrize(("unfitting", "status"), [(1, "divergent"), (3, REVIEW)])
def test_a_hunk_left_out_of_a_backport_that_is_reworked_throughout_needs_review(
    tmp_path, unfitting, status
):
    def files(check, ours=None):
        return {f"m{n}.py": (ours or CALLER) % check for n in range(unfitting)}

    older, fix = "def f(q):\n    while q:\n%s        q = q.step()\n", "    check(p)\n"
    story = Story(
        tmp_path,
        files(fix) | {"a.py": CALLER % fix},
        before=files("") | {"a.py": CALLER % ""},
        drift=files("", older),
    )
    assert story.judge(files("        check(q)\n", older)).status == status


@pytest.mark.parametrize(("one", "new"), [("n", "most"), ("size", "cap")])
@pytest.mark.parametrize(("limit", "status"), [(64, "equivalent"), (4096, REVIEW)])
def test_what_a_hunk_relies_on_is_compared_under_renamed_locals_too(
    tmp_path, one, new, limit, status
):
    def file(added, one="size", new="most", limit=64):
        check = f"    int {new} = LIMIT - p->used;\n    if ({one} > {new})\n        return -1;\n"
        body = f"    int {one} = p->wanted;\n{check * added}    return take(p, {one});\n"
        return {"a.c": f"#define LIMIT {limit}\nint f(struct p *p)\n{{\n{body}}}\n"}

    story = Story(tmp_path, file(1), before=file(0), drift=file(0, one, limit=limit))
    assert story.judge(file(1, one, new, limit)).status == status


def test_a_new_function_that_the_candidate_puts_in_another_file_was_not_forgotten(tmp_path):
    helper, other = "int check(struct p *p)\n{\n    return p->size > 8;\n}\n", "int g;\n"
    caller = C_CALLER % "    check(p);\n"
    before = {"a.c": other, "b.c": C_CALLER % ""}
    story = Story(tmp_path, {"b.c": helper + caller}, before=before)
    assert story.judge({"a.c": other + helper, "b.c": caller}).status == REVIEW
    assert outcome(story.judge({"b.c": caller})) == ("divergent", "hunk_missing")


def test_a_hunk_that_is_left_out_among_many_changes_of_the_candidates_own_is_no_slip(tmp_path):
    def own(count):
        return "".join(f"int g{at}(void) {{ return {int(at < count)}; }}\n" for at in range(6))

    fix = {"a.c": C_CALLER % "    check(p);\n", "b.c": C_CALLER % "    trim(p);\n"}
    story = Story(tmp_path, fix, before=dict.fromkeys(fix, C_CALLER % "") | {"c.c": own(0)})
    assert story.judge({"a.c": fix["a.c"], "c.c": own(6)}).status == REVIEW
    assert story.judge({"a.c": fix["a.c"], "c.c": own(2)}).status == "divergent"
