import pytest

from support.fleet import Fleet, Temporal


@pytest.fixture(scope="module")
def temporal():
    with Temporal() as made:
        yield made


@pytest.fixture
def fleet(project, temporal):
    with Fleet(project, temporal) as made:
        yield made
