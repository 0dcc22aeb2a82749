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
