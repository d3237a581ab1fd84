#!/bin/sh
# Stands in for a model that reviews. It sends the first version of the checks back.
set -e
prompt=$(cat)
echo "Reading the work"
sleep "$PACE"
case $prompt in
  "# $CALLBOARD_TASK: Write"*"Added a timeout"*) callboard task review approve --comment "The timeouts are there now" ;;
  "# $CALLBOARD_TASK: Write"*) callboard task review reject --comment "A check that hangs would hang the page" ;;
  *) callboard task review approve --comment "Looks right" ;;
esac
