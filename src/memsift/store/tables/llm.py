"""The tables of what an LLM works on."""
