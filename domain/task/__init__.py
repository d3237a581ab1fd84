"""The task aggregate: its state, its events, and one module for each family of rules."""
