"""Moving tasks in and out: a reader for each format, the resolved edges, their calls, and the export."""
