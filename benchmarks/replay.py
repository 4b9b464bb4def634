"""An OpenAI-compatible server that logs each request to a folder, and answers it from a file there.

A request is known by the turns that it holds, so an answer still serves when the instructions or the stored memories
have changed a little. `NAME.request` is answered by `NAME.json`.
"""

import argparse
import json
import time
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def name_of(material):
    return sha256(json.dumps(material.get("turns", material)).encode()).hexdigest()[:12]


def handler(folder, seconds):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            system, user = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            answer = folder / f"{name_of(json.loads(user['content']))}.json"
            if not answer.exists():
                answer.with_suffix(".request").write_text(f"{system['content']}\n\n{user['content']}\n", "utf-8")
            deadline = time.monotonic() + seconds
            while not answer.exists() and time.monotonic() < deadline:
                time.sleep(0.2)
            message = (
                {"content": answer.read_text("utf-8")} if answer.exists() else {"refusal": "No answer is recorded."}
            )
            body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    return Handler


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replay", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=8899)
    parser.add_argument("--wait", type=float, default=0, help="how many seconds to wait for an answer to be written")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    ThreadingHTTPServer(("127.0.0.1", options.port), handler(options.folder, options.wait)).serve_forever()
