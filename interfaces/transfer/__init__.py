"""Moving tasks in and out: a reader for each format, the checked plan, its calls, and the export."""
