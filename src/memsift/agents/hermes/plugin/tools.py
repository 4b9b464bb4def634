"""The tools that the agent is offered. Each acts for one owner, and can reach no one else's memories."""

import inspect
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from ...common.files import Json
from ...common.known_store import KnownStore
from ...common.server import Server, ServerError, segment
from ...common.spool import Spool

PREFIX = "memsift_"
NAMES = ("remember", "recall", "search_sources", "why", "correct", "invalidate", "restore", "reflect", "health")
SECONDS = 45
MOST_RESULTS = 10
LONGEST_PASSAGE = 1500

_PARAMETERS = {
    "text": "One statement that stands alone, in the user's language.",
    "query": "What to look for.",
    "id": "The memory's id, or a prefix that only it has.",
    "reason": "Why, in a few words, for the memory's history.",
    "mend": "Other memories that carry the old value are corrected too: `all`, or their ids with commas between. "
    "The reply lists those that were left as `stale`.",
}


class Tools:
    """A method's docstring and parameters are what the model is shown."""

    def __init__(
        self,
        server: Server,
        spool: Spool,
        known_store: KnownStore,
        owner: str,
        item_for: Callable[[str], Json],
        in_project: Json,
    ) -> None:
        self._server, self._spool, self.owner, self._item_for = server, spool, owner, item_for
        self._known_store, self._in_project = known_store, in_project
        self.remembered: list[str] = []
        """The ids of the documents that `remember` made since the last turn ended."""

    def run(self, tool: str, arguments: Json) -> Json:
        name = tool.removeprefix(PREFIX)
        if name not in NAMES:
            return {"error": f"there is no tool {tool}"}
        parameters = _parameters(name)
        given = {key: value for key, value in arguments.items() if key in parameters and value is not None}
        for key, required in parameters.items():
            if not isinstance(value := given.get(key, ""), str) or (required and not value.strip()):
                return {"error": f"{key}: expected some text"}
        self._spool.flush()  # Turns that were held for a batch may be what is asked about.
        self._spool.wait(5)
        try:
            result: Json = getattr(self, name)(**given)
        except ServerError as error:
            return {"error": str(error)}
        return result

    def remember(self, text: str) -> Json:
        """Store something that the user asks you to remember. Ordinary turns are stored without this."""
        item = self._item_for(text) | self._in_project | {"document_id": f"remember-{uuid4()}"}
        self.remembered.append(item["document_id"])
        try:
            self._call("POST", "~/memories", {"items": [item]})
        except ServerError as error:
            if 400 <= error.status < 500:
                raise
            self._spool.retain(item)
            self._spool.flush()
            return {"queued": f"It is saved on disk, and will be stored when the server answers ({error})."}
        made = self._call("GET", "~/memories/list", document_id=item["document_id"], owner=self.owner)
        return {"remembered": list(map(_memory, made["items"]))}

    def recall(self, query: str) -> Json:
        """Find the memories that bear on a subject, with their ids and dates; or else, what was said about it."""
        found = self._find("~/memories/recall", query, max_tokens=1500, include={"sources": {}})
        said = [_passage(each, query) for each in found.get("sources", [])]
        return {"memories": list(map(_memory, found["results"][:MOST_RESULTS])), **({"said": said} if said else {})}

    def search_sources(self, query: str) -> Json:
        """Find anything in past conversations and tool output, by its meaning or by exact words such as an error."""
        found = self._find("~/sources/search", query, limit=5)
        return {
            "matches": [
                _passage(match, query if match["verbatim"] else match["excerpt"][:40])
                | {side: [_passage(each) for each in match[side]] for side in ("before", "after")}
                for match in found["results"]
            ]
        }

    def why(self, id: str) -> Json:
        """Show where a memory came from, what it replaced, and who has changed it."""
        account = self._call("GET", f"~/memories/{segment(id.strip())}/why", owner=self.owner)
        changes = account["history"][-MOST_RESULTS:]
        return {
            "memory": _memory(account["memory"]),
            "sources": [_passage(each, each["sentence"]) for each in account["sources"][-MOST_RESULTS:]],
            "replaced": list(map(_memory, account["replaced"])),
            "replaced_by": account["replaced_by"] and _memory(account["replaced_by"]),
            "built_on": list(map(_memory, account["facts"])),
            "history": [{key: each[key] for key in ("changed_at", "action", "actor", "reason")} for each in changes],
        }

    def correct(self, id: str, text: str, reason: str = "", mend: str = "") -> Json:
        """Replace a memory with what is true from now on, as the user has said. Report the verification."""
        ids = [each.strip() for each in mend.split(",") if each.strip()]
        body = {"text": text, "reason": reason or None, "mend": ids == ["all"] or ids}
        return self._change("POST", id, "/correct", body)

    def invalidate(self, id: str, reason: str = "") -> Json:
        """Drop a memory that the user says is wrong. It can be restored. Report the verification."""
        return self._change("PATCH", id, "", {"state": "invalidated", "reason": reason or None})

    def restore(self, id: str, reason: str = "") -> Json:
        """Bring back a memory that was dropped, replaced or has expired. Report the verification."""
        return self._change("PATCH", id, "", {"state": "valid", "reason": reason or None})

    def reflect(self, query: str) -> Json:
        """Answer a question about the past with cited records, or learn that there is no record."""
        return {"answer": self._find("~/reflect", query)["text"]}

    def health(self) -> Json:
        """Check that memory is working, and whether anything needs the user's attention."""
        spool = {"turns_waiting": len(self._spool.waiting()), "turns_refused": len(self._spool.refused())}
        try:
            encoder = self._call("GET", "/v1/default/status")["encoder"]
        except ServerError as error:
            return {"status": "unreachable", "problem": str(error), **spool}
        stats = {}
        try:
            stats = self._call("GET", "~/stats")
        except ServerError as error:
            if error.status != 404:
                raise
        counts = ("pending_operations", "failed_operations", "open_review_items", "failing_checks")
        quality = {"ready": "healthy", "unavailable": "words only"}.get(encoder["status"], "starting")
        loss = self._known_store.loss(SECONDS)
        return {
            "status": "store lost" if loss else quality,
            "problem": loss or encoder["problem"] or self._spool.problem,
            "bank": self._server.settings.bank,
            "memories": stats.get("total_nodes", 0),
            **{name: stats.get(name, 0) for name in counts},
            **spool,
        }

    def _change(self, method: str, memory_id: str, action: str, body: Json) -> Json:
        # Look it up as this owner first, so that another owner's memory is not found.
        memory = self._call("GET", f"~/memories/{segment(memory_id.strip())}", owner=self.owner)
        changed = self._call(method, f"~/memories/{memory['id']}{action}", body)
        try:
            checked = self._call("POST", "~/verify", {"action_id": changed["action_id"]})
        except ServerError as error:
            verification = {"passed": False, "failed": f"the change was made, but could not be checked: {error}"}
        else:
            failed = {step["name"]: step["failures"] for step in checked["steps"] if not step["passed"]}
            verification = {"passed": checked["passed"], "checks": len(checked["steps"]), "failed": failed}
        others = {name: changed[name] for name in ("mended", "stale") if changed.get(name)}
        return {"memory": _memory(changed), "action_id": changed["action_id"], "verification": verification, **others}

    def _find(self, path: str, query: str, **options: Any) -> Any:
        return self._call("POST", path, {"query": query, "owner": self.owner, **options} | self._in_project)

    def _call(self, method: str, path: str, body: Json | None = None, **parameters: str) -> Any:
        return self._server.call(method, path, body, seconds=SECONDS, **parameters)


