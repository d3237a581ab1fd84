import pytest

from tests.transfer.moving import Mover


@pytest.fixture
async def mover(app, admin):
    await admin.project()
    mover = Mover(app, admin)
    async with mover.client:
        yield mover
