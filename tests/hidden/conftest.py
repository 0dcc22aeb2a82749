import pytest
from support.operator import Operator


@pytest.fixture
def operator(tmp_path):
    return Operator(tmp_path / "operator")
