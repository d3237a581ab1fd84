"""SQLite, PostgreSQL, settings and logging."""
