"""Properties of the diff and the three-way merge, on seeded random sequences."""

import random
from itertools import pairwise

import pytest

from patchwarden.syntax.tokens import diff as diffing
from patchwarden.syntax.tokens.diff import Edit, common_after, common_before, diff, merge


def edited(dice, items, alphabet):
    items = list(items)
    for _ in range(dice.randint(0, 6)):
        start = dice.randint(0, len(items))
        end = start + dice.choice((0, 1, 3, 60))
        block = items[start:end]
        items[start:end] = dice.choices(alphabet, k=dice.choice((0, 1, 4)))
        if dice.random() < 0.3:
            at = dice.randint(0, len(items))
            items[at:at] = block
    return items


def pairs():
    for seed in range(400):
        dice = random.Random(seed)
        alphabet = [chr(0x100 + n) for n in range(dice.choice((1, 2, 8, 2000)))]
        old = dice.choices(alphabet, k=dice.choice((0, 1, 10, 80, 600)))
        new = edited(dice, old, alphabet)
        yield ("".join(old), "".join(new)) if seed % 2 else (old, new)


@pytest.mark.parametrize("largest_table", [diffing._LCS_CELLS, 50])
def test_edits_are_ordered_and_apart_and_turn_old_into_new(largest_table, monkeypatch):
    monkeypatch.setattr(diffing, "_LCS_CELLS", largest_table)
    for old, new in pairs():
        edits, result, done = diff(old, new), [], 0
        for a0, a1, b0, b1 in edits:
            result += old[done:a0]
            assert len(result) == b0 <= b1 and a0 <= a1 and (a0 < a1 or b0 < b1)
            result += new[b0:b1]
            done = a1
        assert [*result, *old[done:]] == list(new)
        assert all(one.a1 < other.a0 for one, other in pairwise(edits))
        assert bool(edits) == (old != new)


def test_scattered_changes_to_distinct_items_are_found_exactly():
    for seed in range(50):
        dice = random.Random(seed)
        old = [f"line {n}" for n in range(dice.choice((30, 900)))]
        places = sorted(dice.sample(range(0, len(old), 2), 8))
        new = ["other" if at in places else item for at, item in enumerate(old)]
        assert diff(old, new) == [Edit(at, at + 1, at, at + 1) for at in places]


def scanned(old, new):
    most = min(len(old), len(new))
    return next((at for at in range(most) if old[at] != new[at]), most)


def test_common_runs_are_as_long_as_a_plain_scan_finds():
    for old, new in pairs():
        most = min(len(old), len(new))
        assert common_after(old, 0, new, 0, most) == scanned(old, new)
        tail = scanned(old[::-1], new[::-1])
        assert common_before(old, len(old), new, len(new), most) == tail


def merged(*versions):
    pieces = merge(*versions)
    return None if pieces is None else [item for piece in pieces for item in piece]


def test_a_change_on_one_side_or_on_both_is_the_result():
    for old, new in pairs():
        assert merged(old, old, new) == merged(old, new, old) == merged(old, new, new) == list(new)


def test_changes_merge_only_with_an_item_between_them():
    base = list(range(12))
    for ours in range(12):
        for theirs in range(12):
            sides = (
                [*base[:at], name, *base[at + 1 :]] for at, name in ((ours, 0.5), (theirs, 1.5))
            )
            changes = {ours: 0.5, theirs: 1.5}
            both = [changes.get(item, item) for item in base]
            assert merged(base, *sides) == (both if abs(ours - theirs) > 1 else None)
