"""Reading the files themselves, to see whether words are still in them."""

import json
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

_BLOCK = 1 << 23


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def files_holding(paths: Sequence[Path], texts: Iterable[str]) -> list[Path]:
    """Another process does the reading: closing a file here would drop the locks that SQLite holds on it."""
    request = json.dumps([list(map(str, paths)), list(texts)])
    reply = subprocess.run([sys.executable, "-I", __file__], input=request, capture_output=True, text=True, check=True)
    return [Path(path) for path in json.loads(reply.stdout)]


def _holds(path: Path, patterns: set[bytes]) -> bool:
    overlap, tail = max(map(len, patterns)), b""
    try:
        with path.open("rb") as file:
            while block := file.read(_BLOCK):
                data = tail + block.lower()
                if any(pattern in data for pattern in patterns):
                    return True
                tail = data[-overlap:]
    except FileNotFoundError:
        return False
    return False


def _main() -> None:
    paths, texts = json.load(sys.stdin)
    spellings = {each for text in texts for each in (text, text.lower(), text.upper(), json.dumps(text)[1:-1])}
    patterns = {spelling.encode().lower() for spelling in spellings if spelling}
    json.dump([path for path in paths if patterns and _holds(Path(path), patterns)], sys.stdout)


if __name__ == "__main__":
    _main()
