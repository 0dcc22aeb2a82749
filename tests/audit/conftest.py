import pytest
from support.layers import World


@pytest.fixture(scope="session")
def first_world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("world"))


@pytest.fixture
def world(first_world, tmp_path):
    return first_world.copied_to(tmp_path)
