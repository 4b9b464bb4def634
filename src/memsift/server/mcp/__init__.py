"""The MCP door. It is a client of the HTTP API, and is imported on first use because the SDK is large."""
