"""Auditing a bank, cleaning it, and the review queue."""
