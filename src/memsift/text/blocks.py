"""Separating a message's own prose from injected or pasted text. Only structure is read, never meaning."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Literal

BlockKind = Literal["prose", "recalled", "summary", "skill", "system", "scheduled", "code", "output", "quoted", "media"]

INJECTED: frozenset[BlockKind] = frozenset({"recalled", "summary", "skill", "system", "scheduled"})
"""What an agent's harness wrote, as opposed to what a person pasted."""


@dataclass(frozen=True, slots=True)
class Block:
    kind: BlockKind
    text: str
    start: int


_Found = tuple[int, int, BlockKind] | None

_TAG_KINDS: dict[BlockKind, re.Pattern[str]] = {
    "recalled": re.compile("memor|recall|hindsight|memsift|mem0|honcho|profile|记忆|記憶"),
    "summary": re.compile("compact|(?:conversation|context|session|history).summary"),
    "skill": re.compile("skill"),
    "system": re.compile("system|instructions|environment|reminder|^think|command-(?!std)|^context$"),
    "output": re.compile("tool|function|stdout|stderr|output|result"),
    "quoted": re.compile("untrusted|external|document|web|page|article|email|attach|paste|quote|^html$"),
}
OWN_WORDS = re.compile(r"</?(?:user|human)(?:[-_](?:query|message|input|prompt|request))?>", re.IGNORECASE)
_BRACKET = r"[\[【][ \t]*"
_SENDER = r"(?:\[[^\]\n/]{1,80}\] ){0,2}"
_FOLDERS = "(?:bin|boot|data|dev|etc|home|media|mnt|opt|proc|root|run|srv|sys|tmp|usr|var|api|app|backups?|health)"
_LIST = r"(?:\n+[ \t]*(?:[-*•]|\d+[.、)])[^\n]*)+"
_END_OF_SUMMARY = r".*?(?:(?:\n-+|\[) ?END OF (?:CONTEXT )?SUMMARY[^\n]*|\Z)"

