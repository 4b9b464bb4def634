"""Permanent erasure: from every table, from the files, and from any backup that is restored later."""
