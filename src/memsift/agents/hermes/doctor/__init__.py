"""The doctor for Hermes's MEMORY.md and USER.md.

`files`, `dating` and `fixing` run in the command line's process, beside the files, and load no model. `examine` and
the modules under it run in the server, and touch no file. `verdicts` and those under it know nothing of Hermes.
"""
