"""What the end of the command means for its task."""

from collections.abc import Callable
from dataclasses import dataclass

from ...domain.values import Wait
from ...projections.views import TaskView
from ..client import (
    AddArtifact,
    ApprovalState,
    BoardError,
    Claim,
    Client,
    Content,
    GetTask,
    ListApprovals,
    RenewLease,
    Status,
    TransitionTask,
    WorkKind,
)
from .output import Output

_ARTIFACTS = {WorkKind.PLAN: "plan.log", WorkKind.REVIEW: "review.log"}
_WAIT_SECONDS = 30


async def wait_at_gate(client: Client, task: TaskView, say: Callable[[str], None]) -> None:
    """Returns when no claim or move of the task waits for a human any more."""
    status = task.status
    while task.status is status:
        if not (await client.send(ListApprovals(task=task.id, state=[ApprovalState.PENDING]))).items:
            return
        say("waits for a human's approval")
        version = task.version
        while task.version == version:
            task = await client.send(GetTask(id=task.id, after_version=version, wait_seconds=_WAIT_SECONDS))


@dataclass
class Report:
    client: Client
    claim: Claim
    output: Output
    say: Callable[[str], None]

    async def stopped(self, why: str) -> None:
        """The runner ended the command, through no fault of the task's."""
        self.say(f"stopped: {why}")
        await self.claim.refresh()
        await self._keep_output(holding=self.claim.holds)
        await self.claim.release(f"The command was stopped: {why}.")

    async def exited(self, status: int | None) -> None:
        """None is the timeout."""
        claim = self.claim
        standing = await claim.refresh()
        await self._keep_output(holding=claim.holds or standing.lapsed)
        task = await self._still_held() if claim.holds or claim.lapsed else None
        if task is None:
            self.say(f"ended: {standing.outcome or 'its lease is over'}")
        elif status != 0:
            how = "timed out" if status is None else f"exited with status {status}"
            await self._fail(f"The command {f'was killed by signal {-status}' if status and status < 0 else how}.")
        elif claim.kind is WorkKind.REVIEW:
            await self._fail("The command ended without a verdict.")
        elif task.status is not Status.IN_PROGRESS:
            await self._let_go(task)
        elif standing.moved:
            # Its question was answered, its work was rejected, or its move waits at a gate: none of them is `done`.
            # A release would withdraw the approval.
            await wait_at_gate(self.client, task, self.say)
            await self._let_go(await self.client.send(GetTask(id=task.id)))
        elif claim.kind is WorkKind.PLAN:
            await self._fail("The command ended without a plan.")
        else:
            await self._finish()

    async def _still_held(self) -> TaskView | None:
        """By a renewal, which claims a lapsed lease again. A read would take the lapse for a move by the command."""
        try:
            return await self.claim.send(RenewLease(id=self.claim.task.id))
        except BoardError as error:
            if error.code != "lease_lost":
                raise
            return None

    async def _finish(self) -> None:
        task_id, ending = self.claim.task.id, self.output.ending()
        done = TransitionTask(
            id=task_id, to=Status.DONE, message=ending or None, progress=self.output.last_line() or None
        )
        try:
            await self._let_go((await self.claim.send(done)).task)
        except BoardError as error:
            if error.status != 409:
                raise
            task = await self.client.send(GetTask(id=task_id, include=["waitingOn"]))
            waits = any(each.reason in (Wait.SUBTASK, Wait.DEPENDENCY) for each in task.waiting_on or ())
            self.say(f"cannot finish: {error.message}")
            await self.claim.release(error.message, retry=not waits)

    async def _let_go(self, task: TaskView) -> None:
        if task.lease:
            await self.claim.release(self.output.ending() or None)
        self.say("is released" if task.status is Status.IN_PROGRESS else f"is {task.status}")

    async def _fail(self, why: str) -> None:
        self.say(f"is released after a failed attempt: {why}")
        await self.claim.release(f"{why}\n\n{self.output.ending()}".strip(), retry=True)

    async def _keep_output(self, *, holding: bool) -> None:
        text, claim = self.output.text(), self.claim
        if not text.strip():
            return
        name = _ARTIFACTS.get(claim.kind, "output.log")
        artifact = AddArtifact(id=claim.task.id, name=name, media_type="text/plain", content=Content(text=text))
        try:
            await (claim.send(artifact) if holding else self._attach_as_bystander(artifact))
        except BoardError as error:
            self.say(f"has no {name}: {error}")

    async def _attach_as_bystander(self, artifact: AddArtifact) -> None:
        """Anyone may attach without a lease token, except an agent that has meanwhile claimed the task anew."""
        try:
            await self.client.send(artifact)
        except BoardError as error:
            lease = error.details.get("currentTask", {}).get("lease") if error.code == "lease_lost" else None
            if lease is None:
                raise
            artifact.lease_token = lease["token"]
            await self.client.send(artifact)
