"""The callboard command."""
