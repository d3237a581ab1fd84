"""`callboard work`: turns a command into a worker, a planner or a reviewer."""
