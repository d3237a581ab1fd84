"""What no step may do, checked event by event."""

from dataclasses import dataclass

from callboard.application.messages import access, claims, decisions, tasks
from callboard.application.messages.attachments import AddComment
from tests.properties.memory import Memory
from tests.properties.world import AGENTS, FINAL, HUMANS, Order, Sight

_MOVES = (tasks.TransitionTask, tasks.UpdateTasks)
_VERDICTS = (decisions.DecideApproval, decisions.ReviewTask)
_CAUSE_MOVES = (*_MOVES, AddComment, claims.ReleaseTask, claims.ReclaimTask, decisions.DecomposeTask)
_LIFTED_BY_THE_BOARD = ("dependencies", "subtasks", "subtask_failed")


@dataclass
class Step:
    """An accepted order, or with None the passing of time."""

    order: Order | None
    before: Sight
    after: Sight
    memory: Memory

    def __post_init__(self):
        order = self.order
        self.kind, self.body = (order.kind, order.body) if order else (None, {})
        self.by_human = order is not None and order.who in HUMANS
        self.approval = self.memory.approvals.get(self.body.get("id"))
        rows = self.body["tasks"] if self.kind is tasks.UpdateTasks else [self.body]
        self.named = {self.approval["taskId"]} if self.approval else {row.get("id") for row in rows}
        self.moved = set()

    def check(self, events):
        self._check_fence()
        for event in events:
            if check := getattr(self, f"_on_{event['type']}", None):
                check(event["taskId"], event["data"], event["actor"])
            self.memory.note(event)
        self._check_fields()

    def _check_fence(self):
        token = self.body.get("leaseToken")
        if token and self.kind is not claims.ClaimTask:
            id = self.body["id"]
            lease, item = self.before.tasks[id]["lease"], self.before.item(id)
            assert token in (lease and lease["token"], item and item["leaseToken"]), "an old token was accepted"

    def _check_fields(self):
        for id, old in self.before.tasks.items():
            new = self.after.tasks[id]
            if _without_renewal(old) != _without_renewal(new):
                assert new["version"] > old["version"], "a change left the version alone"
            if self.kind is claims.RenewLease or (self.kind is AddComment and self.body["kind"] == "comment"):
                assert new["version"] == old["version"], "a renewal or a plain comment raised the version"
            if not self.by_human:
                above = [each["id"] for each in self.before.ancestors(id) if each["blockedReason"] == "manual"]
                if self.memory.stopped.intersection(above):
                    assert new["parentId"] == old["parentId"], "an agent took a task out from under a human's block"
                assert new["maxAgentLoops"] <= old["maxAgentLoops"]
                assert (old["completionBehavior"], new["completionBehavior"]) != ("needs_review", "auto_done")

    def _on_task_claimed(self, id, data, actor):
        memory, old = self.memory, self.before.tasks[id]
        assert id not in memory.holders, "two holders"
        continues = old["lease"] and old["lease"]["holder"] == actor
        if data["lease"]["kind"] != "plan" and not continues and self.before.gated("todo", "in_progress"):
            assert memory.cleared.pop(id, None) == actor, "a claim passed the gate"
        if (cap := AGENTS.get(self.order.who, {}).get("maxConcurrency")) and not continues:
            held = [t for t in self.after.tasks.values() if t["lease"] and t["lease"]["holder"] == actor]
            assert sum(task["status"] == "in_progress" for task in held) <= cap

    def _on_review_added(self, id, data, actor):
        if not self.by_human:
            item = self.before.item(id)
            assert (item["kind"], item["agentId"]) == ("review", actor), "a review without the item"
            assert actor not in self.memory.workers[id], "an agent reviewed its own work"
            if self.before.tasks[id]["blockedReason"] == "plan":
                assert self.before.settings.get("planReview") == "reviewer", "an agent decided a plan"

    def _on_approval_approved(self, id, data, actor):
        assert self.kind in _VERDICTS
        assert self.by_human or self.memory.approvals[data["id"]]["action"] == "plan", "an agent decided"

    _on_approval_rejected = _on_approval_approved

    def _on_task_transitioned(self, id, data, actor):
        source, to, reason = data["from"], data["to"], data["blockedReason"]
        old = self.before.tasks.get(id)
        first = old is not None and id not in self.moved
        self.moved.add(id)
        direct = first and id in self.named
        if source in FINAL:
            assert direct and self.kind in (*_MOVES, decisions.DecideApproval), "a final state did not stay"
        if id in self.memory.stopped and to != "canceled":
            assert self.by_human and id in self.named, "what a human stopped was restarted"
        if first and old["blockedReason"] == "plan" and to != "canceled":
            assert direct and self.kind in _VERDICTS, "a plan's block ended without a decision"
        if to == "done":
            self._check_done(id)
        elif self.before.gated(source, to) and self.kind is not decisions.DecideApproval:
            assert not self._is_callers_move(id, source, to, reason, direct), "a move passed its gate"
        if direct and self.kind in _MOVES and source == "in_progress" and to in ("in_review", "done"):
            self.memory.workers[id].add(actor)
        self._note_stop(id, to, reason)

    def _check_done(self, id):
        gates = self.before.settings.get("approvalRequired", ())
        if any(gate.endswith(("->done", "->*")) for gate in gates):
            assert self.by_human and self.kind in _VERDICTS and id in self.named, "done without a human"
        if self.after.tasks[id]["completionBehavior"] == "needs_review":
            assert id in self.memory.reviewed, "done without a review"
        assert all(task["status"] in ("done", "canceled") for task in self.after.subtasks(id))
        assert all(self.after.tasks[other]["status"] == "done" for other in self.memory.dependencies[id])

    def _is_callers_move(self, id, source, to, reason, direct):
        if to == "canceled" or reason == "manual":
            return True
        if not direct or reason:
            return False
        old, item = self.before.tasks[id], self.before.item(id)
        if self.kind is decisions.SubmitPlan:
            return not (item and item["kind"] == "plan")
        asked = self.body.get("to") or self.body.get("status")
        if self.kind in _MOVES and (asked != to or (to == "in_progress" and not old["lease"] and not self.by_human)):
            return False  # Finishing and claiming have their own checks.
        if self.kind is tasks.UpdateTasks:
            # One change of a batch may make the board move another of its tasks.
            unassigned = "assignee" in self.body and source == "in_progress" and not old["lease"]
            return not unassigned and old["blockedReason"] not in _LIFTED_BY_THE_BOARD
        return self.kind in _CAUSE_MOVES

    def _note_stop(self, id, to, reason):
        blocker = self.by_human and self.kind is not access.DisablePrincipal
        if self.approval and self.body["decision"] == "approved":
            blocker = (self.approval["requestedBy"] or "").startswith("usr_")
        approved = to == "done" and self.by_human and self.kind in _VERDICTS and id in self.named
        if to == "canceled" or reason in ("escalated", "no_agent") or approved or (reason == "manual" and blocker):
            self.memory.stopped.add(id)
        else:
            self.memory.stopped.discard(id)


def _without_renewal(task):
    return task | {"lease": task["lease"] and task["lease"]["token"], "version": None, "updatedAt": None}
