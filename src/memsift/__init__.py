"""Long-term memory for AI agents that stays clean."""
