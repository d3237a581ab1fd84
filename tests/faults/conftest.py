import pytest

from tests.support import postgres


@pytest.fixture
def postgres_programs():
    """For a test that crashes a cluster, and so cannot share one."""
    if postgres.programs() is None:
        pytest.skip(postgres.INSTALL)
