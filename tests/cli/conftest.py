import pytest

from tests.cli.shell import Shell


@pytest.fixture
async def shell(live):
    """The admin's shell, in a workspace with the project API, whose `done` is gated."""
    await live.project(approvalRequired=["in_review->done"])
    return Shell(CALLBOARD_URL=live.url, CALLBOARD_TOKEN=live.secret)
