"""Two agents, one on REST and one on MCP, take a task to a human's approval while a reader follows the log."""

import asyncio

import pytest

from tests.acceptance.streams import stream, until
from tests.support import mcp
from tests.support.api import Refused

PATHS = {"claim": "claim", "comment": "comments", "artifact": "artifacts", "release": "release"}


def on_rest(agent):
    async def act(verb, id, **body):
        try:
            return await agent.post(f"/tasks/{id}/{PATHS.get(verb, verb)}", **body)
        except Refused as refused:
            return {"error": {"code": refused.code}}

    return act


def on_mcp(tools):
    async def act(verb, id, **body):
        return (await tools.raw(f"board_{verb}", id=id, **body))[1]

    return act


@pytest.mark.parametrize("generation", mcp.GENERATIONS)
async def test_agents_race_ask_hand_over_and_a_human_approves(live, generation):
    await live.project(approvalRequired=["in_review->done"])
    agents, human = [await live.agent(), await live.agent()], await live.human()
    async with mcp.connect(live.url, agents[1].secret, generation) as tools:
        acts = [on_rest(agents[0]), on_mcp(tools)]

        async with stream(live) as events:
            key = (await human.create("Add a login"))["key"]
            claims = await asyncio.gather(*(act("claim", key) for act in acts))
            (won,) = (number for number, claim in enumerate(claims) if "task" in claim)
            assert claims[1 - won]["error"]["code"] == "claim_conflict"
            first, second = acts[won], acts[1 - won]
            old = {"leaseToken": claims[won]["task"]["lease"]["token"]}
            asked = await first("comment", key, kind="question", body="Which hash?", **old)
            assert asked["task"]["status"] == "input_required"
            seen = await until(events, (await live.items("/events"))[-2]["seq"])

        answered = await second("comment", key, kind="answer", body="Argon2", replyTo=asked["comment"]["id"])
        assert answered["task"]["status"] == "in_progress"
        design = {"name": "design.md", "mediaType": "text/markdown"}
        await first("artifact", key, **design, content={"text": "Draft"}, **old)

        async with stream(live, seen[-1]["seq"], after=0) as events:
            await first("release", key, message="The form is left", **old)
            taken = await second("claim", key)
            assert "Argon2" in taken["brief"] and "The form is left" in taken["brief"]
            assert (await first("transition", key, to="done", **old))["error"]["code"] == "lease_lost"
            new = {"leaseToken": taken["task"]["lease"]["token"]}
            assert (await second("artifact", key, **design, content={"text": "All"}, **new))["artifact"]["version"] == 2
            finished = await second("transition", key, to="done", **new)
            assert (finished["task"]["status"], finished["approval"]["state"]) == ("in_review", "pending")
            assert (await human.decide(finished["approval"]))["task"]["status"] == "done"
            log = await live.items("/events")
            seen += await until(events, log[-1]["seq"])

        assert seen == log
        assert (await tools.call("board_get", id=key))["task"] == await human.get(f"/tasks/{key}")
    assert [event["actor"] for event in log if event["type"] == "task_claimed"] == [agents[won].id, agents[1 - won].id]
    assert [event["actor"] for event in log if event["type"] == "approval_approved"] == [human.id]
