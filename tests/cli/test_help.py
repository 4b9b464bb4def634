import subprocess
import sys

import pytest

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
    assert "memsift.cli.serving" in loaded
    assert loaded & {*LIBRARIES, *(f"memsift.{name}" for name in OURS)} == set()
