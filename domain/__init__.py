"""Aggregates, their events and the rules. No I/O."""
