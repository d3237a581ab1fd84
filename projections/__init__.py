"""Read models: their tables, how the log fills them, their queries and their views."""
