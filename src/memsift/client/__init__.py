"""The Python API. `memsift` exports its names."""
