"""Moving memories in and out: readers for other systems' files, and memsift's own archive."""