def schemas() -> list[Json]:
    return [
        {
            "name": PREFIX + name,
            "description": inspect.getdoc(getattr(Tools, name)),
            "parameters": {
                "type": "object",
                "properties": {key: {"type": "string", "description": _PARAMETERS[key]} for key in _parameters(name)},
                "required": [key for key, required in _parameters(name).items() if required],
            },
        }
        for name in NAMES
    ]


def _parameters(name: str) -> dict[str, bool]:
    """A tool's parameter names, each with whether it is required."""
    _, *parameters = inspect.signature(getattr(Tools, name)).parameters.values()
    return {parameter.name: parameter.default is parameter.empty for parameter in parameters}


def _memory(shown: Json) -> Json:
    status = shown.get("status", "valid")
    return {"id": shown["id"], "text": shown["text"], "said_at": shown["mentioned_at"], "status": status}


def _passage(shown: Json, words: str = "") -> Json:
    """A passage as the model is shown it. A long one is cut to the span around `words`."""
    text, room = shown["chunk_text"], LONGEST_PASSAGE if words else LONGEST_PASSAGE // 5
    start = max(min(text.lower().find(words.lower()) - room // 2, len(text) - room), 0)
    return {"role": shown["role"], "said_at": shown["said_at"], "text": text[start : start + room]}
