"""Short ways to bring a task to where a test starts."""

SECOND, MINUTE = 1_000, 60_000
DONE_GATE = ["in_review->done"]


def place_of(task):
    return task["blockedReason"] or task["status"]


class Crew:
    def __init__(self, app, admin):
        self.app, self.admin, self.pass_time = app, admin, app.pass_time

    async def agent(self, *roles, online=False, **profile):
        agent = await self.admin.agent(roles=list(roles or ["worker"]), **profile)
        if online:
            await agent.get("/me")
        return agent

    async def where(self, task):
        """The task's status now, or why it is blocked."""
        return place_of(await self.admin.task(task))

    async def items(self, task, *fields):
        found = await self.admin.items("/queue", task=task["id"])
        return [tuple(item[name] for name in fields or ("kind", "state")) for item in found]

    async def offered_to(self, task):
        (item,) = await self.admin.items("/queue", task=task["id"], state="queued")
        return item["agentId"]

    async def inbox(self):
        return [(entry["kind"], entry["taskId"]) for entry in await self.admin.items("/inbox")]

    async def finish(self, worker, task):
        return await worker.move(await worker.claim(task), "done", message="Finished")

    async def in_review(self, worker, **fields):
        task = await self.admin.create(completionBehavior="needs_review", **fields)
        return (await self.finish(worker, task))["task"]

    async def review(self, reviewer, task, action, comment="Add a test"):
        """An agent first claims the review item."""
        if reviewer is self.admin:
            return await reviewer.write(task, "/reviews", action=action, comment=comment)
        token = (await reviewer.post(f"/tasks/{task['id']}/claim"))["item"]["leaseToken"]
        return await reviewer.post(f"/tasks/{task['id']}/reviews", action=action, comment=comment, leaseToken=token)

    async def plan(self, planner, task, *items):
        return await planner.write(await planner.claim(task), "/plans", summary="In steps", items=list(items))

    async def subtasks(self, task):
        return sorted(await self.admin.items("/tasks", parentId=task["id"]), key=lambda each: each["number"])