# Each pattern matches a whole block. The one that starts first wins, so nothing inside a block is read again.
_PATTERNS: list[tuple[BlockKind, str]] = [
    ("code", r"(?P<fence>`{3,}|^~{3,}(?=\w*\n)).*?(?:(?P=fence)|\Z)"),
    ("summary", rf"^{_BRACKET}(?:CONTEXT (?:COMPACTION|SUMMARY)|PRIOR CONTEXT){_END_OF_SUMMARY}"),
    ("summary", rf"^{_BRACKET}(?i:(?:conversation|session) summary|summary of (?:the )?(?:earlier|previous|prior)).*"),
    ("summary", rf"^{_BRACKET}(?:上下文|对话|對話|会话|會話)(?:摘要|压缩|壓縮).*"),
    ("summary", r"^This session is being continued from a previous conversation.*"),
    ("scheduled", rf"^(?:{_BRACKET}(?i:(?:(?:important|system):[^\]\n]{{0,80}})?\b(?:cron|scheduled (?:job|task)))).*"),
    ("scheduled", rf"^(?:#+ ?Cron ?[Jj]ob:|#* ?Cron ?[Jj]ob Response:|{_BRACKET}(?:定时任务|定時任務|排程任務)).*"),
    ("scheduled", rf"^{_SENDER}\[(?:(?i:heartbeat)\b|/loop\b).*|^Read HEARTBEAT\.md if it exists.*"),
    # A slash command, or what a harness made of it. A path has a second slash, or is a well-known folder.
    ("system", rf"\A{_SENDER}(?:\[/[a-z]|\[Goal set\]|/(?!{_FOLDERS}\b)[a-z][\w:@-]{{1,40}}(?:\s|\Z)).*"),
    (
        "system",
        r"^\[(?:Request interrupted by user|Note: Some earlier conversation|/?OUT-OF-BAND USER MESSAGE)[^\]]*\]",
    ),
    ("system", r"^\[Your active task list was preserved.*?(?:\n\n|\Z)|^[A-Z][\w ]{2,40} \(untrusted[^)\n]{0,40}\):$"),
    ("quoted", r"^\[Observed \w+ group context.*?(?:^\[Current addressed message[^\]]*\]|\Z)"),
    # A skill's text runs to the end, unless a tag encloses it or the user's own instruction is announced after it.
    ("skill", r"^\[(?:IMPORTANT|SYSTEM): [^\]]{0,200}\bskill\b[^\]]{0,400}\](?=\s*<\w)"),
    ("skill", r"^\[(?:IMPORTANT|SYSTEM): [^\]]{0,200}\bskill\b.*?(?:alongside the skill invocation:|\Z)"),
    ("skill", r"^Base directory for this skill: .*"),
    ("skill", r"^---\nname: [^\n]+\ndescription: .*"),
    (
        "recalled",
        rf"^(?:#+ |{_BRACKET})(?:Hindsight|Memsift|Honcho|Mem0|Holographic) Memory(?:\n?[^\n]){{0,400}}?{_LIST}",
    ),
    ("recalled", rf"^[#*\[【 ]*(?i:(?:relevant|recalled|retrieved) memor(?:y|ies))[^\n]{{0,80}}{_LIST}"),
    ("recalled", rf"^[#*\[【 ]*(?:相关|相關|召回|检索到|檢索到)的?(?:记忆|記憶)[^\n]{{0,40}}{_LIST}"),
    # Whole turns that Hermes writes as the user. They may hold any output, so no bracket can be taken for the end.
    ("system", r"^\[(?:ASYNC DELEGATION|(?:IMPORTANT: )?Background process|Continuing toward|Session was just hand).*"),
    ("system", r"^\[(?:Note: model was just switched|Triggering message id:|Voice (?:input —|channel now:))[^\]]*\]"),
    (
        "system",
        rf"^{_BRACKET}(?:IMPORTANT|(?i:system(?: note| message)?|runtime note)|系[统統]\w{{0,2}})[:：][^\]】]*[\]】]?",
    ),
    ("system", rf"^{_BRACKET}(?:(?i:system(?: note| message| prompt)?)|系[统統]\w{{0,2}})[\]】].*?(?:\n\n|\Z)"),
    (
        "media",
        r"[\[【](?i:image|photo|video|sticker|file|attachment|图片|圖片|贴图|貼圖)(?:[:：][^\]】]{0,2000})?[\]】]",
    ),
    ("media", r"^\[(?:The u|U)ser (?:sent|attached) (?!a voice message~)[^\]]*\]"),
    ("quoted", r'^\[Replying to(?: your previous message)?:? ".*?"\]'),
    # What others said in a group chat before the user spoke.
    ("quoted", r"^\[Recent channel messages\].*?(?:^\[New message\]|\Z)"),
    ("quoted", r"^\[Thread context — .*?(?:^\[End of thread context\]|\Z)|^\[New message\]$"),
    (
        "quoted",
        r"^[-— ]*(?i:(?:begin )?forwarded message|original message|转发的?邮件|轉寄的?郵件|原始[邮郵]件)[-—: ]*$.*",
    ),
    ("quoted", r"^(?:(?:From|To|Cc|Date|Sent|Subject|[发寄]件[人者]|收件[人者]|主[题旨題]|日期)[:：][^\n]*\n){2}.*"),
    ("quoted", r'""".*?"""'),
    ("quoted", r"^(?P<rule>-{3,}|={3,})[^\n]{0,60}\n.*?\n(?P=rule)[^\n]{0,60}$"),
    ("quoted", r"^[ \t]*>[^\n]*(?:\n[ \t]*>[^\n]*)*"),
    ("output", r"^Traceback \(most recent call last\):(?:\n[ \t][^\n]*)*\n?[^\n]*"),
    ("output", r"^(?:\$|PS [A-Z]:[^\n>]*>|[\w.-]+@[\w.-]+:[^\n$#]*[$#]) [a-z./].*?(?:\n\n|\Z)"),
]
_BLOCKS = [(kind, re.compile(pattern, re.MULTILINE | re.DOTALL)) for kind, pattern in _PATTERNS]
_TAG = re.compile(r"<(?P<name>[^\W\d][\w:-]{0,60})(?:\s[^<>]{0,300})?>")
_QUOTATION = re.compile(r'(?<!\w)"[^"]{1,4000}"|“[^“”]{1,4000}”|「[^「」]{1,4000}」')
_INNER_STOP = re.compile(r"[.!?]\s+\w|[。！？\n]\s*\w")
_MACHINE_LINE = re.compile(
    r"""
    \[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d | \[?\d\d:\d\d:\d\d | \[\s*\d+\.\d+\]
    | [A-Z][a-z]{2}\s+\d+\s\d\d:\d\d:\d\d | \d+(?:\.\d+){3}\s-\s
    | \[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|FAILED|PASSED)\b | npm\s(?:ERR|WARN) | debug\d:
    | [\w.]+(?:Error|Exception): | at\s(?:async\s)?[\w.$<>/]+\s?\(.*\)(?:\s~?\[.*\])?$
    | File\s".*",\sline\s\d
    | [{}\[\]],?$ | \{\s*" | "[\w-]+":\s
    """,
    re.VERBOSE,
)
# People also open a note with a time, a command or "WARNING:". Only programs write these patterns.
_LOG = re.compile(
    r"""
    \d\d:\d\d:\d\d\S*\s+\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b | ^npm\s(?:ERR|WARN)
    | ^Traceback\s\( | ^\s*at\s[\w.$<>]+\s?\(.*\)$ | ^(?:FAILED|PASSED)\s\S+::
    """,
    re.VERBOSE | re.MULTILINE,
)
_LETTER = re.compile(r"[^\W_]")


