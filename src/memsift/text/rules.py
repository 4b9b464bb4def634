"""Recognising the wording of a standing instruction to the agent, such as "always use tabs", and its reach."""

import re

from memsift.text.normalize import fold

_OPENING = r"(?:^|[:,] ?)(?:(?:please|and|also|ok|so|actually),? )*"
_NO_ORDER = r"(?:mind|heard|been|seen|had|knew|thought|the|an?|\w{3,}(?:ed|ing)|\w+[^s\W]s)\b"
_ALWAYS = re.compile(rf"{_OPENING}(?:always|never) (?!{_NO_ORDER})\w+ \w|一律")
_FROM_NOW_ON = re.compile(
    r"\b(?:from now on|going forward|from here on)\b"
    r"|(?:从现在[开起]|今后|(?:^|[,。 ])以后).{0,20}(?:都|一律|别|不要|改|换|统一)"
)
_PRETENCE = re.compile(
    r"\b(?:you(?: are|'re)|act|pretend|role|play|translat\w+|(?:i|i'll) (?:send|paste|type))\b|扮演|你是|翻译|我发"
)
_RECURRING = re.compile(r"\b(?:every|each) (?:\w*day|morning|evening|night|week|month)\b|每(?:天|日|晚|周|个?月)")
_TO_ME = re.compile(r"\b(?:send|remind|message|text|email|ping)s? me\b|(?:发给|推送给|提醒|通知)我|给我(?:发|推送)")
_ASKS_ABOUT = re.compile(r"^(?:why|what|how|when|who|where|which|is|are|do|does|did)\b|为什么|为啥|怎么|是不是")
_UNIT = r"(?:repo(?:sitor(?:y|ie))?|project|code ?base|monorepo|workspace)"
_HERE = re.compile(
    rf"\b(?:this|the current) (?:[\w-]+ )?(?:{_UNIT}|app|api|service|package|library|module|folder|directory)\b"
    rf"|\b(?:in|for|on) (?:the|our) [\w-]+ {_UNIT}\b"
    r"|(?:[这呢]个?|本|该|此|当前) ?(?:仓库|项目|专案|工程|代码库|repo)"
)
_EVERYWHERE = re.compile(
    rf"\b(?:all|every|any|whatever|whichever)(?: of)?(?: my| the| other)? {_UNIT}s?\b|\bacross {_UNIT}s\b"
    rf"|\bnot (?:just|only) (?:in |for )?this {_UNIT}\b"
    r"|(?:所有|任何|每个|哪个|全部)的?(?:仓库|项目|专案|工程)|不[只仅光]是?在?这个"
)


def is_standing_rule(text: str) -> bool:
    """Role play and "translate all that I send" are worded alike, but end with the conversation."""
    return bool(_ALWAYS.search(fold(text)) or is_from_now_on(text)) and not _PRETENCE.search(fold(text))


def is_standing_job(text: str) -> bool:
    """Whether the agent is asked to send something, or to remind the user, again and again."""
    words = fold(text)
    return bool(_RECURRING.search(words) and _TO_ME.search(words)) and not _ASKS_ABOUT.search(words)


def is_from_now_on(text: str) -> bool:
    return bool(_FROM_NOW_ON.search(fold(text)))


def is_for_this_project(text: str) -> bool:
    return bool(_HERE.search(fold(text)))


def is_for_every_project(text: str) -> bool:
    return bool(_EVERYWHERE.search(fold(text)))
