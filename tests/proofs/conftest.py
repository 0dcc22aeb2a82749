"""Shrinking, patience and repeats each take dozens of sandboxes, so only some tests have them."""

import pytest

from patchwarden.proofs.search import confirming


@pytest.fixture
def confirmed_once(monkeypatch):
    again = confirming._again
    monkeypatch.setattr(confirming, "_again", lambda trees, trials, runs=0: again(trees, trials, 1))


@pytest.fixture
def unshrunk(monkeypatch):
    monkeypatch.setattr("patchwarden.proofs.search.run.shrunk", lambda _, found: found)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("patchwarden.limits.proofs.FUNCTION_PATIENCE", 1)
