"""A program that reads paths with their lower-case byte patterns, and prints the paths that hold one."""

import json
import sys
from pathlib import Path

_BLOCK = 1 << 23


def _may_hold(path: Path, patterns: list[bytes]) -> bool:
    overlap, tail = max(map(len, patterns)), b""
    try:
        if not path.stat().st_size:  # Lock files are empty, and Windows lets no other process read them.
            return False
        with path.open("rb") as file:
            while block := file.read(_BLOCK):
                data = tail + block.lower()
                if any(pattern in data for pattern in patterns):
                    return True
                tail = data[-overlap:]
    except OSError as error:
        return not isinstance(error, FileNotFoundError)  # What cannot be read cannot be shown to be clean.
    return False


if __name__ == "__main__":
    asked = {path: list(map(bytes.fromhex, patterns)) for path, patterns in json.load(sys.stdin).items() if patterns}
    json.dump([path for path, patterns in asked.items() if _may_hold(Path(path), patterns)], sys.stdout)
