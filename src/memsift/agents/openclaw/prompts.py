"""Telling what a person typed from what OpenClaw writes in their name. Hooks use it, so it has no dependencies."""

import re

_INJECTED = re.compile(
    r"""
    <<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>> .*? (?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)
    | ^(?:Context:\n)? <(active_memory_plugin|relevant-memories|\w+_memories)> .*? </\1>
    | ^\#\ Memsift\ Memory[^\n]* (?:\n[^\n]+)? (?:\n-\ [^\n]*)+
    | ^(?:Context:\ ⟦openclaw:ctx⟧|Untrusted\ context\ \(metadata[^\n]*)$ .*
    | ^[^\n]+ (?:⟦openclaw:ctx⟧|\(untrusted[^)\n]*\):) \n (?:```json\n.*?\n```|.*?(?:\n\n|\Z))
    | ^\[Chat\ messages\ since\ your\ last\ reply .*? (?:^\[Current\ message\ -\ respond\ to\ this\]|\Z)
    | ^\[(?:Startup\ context\ loaded|Bootstrap\ truncation|Queued\ user\ message\ from) .*? (?:\n\n|\Z)
    | ^(?:System(?:\ \(untrusted\))?:\ \[|\[System:\ |\[media\ attached|\[message_id:|To\ send\ an\ image\ back) [^\n]*
    | ^(?:Delivery:[^\n]*`message`|Note:\ The\ previous\ agent\ run\ was) [^\n]*
    | ^ou_[0-9a-f]{32}:\  # Feishu's id for the sender.
    | ^(?:\[Queued\ messages\ while\ agent\ was\ busy\]|(?:---\n)?Queued\ \#\d+[^\n]*)$
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
# Such as "[Mon 2026-03-02 09:30 UTC]" or "[Telegram Mei id:7 2026-03-02 09:30 UTC]".
_ENVELOPE = re.compile(r"^\[[A-Z][^\]\n]{0,200}\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]*\] *", re.MULTILINE)
_CRON_REPORT = re.compile(r"System: \[[^\]\n]*\] Cron\b")
_NOTICES = (
    *("[OpenClaw ", "[Inter-session message]", "[Subagent ", "[cron:", "[System Message]", "[Internal task"),
    *("Read HEARTBEAT.md", "Run the following periodic tasks", "A scheduled reminder has been triggered"),
    *("A new session was started via", "Pre-compaction memory flush", "An async command "),
    *("OpenClaw runtime context", "Continue the OpenClaw runtime event", 'A background task "'),
)
_COMMAND = re.compile(r"/(?:new|reset|status|compact|stop|model|think|verbose|reasoning|help)(?:\s+\S+)?")


def typed(text: str) -> str:
    """The part of a prompt that the person typed, or '' if none."""
    text = text.replace("\r\n", "\n").strip()
    if _CRON_REPORT.match(text):  # Nothing marks its end, but the message starts at an envelope or a new paragraph.
        envelope = _ENVELOPE.search(text)
        text = text[envelope.start() :] if envelope else text.rpartition("\n\n")[2] if "\n\n" in text else ""
    text = _INJECTED.sub("", _ENVELOPE.sub("", text)).strip()
    return "" if text.startswith(_NOTICES) or _COMMAND.fullmatch(text) else text
