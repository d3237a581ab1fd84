"""Random commands. Most suit the board as it is, so that runs reach deep states; the rest suit nothing."""

from callboard.application.messages import access, attachments, claims, decisions, projects, tasks
from callboard.domain import instants
from tests.properties.world import AGENTS, FINAL, HUMANS, Order

STATUSES = ["todo", "in_progress", "input_required", "blocked", "in_review", *FINAL]
GATES = ["todo->in_progress", "*->canceled", "in_progress->todo", "*->todo", "*->blocked", "*->in_progress", "*->*"]
PAUSES = [1_000, 6_000, 31_000, 31_000, 61_000, 121_000, 16 * 60_000, 61 * 60_000]
_MOST_TASKS = 16


def some(random, chance, **choices):
    return {name: random.choice(values) for name, values in choices.items() if random.random() < chance}


def settings(random):
    gates = random.sample(GATES, random.choice([0, 0, 1, 1, 2])) + random.choice([[], ["in_review->done"]])
    return {"approvalRequired": gates} | some(
        random,
        0.5,
        leaseTtl=[60_000, 60_000, None],
        allowAgentAssignment=[True],
        allowAgentCancel=[True],
        completionBehavior=["needs_review"],
        maxReviewLoops=[0, 1],
        queueTtl=[50_000, 600_000],
        fallbackAgentId=["capped", "all-round"],
        planReview=["reviewer"],
    )


