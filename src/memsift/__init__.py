"""Long-term memory for AI agents that stays clean.

The public surface is the HTTP API and the command line. The modules of this package are internal.
"""

__version__ = "0.1.0"
