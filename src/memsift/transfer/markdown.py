"""A bank's current memories as a page for people to read."""

import re
from collections import defaultdict
from datetime import datetime

from memsift.domain.bank import PROVENANCE_PREFIXES, Bank
from memsift.domain.time import EARLIEST
from memsift.transfer.bundle import Bundle, Fact

# An underscore inside a word is plain text in CommonMark, and escaping it would spoil every identifier.
_MARKUP = re.compile(r"[\\`*\[\]<~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#>+-]")


def is_markdown(name: str) -> bool:
    return name.lower().endswith((".md", ".markdown"))


def as_markdown(bank: Bank, bundle: Bundle, now: datetime) -> str:
    """The valid memories as Markdown, by topic, oldest first. Retired ones are omitted, lest they be read as true."""
    facts = [fact for document in bundle.documents for fact in document.facts]
    topics = defaultdict(list)
    for fact in sorted(facts, key=lambda fact: fact.mentioned_at or EARLIEST):
        topics[fact.topic or "unlabelled"].append(fact)
    lines = [
        f"# {_plain(bank.name)}",
        "",
        f"Current memories on {now.astimezone(bank.config.zone):%Y-%m-%d}: {len(facts)}",
    ]
    for topic in sorted(topics):
        lines += ["", f"## {_plain(topic)}", "", *(_entry(fact, bank) for fact in topics[topic])]
    return "\n".join([*lines, ""])


def _entry(fact: Fact, bank: Bank) -> str:
    day = fact.mentioned_at.astimezone(bank.config.zone).date().isoformat() if fact.mentioned_at else None
    tags = [tag for tag in fact.tags if not tag.startswith(PROVENANCE_PREFIXES)]
    notes = filter(None, (day, fact.kind, "pinned" if fact.pinned else None, fact.metadata.get("user_id"), *tags))
    aside = _plain(", ".join(notes))
    return f"- {_plain(fact.text)}" + (f" *({aside})*" if aside else "")


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
