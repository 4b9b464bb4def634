"""Uploaded files as text. Their bytes may hold secrets, so they stay in memory and are never stored."""
