"""The store for several nodes."""
