"""Upstream's message ties a commit to a CVE only if it says that the commit fixes it."""

from types import SimpleNamespace

import pytest
from support.layers import COPY, CVE, diff, header, with_check, with_guard

from patchwarden.claims.other_cves import is_said_to_fix

CLAIMS = (
    "Check the length ({})",
    "Fix for {}",
    "Fix a use-after-free ({})",
    "parser: Complete fix for {}",
    "[{}] Do not copy too much",
    "Check\n\n{}",
    "Check\n\nCVE: {}\nSigned-off-by: A Person <a@example.org>",
    "Check\n\nBug: https://example.org/docs/{}.html",
    "Check\n\nThe length was not checked. This\nfixes {}, which was found by a fuzzer.",
    "Check\n\n{} was assigned to this flaw in the parser.",
)
MENTIONS = (
    "Fix a regression from the fix for {}",
    "Allow empty names\n\nSince {} was fixed, empty names are refused.",
    "Allow empty names\n\nThe check that was added for {} refuses empty names.",
    "Follow-up to {}",
    "Check\n\nThis is similar to {}, but in the writer.",
    "Check\n\nFound while working on {}.",
    "Check\n\nThis does not fix {}.",
    "Check\n\nSee also: {}",
    "Add a test for {}",
    'Revert "Fix {}"',
)


@pytest.mark.parametrize("message", [*CLAIMS, *MENTIONS])
def test_a_claim_is_told_from_a_mention(message):
    commit = SimpleNamespace(message=message.format(CVE))
    assert is_said_to_fix([commit], CVE) == (message in CLAIMS)


@pytest.mark.parametrize(("words", "tie"), [("Fixes", "upstream_message"), ("Unlike", "patch")])
def test_a_row_says_which_it_is(world, words, tie):
    fix = world.upstream.commit({"src/copy.c": with_guard(with_check())}, f"Guard\n\n{words} {CVE}")
    world.recipe({"fix.patch": header(fix) + diff(COPY, with_guard())})
    assert world.rows()["fix.patch"].cve_ties == {CVE: tie}
