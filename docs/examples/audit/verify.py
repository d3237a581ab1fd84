"""Checks an exported log with nothing but Python: python verify.py log.jsonl"""

import json
import sys
from hashlib import sha256

FIELDS = [
    "seq",
    "workspaceId",
    "projectId",
    "taskId",
    "aggregateId",
    "aggregateVersion",
    "type",
    "actor",
    "owner",
    "at",
]

previous = "0" * 64
with open(sys.argv[1], "rb") as file:
    for line in file:
        event = json.loads(line)
        payload = line.rstrip().partition(b',"data":')[2][:-1]
        values = ["" if event[name] is None else str(event[name]) for name in FIELDS]
        previous = sha256("\n".join([previous, *values, sha256(payload).hexdigest()]).encode()).hexdigest()
        if previous != event["hash"]:
            sys.exit(f"The chain breaks at event {event['seq']}.")
print(previous)
