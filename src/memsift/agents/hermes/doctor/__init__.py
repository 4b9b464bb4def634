"""What the doctor knows of Hermes's MEMORY.md and USER.md: their format, their history, and how to edit them."""
