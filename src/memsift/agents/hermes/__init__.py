"""Living inside Hermes Agent: the plugin, its installer, and the doctor for its memory files."""
