"""Patches that split one upstream commit between them, with another patch in between."""

import pytest
from support.layers import COPY, OTHER, SECOND_CVE, World, diff, header, with_check

TWICE = OTHER.replace("result + value", "result * 2")


def verdicts(world, first, between, second):
    world.recipe({"1.patch": first, "2.patch": between, "3.patch": second})
    return world.verdicts()


def test_parts_are_joined_across_a_patch_to_another_file(tmp_path):
    world = World(tmp_path, files={"src/third.c": "int third;\n"})
    old = COPY.replace("    touch(items);\n", "    touch(items);\n    later(items);\n")
    world.upstream.commit({"src/copy.c": old}, "Later", on=world.release)
    new = old.replace("    return items[index];", "    return items[index % count];")
    both = world.upstream.commit({"src/copy.c": new, "src/other.c": TWICE}, "Two flaws")
    world.upstream.git("branch", "both")
    ours = COPY.replace("items[index]", "items[index % count]")
    assert verdicts(
        world,
        header(both) + diff(COPY, ours),
        diff("int third;\n", "long third;\n", "src/third.c"),
        header(both, cve=SECOND_CVE) + diff(OTHER, TWICE, "src/other.c"),
    ) == {"1.patch": "equivalent", "3.patch": "equivalent"}


@pytest.mark.parametrize(("factor", "is_refused"), [("2", False), ("3", True)])
def test_parts_that_need_the_patch_between_them_are_refused_only_if_wrong(
    world, factor, is_refused
):
    both = world.upstream.commit(
        {"src/copy.c": with_check(), "src/other.c": TWICE}, "Two flaws", on=world.release
    )
    world.upstream.git("branch", "both")
    noted = OTHER.replace("value;\n}", "value; /* twice */\n}")
    world.recipe(
        {
            "1.patch": header(both) + diff(COPY, with_check()),
            "2.patch": diff(OTHER, noted, "src/other.c"),
            "3.patch": header(both, cve=SECOND_CVE)
            + diff(noted, noted.replace("+ value", f"* {factor}"), "src/other.c"),
        }
    )
    statuses = {row.status.value for row in world.rows().values()}
    assert ("divergent" in statuses) == is_refused
    assert is_refused or statuses == {"equivalent"}
