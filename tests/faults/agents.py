"""The load: agents that create, claim, renew, comment and finish, and note what they are told."""

import asyncio
from itertools import count

import msgspec

from tests.faults.ledger import Promise

PROJECT = "SOAK"
LEASE_MS = 1_500
_SHORT_LEASE_MS = 40
_DAWDLES, _CLAIMS_BY_ID, _REPEATS = 0.08, 0.15, 0.02
"""The shares of claims whose holder sleeps about as long as its lease lives, of claims by id, and of answered
requests that are sent again."""


class Agent:
    def __init__(self, name, caller, ledger, random, newest):
        """`newest` has the ids of the last few tasks that any agent made. Claims by id compete for those."""
        self._caller, self._ledger, self._random, self._newest = caller, ledger, random, newest
        self._keys = (f"{name}-{number}" for number in count())

    async def work(self, stop):
        while not stop.is_set():
            await self._cycle()

    async def create(self, node=None):
        key = next(self._keys)
        if task := await self._send("/tasks", {"projectId": PROJECT, "title": key}, key, node=node):
            self._ledger.acknowledged["create", task["id"], key] += 1
            self._newest.append(task["id"])

    async def _cycle(self):
        random = self._random
        await self.create()
        dawdles = random.random() < _DAWDLES
        by_id = self._newest and random.random() < _CLAIMS_BY_ID
        path = f"/tasks/{random.choice(self._newest)}/claim" if by_id else "/tasks/claim-next"
        body = {"leaseTtl": _SHORT_LEASE_MS} if dawdles else {}
        claim = await self._send(path, body, next(self._keys), due=("claim_conflict",))
        if claim is None:
            self._ledger.claims_in_doubt += self._caller.was_in_doubt
            return
        id, token = claim["task"]["id"], claim["task"]["lease"]["token"]
        self._ledger.acknowledged["claim", id, token] += 1
        if dawdles:
            await asyncio.sleep(random.uniform(0, 3 * _SHORT_LEASE_MS / 1000))
        # An agent that has lost its lease carries on regardless, so that each kind of write meets the fence.
        await self._write("renew", id, token, "lease/renew")
        await self._write("comment", id, token, "comments", "body")
        await self._write("finish", id, token, "transition", "message", to="done")

    async def _write(self, kind, id, token, route, text_field=None, **body):
        """The text names the lease, so that the log shows which one each write was sent under."""
        if text_field:
            body[text_field] = token
        if await self._send(f"/tasks/{id}/{route}", {"leaseToken": token, **body}, next(self._keys), ("lease_lost",)):
            self._ledger.acknowledged[kind, id, token] += 1

    async def _send(self, path, body, key, due=(), node=None):
        """Returns None if refused. `due` are the refusals that a sound board may give."""
        ledger = self._ledger
        status, answer = await self._caller.post(path, body, key, node)
        ledger.commands += 1
        result = msgspec.json.decode(answer)
        if status != 200:
            ledger.refusals[result["error"]["code"]] += 1
            if result["error"]["code"] not in due:
                ledger.breach(Promise.ANSWERS, f"{path}: {status} {result['error']['message']}")
            return None
        if result and self._random.random() < _REPEATS and await self._caller.post(path, body, key) != (200, answer):
            ledger.breach(Promise.ANSWERS, f"{path}: the key {key} got another answer the second time")
        return result
