"""An agent on the Python client: it counts the words of each task's description, until no work is left.

CALLBOARD_TOKEN=cb_... python agent.py
"""

import asyncio
import os

from callboard.interfaces.client import AddArtifact, Claim, ClaimNext, Client, Content, Status, TransitionTask, WorkKind


async def work(claim: Claim) -> None:
    task = claim.task
    result = f"{len(task.description.split())} words"
    await claim.send(AddArtifact(id=task.id, name="count", media_type="text/plain", content=Content(text=result)))
    finished = await claim.send(TransitionTask(id=task.id, to=Status.DONE, message=result))
    print(f"{task.key} is {finished.task.status}: {result}")


async def main() -> None:
    url = os.environ.get("CALLBOARD_URL", "http://127.0.0.1:8787")
    async with Client(url, os.environ["CALLBOARD_TOKEN"]) as client:
        while True:
            # Add wait_seconds=30 to wait for work.
            async with client.claim(ClaimNext(kinds=[WorkKind.WORK, WorkKind.REWORK])) as claim:
                if claim is None:
                    return
                working = asyncio.create_task(work(claim))
                lost = asyncio.create_task(claim.lost())
                await asyncio.wait([working, lost], return_when=asyncio.FIRST_COMPLETED)
                if claim.loss and not claim.loss.by_holder:
                    working.cancel()
                    print(f"{claim.task.key} is stopped: {claim.loss.message}")
                else:
                    await working


if __name__ == "__main__":
    asyncio.run(main())
