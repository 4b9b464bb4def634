"""The doctor for agents' memory files.

`discovery`, `files` and `fixing` run in the command line's process, beside the files, and load no model. `examine` and
the modules under it run in the server, and touch no file.
"""
