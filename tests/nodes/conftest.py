"""Three real servers, started at the same moment on one empty PostgreSQL database."""

import asyncio
import json
from contextlib import ExitStack
from dataclasses import dataclass

import httpx
import pytest

from callboard.application.call import Call
from callboard.application.messages.access import FoundWorkspace
from tests.faults.processes import Node, start_together
from tests.support.api import Api
from tests.support.boards import Place


@dataclass
class Fleet:
    place: Place
    nodes: list[Node]
    greetings: list[str]


@pytest.fixture(scope="module")
def fleet(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nodes")
    (folder / "config.json").write_text(json.dumps({"webhookNetworks": ["127.0.0.1"]}))
    place = Place(folder, cluster.new_database())
    nodes = [Node(folder, ["--data", str(folder), *place.flags()]) for _ in range(3)]
    with ExitStack() as stack:
        for node in nodes:
            stack.callback(node.kill)
        yield Fleet(place, nodes, asyncio.run(start_together(nodes)))


@pytest.fixture
async def on(fleet):
    """`on(number, caller)` is that caller at that node, wherever the node listens now."""
    async with httpx.AsyncClient(timeout=70, limits=httpx.Limits(max_connections=None)) as http:

        def at(number, caller):
            return Api(_AtNode(http, fleet.nodes[number]), caller.secret, caller.id, caller.token_id)

        yield at


@dataclass
class _AtNode:
    http: httpx.AsyncClient
    node: Node

    def request(self, method, path, **options):
        return self.http.request(method, self.node.url + path, **options)

    def stream(self, method, path, **options):
        return self.http.stream(method, self.node.url + path, **options)


@pytest.fixture
async def admin(fleet, on):
    """The admin of a new workspace with one project, at node 0."""
    async with fleet.place.site().board() as board:
        founding = await board.send(FoundWorkspace(name="test", admin_name="admin"), Call(None))
    admin = on(0, Api(None, founding.secret, founding.principal.id, founding.token.id))
    await admin.project()
    return admin
