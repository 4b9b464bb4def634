"""The records, states and errors that every other layer uses."""
