"""Plugging memsift into agents."""
