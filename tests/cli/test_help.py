import json
import re
import subprocess
import sys

import pytest
from typer.main import get_command

from benchmarks.startup import INITIALIZE
from memsift.cli.main import program

PROGRAM = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from memsift.cli.main import main; main()"
LIBRARIES = (
    *("alembic", "fastapi", "httpx2", "huggingface_hub", "jinja2", "markitdown", "mcp", "numpy", "onnx", "onnxruntime"),
    *("opencc", "prometheus_client", "psycopg", "rjieba", "sentencepiece", "sqlalchemy", "starlette", "uvicorn"),
)
OURS = ("curate", "jobs", "llm", "models", "recall", "retain", "server.api", "server.console", "services", "store")
HEAVY = {*LIBRARIES, *(f"memsift.{name}" for name in OURS)}


def run(*arguments, stdin=""):
    """The first line that the program prints, and the modules that it has loaded when it ends."""
    command = [sys.executable, "-c", PROGRAM, *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        process.stdin.write(stdin)
        process.stdin.flush()
        first = process.stdout.readline()
        process.stdin.close()
        loaded = set(process.stdout.readlines()[-1].split())
    assert process.returncode == 0
    return first, loaded


@pytest.mark.parametrize("arguments", [["--help"], ["serve", "--help"]])
def test_help_loads_no_model_or_server_code(arguments):
    printed, loaded = run(*arguments)
    assert "Usage: memsift" in printed
    assert "memsift.cli.server" in loaded
    assert loaded & {*HEAVY, "memsift.server.mcp"} == set()


def test_a_recall_from_a_running_server_loads_nothing_heavy(memsift):
    memsift("remember", "The office is in Porto.")
    printed, loaded = run("recall", "Where is the office?")
    assert "Porto" in printed
    assert loaded & (HEAVY - {"httpx2"} | {"memsift.cli.hermes", "memsift.client.records"}) == set()


def test_mcp_answers_initialize_with_nothing_heavy_but_the_sdk():
    printed, loaded = run("mcp", stdin=json.dumps(INITIALIZE) + "\n")
    assert json.loads(printed)["result"]["serverInfo"]["name"] == "memsift"
    assert loaded & (HEAVY - {"httpx2", "mcp", "starlette", "uvicorn"}) == set()


def test_help_lists_every_command_once_and_cuts_no_summary(memsift):
    commands = get_command(program()).commands
    listed = re.findall(r"^  ([a-z][\w-]*)  ", memsift("--help").out, re.MULTILINE)
    assert sorted(listed) == sorted(commands)
    for path in ([], *([name] for name, command in commands.items() if hasattr(command, "commands"))):
        _usage, _, text = memsift(*path, "--help").out.partition("\n")
        assert "..." not in text
