"""We keep in one file what upstream has since split into several, or moved to another list."""

import pytest
from support.stories import Story, codes

LIMIT = {"src/limit.h": "#define LIMIT 8\n"}
"""A fix that changes nothing but tests would need review."""


def functions(name, guarded=()):
    return "".join(
        f"int {name}_{n}(int size)\n{{\n    open_{name}_{n}(size);\n"
        + f"    if (size > {n + 8})\n        return -1;\n" * (n in guarded)
        + f"    return copy_{name}_{n}(size);\n}}\n"
        for n in range(6)
    )


def ours(reads=(1,), writes=(4,)):
    return functions("read", reads) + functions("write", writes)


@pytest.fixture(scope="module", params=["src", "tests"])
def split(request, tmp_path_factory):
    read, write, whole = (f"{request.param}/{name}.c" for name in ("read", "write", "io"))
    story = Story(
        tmp_path_factory.mktemp("split"),
        {read: functions("read", [1]), write: functions("write", [4]), **LIMIT},
        before={read: functions("read"), write: functions("write"), "src/limit.h": "\n"},
        drift={read: None, write: None, whole: ours((), ())},
    )
    return lambda text: story.judge({whole: text, **LIMIT})


def test_every_parts_hunks_in_the_one_file_are_the_fix(split):
    verdict = split(ours())
    assert verdict.status == "equivalent"
    assert len(verdict.path_map) == 2 and len(set(verdict.path_map.values())) == 1
    assert [(hunk.kind, hunk.function) for hunk in verdict.hunks if hunk.function] == [
        ("same", "read_1"),
        ("same", "write_4"),
    ]


WRONG = {
    "one part left out": ours(writes=()),
    "one part in the wrong function": ours(writes=(3,)),
    "one part altered": ours().replace("> 12", ">= 12"),
    "a change of its own": ours().replace("open_read_3(size);", ""),
    "a statement of its own right after a hunk": ours().replace(
        "-1;\n    return copy_read_1", "-1;\n    unlock();\n    return copy_read_1"
    ),
    "a statement of its own right before a hunk": ours().replace(
        "    if (size > 9)", "    unlock();\n    if (size > 9)"
    ),
}


@pytest.mark.parametrize("name", WRONG)
def test_the_file_must_have_those_hunks_and_nothing_else(split, name):
    assert not split(WRONG[name]).status.accepted


def test_one_parts_hunk_may_be_there_already(tmp_path):
    story = Story(
        tmp_path,
        {"read.c": functions("read", [1]), "write.c": functions("write", [4])},
        before={"read.c": functions("read"), "write.c": functions("write")},
        drift={"read.c": None, "write.c": None, "io.c": ours(writes=())},
    )
    assert story.judge({"io.c": ours()}).status == "equivalent"
    assert not story.judge({"io.c": ours(reads=())}).status.accepted


def listing(width, *more):
    names = [f"test{n}" for n in range(40)] + list(more)
    rows = [" ".join(names[at : at + width]) for at in range(0, len(names), width)]
    return "CASES = \\\n" + " \\\n".join(rows) + "\n"


def test_a_list_of_tests_is_followed_though_it_was_reflowed(tmp_path):
    theirs, our_list = "tests/Makefile.am", "tests/Makefile.inc"
    code = {"src/io.c": functions("read", [1])}
    story = Story(
        tmp_path,
        code | {theirs: listing(7, "test40")},
        before={"src/io.c": functions("read"), theirs: listing(7)},
        drift={theirs: "include Makefile.inc\n", our_list: listing(9)},
    )
    verdict = story.judge(code | {our_list: listing(9, "test40")})
    assert (verdict.status, verdict.path_map) == ("equivalent", {theirs: our_list})
    without_one = listing(9, "test40").replace("test3 ", "")
    assert codes(story.judge(code | {our_list: without_one})) == {"build_file_differs"}


def test_another_folders_list_is_not_ours_for_sharing_its_words(tmp_path):
    theirs, other = "xml/Makefile.am", "gif/Makefile.am"
    story = Story(
        tmp_path,
        {theirs: listing(7, "test40")},
        before={theirs: listing(7)},
        drift={theirs: None, other: listing(9)},
    )
    verdict = story.judge({other: listing(9, "test40")})
    assert not verdict.path_map and not verdict.status.accepted
