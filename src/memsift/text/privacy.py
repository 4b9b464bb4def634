"""Recognising requests to keep something off the record, or to forget it."""

import re

from memsift.text.normalize import simplify
from memsift.text.sentences import Span
from memsift.text.words import tokens

OFF_THE_RECORD = "[off the record]"
"""The text that is stored in place of an off-the-record turn."""
PRIVATE = re.compile(r"<private>.*?(?:</private>|\Z)", re.IGNORECASE | re.DOTALL)
_FILLERS = {
    "oh",
    "oops",
    "wait",
    "actually",
    "sorry",
    "please",
    "pls",
    "ok",
    "thanks",
    "hmm",
    "哦",
    "对",
    "了",
    "啊",
    "吧",
    "哈",
}

_OPENING = r"(?:^|[.!?,;:(\n—] ?|\b(?:please|pls|but|and|just|oh|actually|can you|could you) )"
_DONT = rf"{_OPENING}(?:do not|don['’]?t|never) "
_COMING = r"(?:any of )?(?:this|the following|what i(?:['’]m| am) (?:about|going) to (?:say|tell you))"
_SAID = rf"(?:{_COMING}|(?:any of )?that|it|what i just (?:said|told you))"
_END = r"(?: (?:anywhere|please|pls|ok))?(?=\s*(?:$|[,.;:!\n—–)]|- |but\b))"
_ZH_DONT = r"你?(?:不要|不用|不必|不许|不准|别|请勿)"
_ZH_END = r"(?![^\s，。！；：,.!:啊哈哦呀了吧])"
# To "save this" is also said of files, so the request must end there or name the memory.
_UNRECORDED = re.compile(
    "|".join(
        [
            rf"{_DONT}(?:save|store|record|keep|put|add) {_SAID}(?: \w+)? "
            rf"(?:to|in|into) (?:your |long-term )*memor(?:y|ies){_END}",
            rf"{_DONT}(?:(?:remember|memori[sz]e) {_SAID}|(?:save|store|record) {_COMING}){_END}",
            rf"(?:{_OPENING}|(?:this is|keep this|that was) )off the record\b",
            rf"{_ZH_DONT}(?:把[^，。]{{1,8}})?(?:保?存|记录?|写)[到进入]?(?:你的)?(?:长期)?记忆里?",
            rf"{_ZH_DONT}(?:记住?|记录|保存)(?:这[件条句段][事话]?|以下内容){_ZH_END}",
            rf"(?:这[个件条句段些]|下面|以下|接下来|刚才)[^\s，。]{{0,5}}?{_ZH_DONT}记(?:住|录|下来?)?{_ZH_END}",
            rf"(?:这[条句段]话?|这件事|以下内容){_ZH_DONT}保?存{_ZH_END}",
        ]
    ),
    re.IGNORECASE,
)
_BACKWARD = re.compile(r"\b(?:that|just)\b|刚才", re.IGNORECASE)
_ZH_SAID = r"我(?:之前|刚才|以前|上次)?(?:[跟和对]你|告诉你)?(?:说|讲|提到?)?过?的(?:关于)?"
_ZH_ABOUT = r"(?P<about>[^，。！？；\n]{2,40}?)(?:的?那?[件些]?事情?|的话|的内容)?"
_FORGET = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_OPENING}forget (?:what|everything|all|anything)(?: that)? "
        r"(?:i(?:['’]ve)? (?:said|told you|mentioned)|you know)"
        r"(?: earlier| before)? (?:about|on|regarding) (?P<about>(?:[^,.;!?\n]|\.\w){2,100})",
        rf"{_OPENING}forget (?:that|i (?:ever )?(?:said|told you|mentioned)(?: that)?) "
        r"(?P<about>(?:i|my|we|our)\b(?:[^,.;!?\n]|\.\w){2,100})",
        rf"(?<![不别我])(?:忘掉|忘记|忘了){_ZH_SAID}{_ZH_ABOUT}吧?{_ZH_END}",
        rf"把?{_ZH_SAID}{_ZH_ABOUT}[都给你 ]{{0,3}}(?<![不别要我])忘[掉了记]吧?{_ZH_END}",
    )
]


def is_off_the_record(text: str) -> bool:
    return _UNRECORDED.search(simplify(text)) is not None


def refers_back(text: str) -> bool:
    """Whether an off-the-record request refers to the previous turn, and says nothing else."""
    simple = simplify(text)
    request = _UNRECORDED.search(simple)
    rest = set(tokens(_UNRECORDED.sub(" ", simple))) - _FILLERS
    return bool(request and _BACKWARD.search(request[0]) and not rest)


def to_forget(text: str) -> list[tuple[Span, Span]]:
    """The span of each request to forget, with the span of what to forget."""
    simple = each if len(each := simplify(text)) == len(text) else text
    return [(found.span(), found.span("about")) for pattern in _FORGET for found in pattern.finditer(simple)]
