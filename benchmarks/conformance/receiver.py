"""A webhook's receiver on loopback, which checks signatures as one written for Hindsight would."""

import hmac
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from benchmarks.conformance.caller import Reply


class Receiver(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_request(self, secret):
        """As a reply to compare, whose status is 200 if all three signatures are right."""
        try:
            headers, body = self.requests.get(timeout=30)
        except queue.Empty:
            return Reply("", 504, None)
        moment = headers.get("x-hindsight-signature-v2", "").partition(",")[0].removeprefix("t=")
        plain, timed = (hmac.digest(secret.encode(), m, "sha256").hex() for m in (body, f"{moment}.".encode() + body))
        expected = {
            "x-hindsight-signature": f"sha256={plain}",
            "x-hub-signature-256": f"sha256={plain}",
            "x-hindsight-signature-v2": f"t={moment},v1={timed}",
        }
        own = {name: value for name, value in headers.items() if name.startswith("x-")}
        return Reply("", 200 if expected.items() <= own.items() else 401, {"headers": own, "body": json.loads(body)})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()
        self.server.requests.put(({name.lower(): value for name, value in self.headers.items()}, body))

    def log_message(self, *_):
        pass
