"""A model that records what it is sent, and a relay that can fail on the way to the real server."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2


@contextmanager
def serving(answer):
    """Serve on a free port. `answer(method, path, body, headers)` gives a status, type and body, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if reply := answer(self.command, self.path, body, self.headers):
                status, kind, content = reply
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Model:
    """It says "Noted.", after making any tool calls that it has been given."""

    def __init__(self):
        self.requests, self.calls = [], []

    def __call__(self, method, path, body, headers):
        if path != "/v1/chat/completions":
            return 404, "application/json", b"{}"
        request = json.loads(body)
        message, finish = {"role": "assistant", "content": "Noted."}, "stop"
        if request.get("tools"):  # Hermes also asks for titles and summaries.
            self.requests.append(request)
            if self.calls:
                name, arguments = self.calls.pop(0)
                function = {"name": name, "arguments": json.dumps(arguments)}
                call = {"index": 0, "id": f"call{len(self.requests)}", "type": "function", "function": function}
                message, finish = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
        if not request.get("stream"):
            whole = {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}
            return 200, "application/json", json.dumps(whole).encode()
        chunks = [{"index": 0, "delta": message}, {"index": 0, "delta": {}, "finish_reason": finish}]
        events = [*(json.dumps({"choices": [chunk]}) for chunk in chunks), "[DONE]"]
        return 200, "text/event-stream", "".join(f"data: {event}\n\n" for event in events).encode()

    def last(self, role):
        return [message["content"] for message in self.requests[-1]["messages"] if message["role"] == role][-1]

    @property
    def prompt(self):
        return "\n".join(message["content"] or "" for message in self.requests[-1]["messages"])

    @property
    def block(self):
        return "".join(re.findall("<memory-context>.*</memory-context>", self.last("user"), re.DOTALL))


class Relay:
    """Its mode is `up`; `down`, which hangs up; `mute`, which passes a request on and loses the answer; or `hung`."""

    def __init__(self, url):
        self.mode, self.released, self.passed = "up", threading.Event(), []
        self._http = httpx2.Client(base_url=url, trust_env=False, timeout=None)

    def __call__(self, method, path, body, headers):
        mode = self.mode
        if mode == "hung":
            self.released.wait()
        if mode in ("down", "hung"):
            return None
        kept = {name: value for name, value in headers.items() if name.lower() not in ("host", "connection")}
        reply = self._http.request(method, path, content=body, headers=kept)
        self.passed.append((method, path))
        return None if mode == "mute" else (reply.status_code, "application/json", reply.content)
