import pytest

from tests.support.serving import opened


@pytest.fixture
def tab():
    with opened() as own:
        yield own
