"""The longest chain and the largest trees, on a server with capped memory. tests/benchmarks/graphs.py times them."""

import pytest

from tests.robustness import graphs
from tests.robustness.twins import EFFORT
from tests.support.api import refusal


@pytest.fixture
def size(capped_server):
    """The walks are the same code on both databases, so a quick run gives one only enough to overflow a stack."""
    return 1_500 if capped_server.place.db and EFFORT == 1 else graphs.SIZE


async def ready(admin):
    return [task["id"] for task in await admin.items("/tasks", ready=True)]


async def test_a_chain_grows_at_either_end_refuses_to_close_and_is_finished_in_order(capped, size):
    late, early = await graphs.grow_at_end(capped, size // 2), await graphs.grow_at_start(capped, size // 2)
    await graphs.depend(capped, late[0], early[-1])
    chain = early + late
    assert await ready(capped) == chain[:1]

    cycle = await refusal(graphs.depend(capped, chain[0], chain[-1]))
    assert cycle.code == "cycle" and len(cycle.message) < 500
    assert set(cycle.details["path"]) == set(chain) and len(cycle.details["path"]) == size + 1

    tasks = {task["id"]: task for task in await capped.items("/tasks")}
    await graphs.move(capped, [tasks[id] for id in chain[:-1]], "done")
    assert await ready(capped) == chain[-1:]
    await graphs.move(capped, [tasks[chain[-1]]], "done")
    assert await graphs.counts(capped) == {"done": size}


async def test_the_widest_tree_takes_no_more_and_is_canceled_whole(capped):
    root_id, *_ = await graphs.wide_tree(capped, graphs.SIZE)
    full = await refusal(capped.create(parentId=root_id))
    assert (full.status, full.details["limit"]) == (422, graphs.SIZE)

    await capped.move(await capped.get(f"/tasks/{root_id}"), "canceled")
    assert await graphs.counts(capped) == {"canceled": graphs.SIZE}


async def test_the_deepest_tree_is_canceled_whole(capped, size):
    root, leaf = await graphs.deep_tree(capped, size)
    assert await ready(capped) == [leaf["id"]]

    await capped.move(root, "canceled")
    assert await graphs.counts(capped) == {"canceled": size}
    assert (await refusal(capped.move(leaf, "todo"))).code == "conflict"


async def test_a_batch_cancels_a_deep_tree_from_the_bottom_up(capped):
    await graphs.deep_tree(capped, 300)
    upwards = sorted(await capped.items("/tasks"), key=lambda task: -task["number"])
    await graphs.move(capped, upwards, "canceled")
    assert await graphs.counts(capped) == {"canceled": 300}


async def test_a_tree_deeper_than_any_stack_is_finished_by_its_leaf(capped):
    _, leaf = await graphs.deep_tree(capped, 1_100)
    await capped.move(leaf, "done")
    assert await graphs.counts(capped) == {"done": 1_100}
