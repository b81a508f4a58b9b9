import pytest

from tests.serving import opened


@pytest.fixture
def tab():
    with opened() as own:
        yield own
