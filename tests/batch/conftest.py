import pytest
from support.batches import Backports, Candidates
from support.operator import Operator


@pytest.fixture(scope="session")
def backports(tmp_path_factory):
    return Backports(tmp_path_factory.mktemp("backports"))


@pytest.fixture(scope="session")
def candidates(tmp_path_factory):
    return Candidates(tmp_path_factory.mktemp("candidates"))


@pytest.fixture
def operator(tmp_path):
    return Operator(tmp_path / "operator")
