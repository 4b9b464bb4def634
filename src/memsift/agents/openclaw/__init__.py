"""The OpenClaw integration."""