class Orders:
    """Each public method gives an order, or None if the board has no occasion for one."""

    def __init__(self, world, sight, memory, random):
        self.world, self.sight, self.memory, self.random = world, sight, memory, random

    def _pick(self, among):
        among = list(among)
        return self.random.choice(among) if among else None

    def _task(self):
        every = list(self.sight.tasks.values())
        return self._pick([task for task in every if task["status"] not in FINAL] * 2 + every)

    def _anyone(self):
        return self._pick([*AGENTS, *HUMANS])

    def _token(self, who, task):
        id, item, lease = self.world.ids[who], self.sight.item(task["id"]), task["lease"]
        if item and item["kind"] == "review" and item["agentId"] == id and item["leaseToken"]:
            return item["leaseToken"]
        return lease["token"] if lease and lease["holder"] == id else None

    def _on(self, who, task, kind, /, **body):
        return Order(who, kind, {"id": task["id"], "leaseToken": self._token(who, task), **body}, task["version"])

    def _later(self):
        return instants.from_millis(self.world.app.clock.at + 45_000)

    def _draft(self, depth):
        random = self.random
        draft = {"title": "Task"} | some(random, 0.4, autoAssign=[True], maxAgentLoops=[1, 2])
        draft |= some(random, 0.08, assignee=list(self.world.ids), requiredTools=[["git"], ["gpu"], ["none"]])
        draft |= some(random, 0.1, priority=[1, -1], rollUp=[False], notBefore=[self._later()], labels=[["a"]])
        draft |= some(
            random, 0.15, completionBehavior=["needs_review"], dependsOn=[[self._pick([0, *self.sight.tasks])]]
        )
        if depth and random.random() < 0.35:
            draft["subtasks"] = [self._draft(depth - 1) for _ in range(random.randint(1, 2))]
        return draft

    def create(self, who=None):
        if len(self.sight.tasks) >= _MOST_TASKS:
            return None
        who, random = who or self._anyone(), self.random
        if random.random() < 0.2:
            return Order(who, tasks.CreateTasks, {"tasks": [self._draft(0), self._draft(1)]})
        parent = some(random, 0.3, parentId=[None, *self.sight.tasks])
        return Order(who, tasks.CreateTask, self._draft(2) | parent)

    def claim(self):
        offered = [
            self.world.name_of(i["agentId"]) for i in self.sight.items if i["state"] == "queued" and i["agentId"]
        ]
        options = some(self.random, 0.1, kinds=[["review"], ["work", "plan"]], labels=[["a"]], leaseTtl=[5_000])
        return Order(self._pick([*AGENTS, *offered * 4]), claims.ClaimNext, options)

    def _plan(self, who, task):
        items = [
            {"title": "First"},
            {"title": "Second", "dependsOn": [0]} | some(self.random, 0.3, assigneeName=["worker"]),
        ]
        count = self._pick([0, 1, 2, 2]) if len(self.sight.tasks) < 2 * _MOST_TASKS else 0
        return self._on(who, task, decisions.SubmitPlan, summary="A plan", items=items[:count])

    def _review(self, who, task):
        return self._on(who, task, decisions.ReviewTask, action=self._pick(["approve", "reject"]), comment="Because")

    def _move(self, who, task, *statuses):
        return self._on(who, task, tasks.TransitionTask, to=self._pick(statuses))

    def _comment(self, who, task, kind):
        question = self.memory.questions.get(task["id"], "cmt_none") if kind == "answer" else None
        return self._on(who, task, attachments.AddComment, kind=kind, body="Text", replyTo=question)

    def work(self):
        """The next step of a holder."""
        holds = [(t["lease"]["holder"], t) for t in self.sight.tasks.values() if t["lease"]]
        running = [(holder, task) for holder, task in holds if task["status"] == "in_progress"]
        running += [
            (item["agentId"], self.sight.tasks[item["taskId"]])
            for item in self.sight.items
            if item["kind"] == "review" and item["leaseToken"]
        ]
        running += [
            (t["assignee"], t) for t in self.sight.tasks.values() if t["status"] == "in_progress" and not t["lease"]
        ]
        if not running:
            return None
        holder, task = self._pick(running * 5 + holds)
        who, roll, item = self.world.name_of(holder), self.random.random(), self.sight.item(task["id"])
        if item and (item["kind"], item["state"]) == ("rework", "queued") and roll > 0.5:
            return Order(who, claims.ClaimNext, {})
        if roll < 0.15 or (task["status"] == "input_required" and roll < 0.6):
            return self._on(who, task, claims.ReleaseTask, retry=self.random.random() < 0.7)
        if roll < 0.25:
            return self._comment(who, task, self._pick(["question", "comment"]))
        if item and item["kind"] == "review":
            return self._review(who, task)
        if (item and item["kind"] == "plan") or roll < 0.3:
            return self._plan(who, task)
        return self._move(who, task, *["done"] * 6, "in_review", "failed")

    def attend(self):
        """A human deals with an entry of the inbox."""
        if not (entry := self._pick(self.sight.inbox)):
            return None
        who, task = self._pick(HUMANS), self.sight.tasks[entry["taskId"]]
        if entry["approvalId"]:
            body = {"id": entry["approvalId"], "decision": self._pick(["approved", "approved", "rejected"])}
            return Order(who, decisions.DecideApproval, body, task["version"])
        if entry["kind"] == "review":
            return self._review(who, task)
        if entry["kind"] == "question" and task["id"] in self.memory.questions:
            return self._comment(self._anyone(), task, "answer")
        return self._move(who, task, "todo", "todo", "todo", "in_progress", "canceled")

    def _anything(self, who, task):
        random, pick, other = self.random, self._pick, self._task()

        def on(kind, /, **body):
            return self._on(who, task, kind, **body)

        def edit():
            choices = {
                "assignee": [None, who, *self.world.ids],
                "parentId": [None, other["id"]],
                "rollUp": [True, False],
                "autoAssign": [True, False],
                "requiredTools": [[], ["gpu"]],
                "completionBehavior": ["auto_done", "needs_review"],
                "notBefore": [None, self._later()],
                "maxAgentLoops": [1, 20],
                "priority": [0, 2],
                "progress": ["half"],
            }
            name = pick([*choices, "assignee", "parentId"])
            return on(tasks.UpdateTask, **{name: pick(choices[name])})

        def several():
            rows = [
                {"id": t["id"], "expectedVersion": t["version"], "leaseToken": self._token(who, t)}
                for t in (task, other)
            ]
            change = {"status": pick(STATUSES)} | some(random, 0.3, assignee=[None, who], priority=[1])
            return Order(who, tasks.UpdateTasks, {"tasks": rows, **change})

        def decide():
            id = pick([each["id"] for each in self.sight.approvals if each["taskId"] == task["id"]]) or "apr_none"
            return Order(who, decisions.DecideApproval, {"id": id, "decision": "approved"}, task["version"])

        def attach():
            return pick(
                [
                    on(attachments.AddArtifact, name="a", mediaType="text/plain", content={"text": "x"}),
                    on(pick([attachments.AddLink, attachments.RemoveLink]), kind="url", ref="r"),
                    on(pick([attachments.AddLabel, attachments.RemoveLabel]), labelId="a"),
                ]
            )

        depended_on = pick(self.memory.dependencies[task["id"]]) or other["id"]
        return pick(
            [
                *[lambda: self._move(who, task, *STATUSES, "todo", "in_progress", "blocked")] * 7,
                *[edit] * 3,
                several,
                decide,
                attach,
                lambda: self._comment(who, task, pick(["comment", "question", "answer"])),
                lambda: self._review(who, task),
                lambda: self._plan(who, task),
                lambda: on(claims.ClaimTask),
                lambda: on(pick([claims.RenewLease, claims.ReleaseTask, claims.ReclaimTask])),
                lambda: on(decisions.DecomposeTask),
                lambda: on(attachments.AddDependency, dependsOnId=other["id"]),
                lambda: on(attachments.RemoveDependency, dependsOnId=depended_on),
            ]
        )()

    def meddle(self):
        """An agent tries anything, above all where a human's word is awaited, and now and then with an old token."""
        waiting = [self.sight.tasks[entry["taskId"]] for entry in self.sight.inbox]
        if not (task := self._pick([*waiting, self._task()])):
            return None
        holder = [self.world.name_of(task["lease"]["holder"])] * 5 if task["lease"] else []
        order = self._anything(self._pick([*AGENTS, *holder]), task)
        if "leaseToken" in order.body and self.random.random() < 0.1:
            order.body["leaseToken"] = self._pick(self.memory.tokens[task["id"]])
        return order

    def steer(self):
        return (task := self._task()) and self._anything(self._pick(HUMANS), task)

    def interrupt(self):
        """A human changes what work under way rests on."""
        every = self.sight.tasks
        if not (task := self._pick(t for t in every.values() if t["lease"] or self.sight.item(t["id"]))):
            return None
        who, other = self._pick(HUMANS), self._task()
        rests_on = self._pick(
            [*self.sight.ancestors(task["id"]), *map(every.get, self.memory.dependencies[task["id"]])]
        )
        return self._pick(
            [
                *[self._on(who, task, attachments.AddDependency, dependsOnId=other["id"])] * 2,
                self._move(who, rests_on or task, "todo", "blocked", "canceled", "in_progress"),
                self._move(who, task, "blocked", "in_review", "input_required", "done"),
                self._on(who, task, claims.ReclaimTask),
                self._on(who, task, tasks.UpdateTask, assignee=self._pick([None, *self.world.ids])),
                self._on(who, other, tasks.UpdateTask, parentId=task["id"]),
            ]
        )

    def administer(self):
        agent, roll = self._pick(AGENTS), self.random.random()
        if roll < 0.1:
            return Order("admin", access.DisablePrincipal, {"id": agent})
        if roll < 0.4:
            return Order("admin", access.UpdatePrincipal, {"id": agent, "tools": self._pick([[], ["git", "gpu"]])})
        return Order("admin", projects.UpdateProject, {"id": "P", "settings": settings(self.random)})

    def proceed(self):
        """Whatever moves the work on."""
        return self._pick([self.claim, self.claim, self.work, self.work, self.work, self.attend])() or self.claim()

    def any(self):
        kinds = (
            [self.proceed] * 20 + [self.meddle] * 6 + [self.steer, self.create, self.interrupt] * 3 + [self.administer]
        )
        return self._pick(kinds)() or self.claim()
