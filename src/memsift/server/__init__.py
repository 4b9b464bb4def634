"""The HTTP API, MCP and the console."""
