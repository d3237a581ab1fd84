"""The longest chain and the largest trees, built through REST."""

from callboard.domain.limits import BATCH, TREE_TASKS

SIZE = TREE_TASKS
_NESTED = 100


async def create(admin, drafts):
    made = []
    for start in range(0, len(drafts), BATCH):
        made += (await admin.post("/tasks/batch", tasks=drafts[start : start + BATCH]))["items"]
    return [task["id"] for task in made]


def depend(admin, id, on):
    return admin.post(f"/tasks/{id}/dependencies", dependsOnId=on)


def piece(admin, length, after=None):
    """Tasks that each wait for the one before."""
    first = {"title": "Step", "dependsOn": [after] if after else []}
    return create(admin, [first, *({"title": "Step", "dependsOn": [at]} for at in range(length - 1))])


async def grow_at_end(admin, size):
    ids = []
    while len(ids) < size:
        ids += await piece(admin, min(BATCH, size - len(ids)), ids[-1] if ids else None)
    return ids


async def grow_at_start(admin, size):
    ids = []
    while len(ids) < size:
        earlier = await piece(admin, min(BATCH, size - len(ids)))
        if ids:
            await depend(admin, ids[0], earlier[-1])
        ids = earlier + ids
    return ids


async def move(admin, tasks, status):
    """In the order given, a batch at a time."""
    for start in range(0, len(tasks), BATCH):
        selected = [{"id": task["id"], "expectedVersion": task["version"]} for task in tasks[start : start + BATCH]]
        await admin.patch("/tasks/batch", tasks=selected, status=status)


async def wide_tree(admin, size):
    root = await admin.create("Root")
    return [root["id"], *await create(admin, [{"title": "Leaf", "parentId": root["id"]}] * (size - 1))]


async def deep_tree(admin, size):
    """Each task is the only subtask of the one before. Returns the root and the leaf."""
    root = leaf = await admin.create("Root", maxDepth=size)
    for start in range(1, size, _NESTED):
        levels, subtasks = min(_NESTED, size - start), []
        for _ in range(levels - 1):
            subtasks = [{"title": "Level", "subtasks": subtasks}]
        top = await admin.create("Level", parentId=leaf["id"], subtasks=subtasks)
        leaf = await admin.get(f"/tasks/{top['key'].rpartition('-')[0]}-{top['number'] + levels - 1}")
    return root, leaf


async def counts(admin, project="API"):
    board = await admin.get(f"/projects/{project}/board", limit=1)
    return {column["status"]: column["count"] for column in board["columns"] if column["count"]}
