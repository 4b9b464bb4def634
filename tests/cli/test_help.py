import re
import subprocess
import sys

import pytest
from typer.main import get_command

from memsift.cli.main import program

PROGRAM = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from memsift.cli.main import main; main()"
LIBRARIES = (
    *("alembic", "fastapi", "httpx2", "huggingface_hub", "jinja2", "markitdown", "mcp", "numpy", "onnx", "onnxruntime"),
    *("opencc", "prometheus_client", "psycopg", "rjieba", "sentencepiece", "sqlalchemy", "starlette", "uvicorn"),
)
OURS = ("api", "console", "curate", "inference", "jobs", "llm", "mcp", "recall", "retain", "services", "store")


@pytest.mark.parametrize("arguments", [["--help"], ["serve", "--help"]])
def test_help_loads_no_model_or_server_code(arguments):
    run = subprocess.run([sys.executable, "-c", PROGRAM, *arguments], capture_output=True, encoding="utf-8", check=True)
    loaded = set(run.stdout.splitlines()[-1].split())
    assert "Usage: memsift" in run.stdout
    assert "memsift.cli.server" in loaded
    assert loaded & {*LIBRARIES, *(f"memsift.{name}" for name in OURS)} == set()


def test_help_lists_every_command_once_and_cuts_no_summary(memsift):
    commands = get_command(program()).commands
    listed = re.findall(r"^  ([a-z][\w-]*)  ", memsift("--help").out, re.MULTILINE)
    assert sorted(listed) == sorted(commands)
    for path in ([], *([name] for name, command in commands.items() if hasattr(command, "commands"))):
        _usage, _, text = memsift(*path, "--help").out.partition("\n")
        assert "..." not in text
