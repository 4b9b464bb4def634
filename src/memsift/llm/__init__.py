"""What an LLM adds, when one is set. It proposes, code decides, and the local result serves whenever it fails."""
