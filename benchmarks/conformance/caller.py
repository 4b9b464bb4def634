"""Sending requests to one server, and keeping its replies."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

BANK = "/v1/default/banks/{bank_id}"
UNKNOWN = "00000000-0000-4000-8000-000000000000"


@dataclass(frozen=True)
class Reply:
    operation: str
    status: int
    body: Any
    """Its JSON, or else its media type."""
    content: bytes = b""


class Ids(dict):
    def __missing__(self, _):
        return UNKNOWN  # An earlier request failed. The rest are still sent.


class Caller:
    def __init__(self, http, bank_id):
        self.http, self.ids, self.replies = http, Ids(bank_id=bank_id), {}

    def __call__(self, operation, case="", body=None, *, keep=None, ids=None, query=None, **more):
        """`ids` stand in the path this once. `keep` names ids to read from the reply, each by its path of keys."""
        method, path = operation.split()
        url = path.replace("~", BANK).format_map(Ids(self.ids | (ids or {})))
        response = self.http.request(method, url, json=body, params=query, **more)
        kind = response.headers.get("content-type", "").partition(";")[0]
        found = response.json() if kind == "application/json" else kind
        label = f"{operation} ({case})" if case else operation
        assert label not in self.replies, label
        self.replies[label] = Reply(operation, response.status_code, found, response.content)
        for name, keys in (keep or {}).items():
            self.ids[name] = _dig(found, keys)
        return self.replies[label]

    def settle(self, seconds=60):
        url, deadline = f"{BANK}/operations".format_map(self.ids), time.monotonic() + seconds
        while time.monotonic() < deadline:
            lists = [self.http.get(url, params={"status": status}).json() for status in ("pending", "processing")]
            if not any(listed.get("total") for listed in lists):
                return
            time.sleep(0.1)


def _dig(node, keys):
    with suppress(LookupError, TypeError):
        for key in keys.split("."):
            node = node[int(key) if key.isdigit() else key]
        return node or UNKNOWN
    return UNKNOWN
