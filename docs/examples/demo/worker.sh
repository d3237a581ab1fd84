#!/bin/sh
# Stands in for a model that does the work. All that it knows is the prompt on stdin.
set -e
prompt=$(cat)
echo "Reading the brief"
sleep "$PACE"
case $prompt in
  *"Rejected: "*) result="Added a timeout to each check" ;;
  *"(human): Green"*) result="The page is green when all is well" ;;
  "# $CALLBOARD_TASK: Design"*)
    callboard task comment --kind question "Which colour means that all is well?"
    exit ;;
  "# $CALLBOARD_TASK: Write"*) result="Wrote three checks" ;;
  *) result="Published" ;;
esac
echo "Running the tests"
sleep "$PACE"
echo "$result"
