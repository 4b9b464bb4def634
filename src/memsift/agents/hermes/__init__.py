"""The Hermes Agent integration: the plugin, its installer, and the doctor for its memory files."""
