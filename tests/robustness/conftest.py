import httpx
import pytest

from callboard.application.call import Call
from callboard.application.messages.access import FoundWorkspace
from tests.support.api import Api
from tests.support.servers import Server

MEMORY_KIB = 640 * 1024


@pytest.fixture(scope="session")
def capped_server(new_place):
    """A real server that gets a MemoryError past the cap. It has a courier, so it is sent no generated input."""
    place = new_place()
    server = Server(place)
    server.command = ["sh", "-c", f'ulimit -d {MEMORY_KIB} && exec "$@"', "sh", *server.command]
    server.place = place
    with server:
        yield server


@pytest.fixture
async def capped(capped_server):
    """The admin of a new workspace on that server, with the project API."""
    async with capped_server.place.site().board() as board:
        founding = await board.send(FoundWorkspace(name="test", admin_name="admin"), Call(None))
    async with httpx.AsyncClient(base_url=capped_server.url, verify=False, timeout=120) as http:
        admin = Api(http, founding.secret, founding.principal.id, founding.token.id)
        await admin.project()
        yield admin
