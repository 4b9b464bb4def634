"""Run schemathesis on the OpenAPI file of a scratch server, and list every request that got a server error.

No made-up address or path reaches the server: the URL of a webhook or an audit is always that of a receiver started
here, and any other route that takes one is left out.
"""

import argparse
import json
import os
import random
import re
import threading
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import httpx2
import schemathesis
from schemathesis.engine import events, from_schema

from benchmarks import server

RECEIVER_HOST = "127.0.0.1"
_POINTS_OUTSIDE = re.compile(r"(^|_)(url|uri|path|host|endpoint|folder)s?$")
_SAID = ["The van is parked at pier 9.", "Mira runs the wiki at Fernway.", "报销单要在月底前交给财务部。"]


@dataclass
class Outcome:
    left_out: list[str]
    routes: set[str] = field(default_factory=set)
    statuses: Counter = field(default_factory=Counter)
    faults: dict[str, str] = field(default_factory=dict)
    """One example for each route."""


def fuzz(url, *, examples, seed, phases=("coverage", "fuzzing"), only=""):
    """The server must allow webhooks to `RECEIVER_HOST`. Its banks are filled with nonsense."""
    with httpx2.Client(base_url=url, trust_env=False, timeout=120) as http, _receiver() as receiver:
        document = http.get("/openapi.json").json()
        outcome = Outcome(_leave_out(document))
        config = schemathesis.Config.from_dict(
            {
                "base-url": url,
                "seed": seed,
                "max-redirects": 0,
                "request-timeout": 120,
                "continue-on-failure": True,
                "suppress-health-check": ["all"],
                "cache": {"enabled": False},
                "checks": {"enabled": False},
                "generation": {"max-examples": examples, "database": "none", "no-shrink": True},
                "phases": {
                    name: {"enabled": name in phases} for name in ("examples", "coverage", "fuzzing", "stateful")
                },
            }
        )
        schema = schemathesis.openapi.from_dict(document, config=config).include(name_regex=only or ".")
        aim = _aim(_Stage(http, receiver), random.Random(seed))
        schemathesis.hook(aim)  # This kind of hook works only when it is global.
        try:
            for event in from_schema(schema).execute():
                _note(outcome, event)
        finally:
            schemathesis.hooks.unregister(aim)
    return outcome


class _Stage:
    """Real things for requests to name, since made-up ids get no further than 404. Each route has a bank of its own."""

    def __init__(self, http, receiver):
        self.receiver, self._http, self._route, self._ids = receiver, http, None, {}

    def ids(self, route):
        if route != self._route:
            self._route, self._ids = route, self._fill(uuid4().hex, route)
        return self._ids

    def _fill(self, bank_id, route):
        bank = server.Bank(self._http, f"/v1/default/banks/{bank_id}")
        bank.call("POST", "/memories", {"items": [{"content": " ".join(_SAID), "document_id": "notes"}]})
        makers = {
            "memory_id": lambda: bank.call("GET", "/memories/list")["items"][0]["id"],
            "log_id": lambda: bank.call("GET", "/audit-logs")["items"][0]["id"],
            "entity_id": lambda: bank.call("GET", "/entities")["items"][0]["id"],
            "operation_id": lambda: bank.call("POST", "/transfer/export")["operation_id"],
            "key": lambda: bank.call("POST", "/transfer/export")["download_url"].partition("/download/")[2],
            "check_id": lambda: bank.call("POST", "/checks", {"query": "van", "text": "van", "expect": "always"})["id"],
            "webhook_id": lambda: bank.call("POST", "/webhooks", {"url": self.receiver})["id"],
            "directive_id": lambda: bank.call("POST", "/directives", {"name": "Tone", "content": "Be brief."})["id"],
            "mental_model_id": lambda: bank.call("POST", "/mental-models", {"name": "Van", "source_query": "van"})[
                "mental_model_id"
            ],
        }
        made = {name: make() for name, make in makers.items() if f"{{{name}}}" in route}
        return {"bank_id": bank_id, "document_id": "notes", "chunk_id": f"{bank_id}_notes_0", **made}


