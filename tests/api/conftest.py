import pytest

import pathways
from pathways.data.drawings import Drawing, Figure


@pytest.fixture(scope="session")
def model(tiny):
    return pathways.load("smolvlm", model__path=tiny())


@pytest.fixture
def circle():
    return Drawing((Figure("red", "circle", "centre"),), 96).load()


@pytest.fixture
def square():
    return Drawing((Figure("blue", "square", "left"),), 96).load()
