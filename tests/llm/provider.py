"""A scripted OpenAI-compatible server, on a socket of its own."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# A request's kind is known by the material that it carries.
KINDS = {"turns": "extract", "facts": "observe", "records": "reflect", "cases": "opinion"}
NOTHING = {
    "extract": {"facts": []},
    "observe": {"observations": []},
    "reflect": {"answer": "", "records": []},
    "opinion": {"opinions": []},
    "other": {"ok": True},
}


@dataclass
class Http:
    """A reply exactly as it goes on the wire."""

    status: int
    body: object = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


def said(content, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return Http(200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 20}})


def refused(status, message, **headers):
    return Http(status, {"error": {"message": message}}, {name.replace("_", "-"): v for name, v in headers.items()})


@dataclass
class Call:
    body: dict
    headers: dict

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def material(self):
        return json.loads(self.body["messages"][1]["content"])

    @property
    def kind(self):
        return next((kind for name, kind in KINDS.items() if name in self.material), "other")

    def number(self, words):
        """The number of the first turn, fact, record or case that holds these words."""
        name = next(name for name in KINDS if name in self.material)
        return next(row[name[:-1]] for row in self.material[name] if words in json.dumps(row, ensure_ascii=False))

    def memory(self, words):
        return next(each["id"] for each in self.material["memories"] if words in each["text"])

    def fact(self, text, *cites, same=(), replaces=(), **more):
        """It cites its own text, unless other words are given. Memories are named by some of their words."""
        cited = [{"turn": self.number(words), "words": words} for words in cites or [text]]
        ids = {"same": list(map(self.memory, same)), "replaces": list(map(self.memory, replaces))}
        return {"cites": cited, "text": text, **ids, **more}


class Provider:
    """Set `script[kind]`, or `script["any"]`, to a reply or to a function of the call. JSON and text are answers."""

    def __init__(self):
        self.calls, self.fetched, self.script, self.released = [], [], {}, threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler(), bind_and_activate=False)
        self._server.server_bind()  # The port is held, and refuses connections until `start`.
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,))

    def start(self):
        self._server.server_activate()
        self._thread.start()

    def stop(self):
        self.released.set()
        if self._thread.is_alive():
            self._server.shutdown()
        self._server.server_close()

    def of(self, kind):
        return [call for call in self.calls if call.kind == kind]

    def hang(self, _):
        self.released.wait(30)
        return "too late"

    def _reply(self, call):
        self.calls.append(call)
        reply = self.script.get("any", self.script.get(call.kind, NOTHING[call.kind]))
        reply = reply(call) if callable(reply) else reply
        if isinstance(reply, Http):
            return reply
        return said(reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False))

    def _handler(self):
        reply_to, fetched = self._reply, self.fetched

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                fetched.append(self.path)
                self.send_error(404)

            def do_POST(self):
                path = self.path.partition("?")[0]
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply = reply_to(Call(body, dict(self.headers))) if path == "/v1/chat/completions" else Http(404)
                data = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(data), **reply.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        return Handler
