"""Diagnosing a bank, cleaning it, and the queue of what only a person can settle."""
