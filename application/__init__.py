"""Use cases, the writer that runs them, and the loops that follow the log."""
