#!/bin/sh
# Stands in for a model that splits a task.
set -e
echo "Thinking about how to split this"
sleep "$PACE"
callboard task plan --file - <<'END'
{"summary": "The checks and the page can be built side by side", "items": [
  {"title": "Write the health checks"},
  {"title": "Design the page"},
  {"title": "Publish it", "dependsOn": [0, 1]}]}
END
