"""Telling other programs what happened in a bank."""
