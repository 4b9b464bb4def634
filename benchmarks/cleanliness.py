"""Play stories about staying clean against a server, and count those that end well. See `stories/README.md`."""

import argparse
import json
import re
from collections import Counter
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

from benchmarks import server
from benchmarks.corpora import STORIES, json_lines

FIRST_PAGE = 5


def mentions(text, value):
    """A list is a choice of spellings. ASCII must stand apart from other ASCII letters and digits."""
    spellings = value if isinstance(value, list) else [value]
    patterns = (
        rf"(?<![a-z0-9]){re.escape(each)}(?![a-z0-9])" if each.isascii() else re.escape(each) for each in spellings
    )
    return any(re.search(pattern, text, re.IGNORECASE) for pattern in patterns)


class Player:
    """Each step's key names a method. One that checks yields its complaints."""

    def __init__(self, bank, recall_options, has_llm):
        self.bank, self.recall_options, self.has_llm = bank, recall_options, has_llm

    def play(self, story):
        for step in story["steps"]:
            for name in step.keys() & _STEPS:
                yield from getattr(self, name)(step[name], step) or ()
            if self.has_llm and step.keys() & {"say", "chat", "reprocess"}:
                self.bank.call("POST", "/consolidate")  # Or the story would be over before the LLM read it.
            self.bank.settle()

    def say(self, text, step):
        self.bank.retain([_item(step, step.get("doc") or uuid4().hex) | {"content": text}])

    def chat(self, turns, step):
        document, exchanges = step.get("doc") or uuid4().hex, [[]]
        for role, text in turns:
            if role == "user" and any(turn["role"] == "assistant" for turn in exchanges[-1]):
                exchanges.append([])
            exchanges[-1].append({"role": role, "content": text})
        for exchange in exchanges:
            item = _item(step, document) | {"content": json.dumps([exchange]), "update_mode": "append"}
            self.bank.retain([item | {"tags": [*item["tags"], f"session:{document}"]}])

    def invalidate(self, value, step):
        return self._change(value, {"state": "invalidated"})

    def edit(self, value, step):
        return self._change(value, {"text": step["to"]})

    def reprocess(self, document, step):
        self.bank.call("POST", f"/documents/{quote(document)}/reprocess")

    def delete(self, document, step):
        self.bank.call("DELETE", f"/documents/{quote(document)}")

    def ask(self, query, step):
        options = self.recall_options | {name: step[name] for name in ("tags", "tags_match", "types") if name in step}
        texts, wanted = [result["text"] for result in self.bank.recall(query, **options)], step.get("has", [])
        without_new = [text for text in texts if not any(mentions(text, v) for v in wanted)]
        faults = [
            *(f"lacks {v}" for v in wanted if not any(mentions(text, v) for text in texts[:FIRST_PAGE])),
            *(f"has {v}" for v in step.get("lacks", []) if any(mentions(text, v) for text in texts)),
            *(f"has the stale {v}" for v in step.get("stale", []) if any(mentions(text, v) for text in without_new)),
            *(
                [f"is not led by {step['first']}"]
                if "first" in step and not mentions("".join(texts[:1]), step["first"])
                else []
            ),
            *(["is too long"] if len(texts) > (0 if step.get("empty") else step.get("at_most", len(texts))) else []),
        ]
        return (f"the answer to {query!r} {fault}: {texts}" for fault in faults)

    def live_at_most(self, count, step):
        if len(facts := self._facts()) > count:
            yield f"more than {count} facts: {[fact['text'] for fact in facts]}"

    def live_at_least(self, count, step):
        if len(facts := self._facts()) < count:
            yield f"fewer than {count} facts: {[fact['text'] for fact in facts]}"

    def nowhere(self, values, step):
        rows = [*self._list("/memories/list"), *self._list("/memories/list", state="invalidated")]
        rows += [self.bank.call("GET", f"/documents/{quote(document['id'])}") for document in self._list("/documents")]
        stored = json.dumps(rows, ensure_ascii=False).replace("\\n", " ")
        return (f"{value} is stored" for value in values if mentions(stored, value))

    def _change(self, value, change):
        targets = [fact for fact in self._facts() if mentions(fact["text"], value)]
        for fact in targets:
            self.bank.call("PATCH", f"/memories/{fact['id']}", change)
        return [] if targets else [f"no fact holds {value}"]

    def _facts(self):
        return [memory for memory in self._list("/memories/list") if memory["fact_type"] != "observation"]

    def _list(self, path, **parameters):
        return self.bank.call("GET", path, limit=1000, **parameters)["items"]


_STEPS = {name for name in vars(Player) if not name.startswith("_")} - {"play"}


def _item(step, document):
    said = datetime.now(UTC) - timedelta(days=step.get("days_ago", 0))
    return {"document_id": document, "timestamp": said.isoformat(), "tags": step.get("tags", [])}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cleanliness", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=sorted(STORIES.glob("unseen/*.jsonl")))
    parser.add_argument("--url", help="a running memsift or Hindsight; by default a scratch memsift is started")
    parser.add_argument("--observations", action="store_true", help="ask for observations alone, as Hermes does")
    options = parser.parse_args()
    played, passed = Counter(), Counter()
    with nullcontext(server.Server(options.url)) if options.url else server.memsift() as target:
        has_llm = bool(target.llm())
        for story in (story for path in options.paths for story in json_lines(path)):
            with target.bank() as bank:
                complaint = next(
                    Player(bank, {"types": ["observation"]} if options.observations else {}, has_llm).play(story), None
                )
            played[story["kind"]] += 1
            passed[story["kind"]] += complaint is None
            if complaint:
                print(f"{story['name']}: {complaint}", flush=True)
        used = target.llm()
    print(", ".join(f"{kind} {passed[kind]}/{count}" for kind, count in played.items()))
    if used:
        print(f"LLM {used['model']}, today: {used['days'][0]}; last error: {used['last_error']}")
    print(f"{passed.total()} of {played.total()} passed")


if __name__ == "__main__":
    main()
