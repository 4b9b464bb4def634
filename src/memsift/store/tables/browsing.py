"""Indexes that keep the console's lists quick."""