def _aim(stage, dice):
    def before_call(context, case, kwargs):
        if "/webhooks" in case.path and case.method.upper() in ("POST", "PATCH", "PUT"):
            case.body = (case.body if isinstance(case.body, dict) else {}) | {"url": stage.receiver}
        if isinstance(case.body, dict) and isinstance(listing := case.body.get("elsewhere"), dict):
            listing["url"] = stage.receiver
        ids = stage.ids(case.operation.label)
        for given in (case.path_parameters, case.query, case.body):
            if isinstance(given, dict):
                given.update({name: ids[name] for name in ids if name in given and dice.random() < 0.85})

    return before_call


def _leave_out(document):
    """Removes the routes that take an address or a path, and returns their names. Some only lose their URL."""
    left_out = []
    for name in ("NewWebhook", "WebhookChange", "RemoteBank"):
        model = document["components"]["schemas"][name]
        del model["properties"]["url"]
        model["required"] = [each for each in model.get("required", []) if each != "url"]
    for path, methods in document["paths"].items():
        for method, route in list(methods.items()):
            names = {each["name"] for each in route.get("parameters", [])}
            names |= _fields(route.get("requestBody"), document["components"]["schemas"], set())
            if any(map(_POINTS_OUTSIDE.search, names)):
                left_out.append(f"{method.upper()} {path}")
                del methods[method]
    document["paths"] = {path: methods for path, methods in document["paths"].items() if methods}
    return left_out


def _fields(node, models, seen):
    """The name of every field, however deep."""
    names = set()
    for name in set(re.findall(r'#/components/schemas/([^"]+)', json.dumps(node))) - seen:
        seen.add(name)
        names |= set(models[name].get("properties", ())) | _fields(models[name], models, seen)
    return names


def _note(outcome, event):
    if isinstance(event, events.FatalError):
        raise event.exception
    if isinstance(event, events.NonFatalError):
        outcome.faults.setdefault(event.label, repr(event.value))
    if isinstance(event, events.ScenarioFinished):
        for each in event.recorder.interactions.values():
            status, sent = each.response and each.response.status_code, each.request
            outcome.routes.add(event.recorder.label)
            outcome.statuses[status] += 1
            if status is None or status >= 500:
                outcome.faults[event.recorder.label] = f"{status} {sent.method} {sent.uri} {sent.body!r:.2000}"


@contextmanager
def _receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.send_response_only(204)
            self.end_headers()

        do_GET = do_POST  # noqa: N815

    with ThreadingHTTPServer((RECEIVER_HOST, 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://{RECEIVER_HOST}:{listener.server_port}/"
        listener.shutdown()


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fuzzing", description=__doc__)
    parser.add_argument("--examples", type=int, default=50, help="for each route, besides its boundary values")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", metavar="PATTERN", help="the routes to try, such as 'POST .*recall'")
    options = parser.parse_args()
    # The scratch server must not be given the caller's own database, LLM or key.
    for name in [name for name in os.environ if name.startswith("MEMSIFT_") and "MODEL_" not in name]:
        del os.environ[name]
    os.environ |= {"MEMSIFT_WEBHOOK_ALLOWED_HOSTS": RECEIVER_HOST, "no_proxy": RECEIVER_HOST}
    with server.memsift() as target:
        outcome = fuzz(target.url, **vars(options))
    print(f"{outcome.statuses.total():,} requests to {len(outcome.routes)} routes: {dict(outcome.statuses)}")
    print(f"Left out: {', '.join(outcome.left_out)}")
    for route, example in outcome.faults.items():
        print(f"FAULT {route}\n  {example}")
    raise SystemExit(bool(outcome.faults))


if __name__ == "__main__":
    main()
