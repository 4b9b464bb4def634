"""The MCP door. It uses the Python API, and is imported on first use because the SDK is large."""
