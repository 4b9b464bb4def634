"""The manual's Python, and the example agent, run as they are written."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*arguments, stdin="", **variables):
    environment = os.environ | {"NO_PROXY": "127.0.0.1"} | variables
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, input=stdin, env=environment, capture_output=True, encoding="utf-8", check=True
    ).stdout


@pytest.mark.parametrize(
    ("page", "printed"), [("README.md", "sesame"), ("README.zh.md", "芝麻"), ("docs/python.md", "")]
)
def test_the_code_on_a_page_runs(page, printed, url):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)

    assert printed in run("-c", code, MEMSIFT_URL=url, PYTHONUTF8="1")


@pytest.fixture
def model():
    """It says that it has heard, and keeps each system prompt."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.prompts.append(asked["messages"][0]["content"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": "Understood."}}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.prompts = []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_the_agent_is_reminded_in_its_next_session_of_what_bears_on_the_message(model, url):
    settings = {"MEMSIFT_URL": url, "CHAT_URL": f"http://127.0.0.1:{model.server_port}", "CHAT_MODEL": "any"}
    for said in (
        "hi! my daughter Elin is allergic to sesame\n",
        "suggest a snack for Elin\nhow do I sort a list in Go?\n",
    ):
        assert "Understood." in run(ROOT / "examples" / "agent_loop.py", stdin=said, **settings)

    assert ["sesame" in prompt for prompt in model.prompts] == [False, True, False]
