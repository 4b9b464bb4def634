"""A program that reads paths with their lower-case byte patterns, and prints the paths that hold one."""

import json
import sys
from contextlib import suppress
from pathlib import Path

_BLOCK = 1 << 23


def holds(path: Path, patterns: list[bytes]) -> bool:
    overlap, tail = max(map(len, patterns)), b""
    with suppress(FileNotFoundError), path.open("rb") as file:
        while block := file.read(_BLOCK):
            data = tail + block.lower()
            if any(pattern in data for pattern in patterns):
                return True
            tail = data[-overlap:]
    return False


if __name__ == "__main__":
    asked = {path: list(map(bytes.fromhex, patterns)) for path, patterns in json.load(sys.stdin).items() if patterns}
    json.dump([path for path, patterns in asked.items() if holds(Path(path), patterns)], sys.stdout)
