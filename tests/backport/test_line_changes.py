"""The lines that differ, where large files are cut at the text that they share."""

import random
from collections import Counter

import pytest

from patchwarden.backport.gather.line_changes import changed_lines, first_added


def text(lines):
    return "\n".join(lines).encode()


def test_edits_far_apart_in_a_large_file_are_found_in_order():
    old = [f"statement({number});" for number in range(5_000)]
    new = ["first", *old[:1_000], "changed", *old[1_001:2_500], *old[2_503:], "last"]

    removed, added = changed_lines(text(old), text(new))

    assert removed == [old[number].encode() for number in (1_000, 2_500, 2_501, 2_502)]
    assert added == [b"first", b"changed", b"last"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (b"a\nb\n", b"a\nb\n", ([], [])),
        (b"", b"a\n", ([], [b"a"])),
        (b"a\nbc\nd", b"a\nbcbc\nd", ([b"bc"], [b"bcbc"])),
        (b"a\nb", b"a\nb\n", ([], [b""])),
    ],
)
def test_a_change_is_whole_lines(old, new, expected):
    assert changed_lines(old, new) == expected


@pytest.mark.parametrize("variety", [2, 30, 10_000])
def test_the_changed_lines_account_for_every_difference(variety):
    for seed in range(60):
        dice = random.Random(seed)
        old = [f"line {dice.randrange(variety)}" for _ in range(dice.choice((5, 900, 3_000)))]
        new = old.copy()
        for _ in range(dice.randint(1, 8)):
            at, source = dice.randint(0, len(new)), dice.randrange(len(old))
            copied = old[source : source + dice.choice((0, 1, 200))]
            new[at : at + dice.choice((0, 1, 200))] = [*copied, f"new {at}"]

        removed, added = changed_lines(text(old), text(new))

        before, after = (Counter(text(lines).split(b"\n")) for lines in (old, new))
        assert Counter(removed) <= before and Counter(added) <= after
        assert before - Counter(removed) == after - Counter(added)


def test_one_of_two_blocks_that_change_places_is_added_wherever_the_text_could_be_cut():
    first, middle, last = (
        [f"<p>{name} paragraph number {number} of the manual</p>" for number in range(count)]
        for name, count in (("first", 100), ("middle", 70), ("last", 100))
    )
    old, new = text(first + middle + last), text(middle + first + last[:-1] + ["end"])
    assert first_added(lambda line: b"first" in line, old, new) == 71
    assert first_added(lambda line: b"middle" in line, old, new) is None
