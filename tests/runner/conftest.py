from contextlib import closing

import pytest

from tests.runner.rig import Rig


@pytest.fixture
def rig(tmp_path):
    with closing(Rig(tmp_path)) as opened:
        yield opened


@pytest.fixture
async def task(live):
    await live.project()
    return await live.create("Paint the shed")


@pytest.fixture
async def agent(live):
    return await live.agent()
