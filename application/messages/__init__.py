"""What callers send: one struct for each command and query."""
