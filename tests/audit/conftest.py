import pytest
from support.layers import World


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)