def blocks(text: str) -> list[Block]:
    """Cut a message into blocks, in order. Only blank space and bare punctuation are left out."""
    found, at = [], 0
    for kind, part in _cut(text):
        start, at = at + len(part) - len(part.lstrip()), at + len(part)
        found.append(Block(kind, part.strip(), start))
    return [block for block in found if _LETTER.search(block.text)]


def is_by_machine(text: str) -> bool:
    """Whether the whole text is a log, a stack trace, or text that a harness injected."""
    found = blocks(text)
    return bool(found) and all(b.kind in INJECTED or (b.kind == "output" and _LOG.search(b.text)) for b in found)


def _cut(text: str) -> Iterator[tuple[BlockKind, str]]:
    finders: list[Callable[[str, int], _Found]] = [_tagged, _quotation]
    finders += (partial(_matched, kind, pattern) for kind, pattern in _BLOCKS)
    at = 0
    ahead = [(find(text, at), find) for find in finders]
    while found := [span for span, _ in ahead if span]:
        start, end, kind = min(found, key=lambda span: span[0])
        yield from _lines(text[at:start])
        yield kind, text[start:end]
        at = end
        ahead = [(span if span[0] >= at else find(text, at), find) for span, find in ahead if span]
    yield from _lines(text[at:])


def _matched(kind: BlockKind, pattern: re.Pattern[str], text: str, at: int) -> _Found:
    match = pattern.search(text, at)
    return (*match.span(), kind) if match else None


def _tagged(text: str, at: int) -> _Found:
    """Find the next XML-like element that has a recognised name or stands on its own lines."""
    for tag in _TAG.finditer(text, at):
        name = tag["name"]
        kind = next((kind for kind, names in _TAG_KINDS.items() if names.search(name.lower())), None)
        starts_line = text[tag.start() - 1 : tag.start()] in ("", "\n")
        if OWN_WORDS.match(tag[0]) or not (kind or starts_line):
            continue
        # The last closing tag, so that one planted inside cannot end the block early.
        closing = text.rfind(f"</{name}>", tag.end(), _next_opening(text, tag))
        if closing >= 0 and (kind or "\n" in text[tag.end() : closing]):
            return tag.start(), closing + len(name) + 3, kind or "quoted"
        if kind and starts_line:
            return tag.start(), len(text), kind
    return None


def _next_opening(text: str, tag: re.Match[str]) -> int:
    """Where the next element of the same name opens after this one has closed."""
    closed = text.find(f"</{tag['name']}>", tag.end())
    opening = text.find(f"<{tag['name']}", closed) if closed >= 0 else tag.end()
    return len(text) if opening < 0 else opening


def _quotation(text: str, at: int) -> _Found:
    """Find the next quotation of several sentences. A single quoted sentence stays with its attribution."""
    match = next((match for match in _QUOTATION.finditer(text, at) if _INNER_STOP.search(match[0])), None)
    return (*match.span(), "quoted") if match else None


def _lines(text: str) -> Iterator[tuple[BlockKind, str]]:
    lines = OWN_WORDS.sub(lambda tag: " " * len(tag[0]), text).splitlines(keepends=True)
    for by_machine, run in groupby(lines, lambda line: _MACHINE_LINE.match(line.strip()) is not None):
        yield "output" if by_machine else "prose", "".join(run)
