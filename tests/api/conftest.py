"""A module's tests share one in-process board for each engine. Each gets a workspace with the project API."""

import pytest_asyncio

from tests.support.boards import open_app


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def app(new_place):
    async with open_app(new_place()) as running:
        yield running


@pytest_asyncio.fixture(loop_scope="module")
async def admin(app, request):
    founder = await app.workspace(request.node.name[:500])
    await founder.project("API")
    return founder


@pytest_asyncio.fixture(loop_scope="module")
async def agent(admin):
    return await admin.agent()


@pytest_asyncio.fixture(loop_scope="module")
async def rival(admin):
    return await admin.agent()
