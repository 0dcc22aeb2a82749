from types import SimpleNamespace

import pytest
from support.repos import Repo


@pytest.fixture
def story(tmp_path):
    """Three commits on main, and a forgery beside the last."""
    repo = Repo(tmp_path / "repo")
    first = repo.commit({"src/a.c": "one\n", "README": "read me\n"})
    second = repo.commit({"src/a.c": "two\n"})
    forged = repo.commit({"src/a.c": "forged\n"}, on=second)
    repo.git("checkout", "-q", "main")
    third = repo.commit({"src/a.c": "three\n"})
    return SimpleNamespace(repo=repo, first=first, second=second, third=third, forged=forged)
