"""Approvals, the queue and the inbox."""

from ...domain.queue_item import OPEN_STATES, QueueItemState
from ...domain.task.state import TaskState
from ...domain.values import ApprovalState, ItemState
from ...projections import approvals, entries, inbox, listings, queue, snapshots
from ...projections.listings import Search
from ...projections.views import ApprovalView, InboxEntry, Page, QueueItemView
from .. import lookup
from ..handlers import handler
from ..messages.claims import ListQueue
from ..messages.decisions import CountInbox, GetApproval, ListApprovals, ListInbox, ListTaskApprovals
from ..reading import Reading

_COUNTED = 1_000


@handler
async def get_approval(query: GetApproval, reading: Reading) -> ApprovalView:
    return approvals.view(await lookup.approval(reading, query.id))


@handler
async def list_approvals(query: ListApprovals, reading: Reading) -> Page[ApprovalView]:
    states = dict.fromkeys(query.state or ApprovalState)
    groups = [[entries.approvals_in(reading.actor.workspace_id, state) for state in states]]
    if query.task:
        groups.insert(0, [entries.approvals_of((await lookup.task(reading, query.task)).id)])
    search = Search(groups[0], await reading.projects(query.project), list(groups[1:]))
    return await reading.page(search, query, approvals.view)


@handler
async def list_task_approvals(query: ListTaskApprovals, reading: Reading) -> Page[ApprovalView]:
    return await list_approvals(ListApprovals(task=query.id, limit=query.limit, cursor=query.cursor), reading)


@handler
async def list_queue(query: ListQueue, reading: Reading) -> Page[QueueItemView]:
    groups: list[list[str]] = []
    if query.task:
        groups.append([entries.items_of((await lookup.task(reading, query.task)).id)])
    if query.agent:
        groups.append([entries.items_of((await lookup.principal(reading, query.agent)).id)])
    by_state = [entries.items_in(reading.actor.workspace_id, state) for state in set(query.state or ItemState)]
    # Open items are few, whereas an agent's past ones grow without end.
    groups.insert(0 if query.state and OPEN_STATES.issuperset(query.state) and not query.task else 2, by_state)
    items: list[QueueItemState]
    search = Search(groups[0], await reading.projects(query.project), list(groups[1:]))
    items, cursor = await reading.states(search, query)
    held = {item.task_id for item in items if item.state in OPEN_STATES and item.lease_token}
    tasks = await snapshots.states(reading.db, TaskState, held)
    return Page([queue.view(item, tasks.get(item.task_id)) for item in items], cursor)


@handler
async def list_inbox(query: ListInbox, reading: Reading) -> Page[InboxEntry]:
    search = inbox.search(reading.actor.workspace_id, await reading.projects(query.project), reading.now)
    return await inbox.page(reading.db, search, reading.window(query))


@handler
async def count_inbox(query: CountInbox, reading: Reading) -> int:
    search = inbox.search(reading.actor.workspace_id, await reading.projects(query.project), reading.now)
    return await listings.count(reading.db, search, _COUNTED)
