"""The same requests to memsift and to Hindsight, and how their replies differ."""
