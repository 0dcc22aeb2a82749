"""Seeded patches on drifted files, applied by real GNU patch and by us."""

import random
import re
from collections import Counter

import pytest
from support.gnu_patch import by_gnu, by_us, entries, files_of, run_gnu, tree_of
from support.random_patches import damaged, resaved, story

from patchwarden.errors import PatchwardenError
from patchwarden.source.patch import apply_what_fits, parse_patch

REPORT = re.compile(
    r"Hunk #(\d+) succeeded at (\d+)(?: with fuzz (\d+))?(?: \(offset (-?\d+) lines?\))?"
)


@pytest.fixture(scope="module")
def stories(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stories")
    told = (story(random.Random(seed), folder / str(seed)) for seed in range(500))
    return [(files, patch, options) for files, patch, options in told if patch]


def test_each_hunk_lands_on_the_same_line_or_fails_alike(stories):
    seen = Counter()
    for files, patch, options in stories:
        done, theirs = run_gnu(files, patch, **options)
        applied = apply_what_fits(tree_of(files), parse_patch(patch, name="p"), **options)
        assert bool(applied.failures) == bool(done.returncode), patch
        assert files_of(applied.tree) == theirs, patch
        moved = [
            (p.hunk, p.line, p.fuzz, p.offset) for p in applied.placements if p.fuzz or p.offset
        ]
        reported = REPORT.findall(done.stdout.decode())
        assert moved == [tuple(int(number or 0) for number in hunk) for hunk in reported], patch
        seen.update(fuzz=any(m[2] for m in moved), offset=any(m[3] for m in moved))
        seen.update(failed=bool(applied.failures), changed=theirs != entries(files))
    assert min(seen.values()) >= 40, seen


@pytest.mark.parametrize("spoil", [resaved, damaged])
def test_whatever_we_apply_is_what_gnu_patch_makes(stories, spoil):
    dice, applied = random.Random(0), 0
    for files, patch, options in stories * 3:
        patch = spoil(dice, patch)
        ours = by_us(files, patch, **options)
        if isinstance(ours, PatchwardenError):
            continue
        theirs = by_gnu(files, patch, **options)
        if theirs is None and not patch.endswith(b"\n"):
            theirs = by_gnu(files, patch + b"\n", **options)
        assert ours == theirs, patch
        applied += 1
    assert applied >= 150
