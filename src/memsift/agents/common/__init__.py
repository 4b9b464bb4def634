"""What every agent's hooks share: the server, the spool, a session's state, the project and the prompt text.

Hooks start with each prompt, and Hermes runs a copy of this folder in its own interpreter. So it uses the standard
library alone, and its imports are relative.
"""
