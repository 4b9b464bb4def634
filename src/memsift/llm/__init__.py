"""The optional LLM features. The LLM proposes, code decides, and the local result is the fallback."""
