"""How commands are batched, and which node runs them, changes neither an answer nor the log."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import product
from random import Random

import pytest

from callboard.application.board import Board, Options
from tests.properties import orders
from tests.properties.memory import Memory
from tests.properties.world import AGENTS, World, is_refusal
from tests.support.boards import App, ManualClock
from tests.support.rows import check_rebuild_changes_nothing


@dataclass
class Round:
    pause: int
    orders: list
    answers: list


async def open_nodes(stack, place, seed, count):
    """The nodes share their clock and their source of ids, so that runs can be compared to the letter."""
    clock, random, nodes = ManualClock(), Random(seed), []
    for _ in range(count):
        store = await stack.enter_async_context(place.site().store())
        board = await stack.enter_async_context(Board.open(store, Options(background=False), clock, random))
        nodes.append(App(board, clock, None))
    world = await World(nodes[0]).found(orders.settings(Random(seed)))
    await world.news()
    return world, nodes


async def begin(world, nodes, node, turn):
    await node.board.follower.catch_up()
    await node.pass_time(turn.pause)
    for each, name in product(nodes, AGENTS):
        world.show_up(name, each.board)


async def one_at_a_time(world, random):
    """Each command is chosen after the one before it has run, so the commands of a round build on each other."""
    memory, rounds, log = Memory(), [], []
    for _ in range(25):
        turn = Round(random.choice([1, 1, *orders.PAUSES]), [], [])
        await begin(world, [world.app], world.app, turn)
        for _ in range(random.randint(1, 12)):
            for event in await world.news():
                memory.note(event)
                log.append(event)
            order = orders.Orders(world, await world.look(), memory, random).any()
            order.key = random.choice([None, f"key-{len(rounds)}-{len(turn.orders)}"])
            if turn.orders and random.random() < 0.1:
                order = turn.orders[-1]
            turn.orders.append(order)
            turn.answers.append(await world.send(order))
        rounds.append(turn)
    return rounds, log + await world.news()


@pytest.mark.parametrize(("seed", "node_count"), [(1, 1), (2, 1), (3, 2), (4, 2)])
async def test_batches_on_any_node_agree_with_one_command_at_a_time(new_place, seed, node_count):
    random = Random(seed)
    async with AsyncExitStack() as stack:
        alone, _ = await open_nodes(stack, new_place(), seed, 1)
        rounds, expected_log = await one_at_a_time(alone, random)
        answers = [answer for turn in rounds for answer in turn.answers]
        assert 10 < sum(map(is_refusal, answers)) < len(answers) - 50

        world, nodes = await open_nodes(stack, new_place(), seed, node_count)
        commits, log = [], []
        for node in nodes:
            node.board.follower.listeners.append(commits.append)
        for turn in rounds:
            node = random.choice(nodes)
            await begin(world, nodes, node, turn)
            commits.clear()
            assert await asyncio.gather(*(world.send(order, node.board) for order in turn.orders)) == turn.answers
            assert len(commits) <= 1, "the round was not one batch"
            log += await world.news()

        assert log == expected_log
        assert await world.look() == await alone.look()
        await check_rebuild_changes_nothing(nodes[0].board.store)
