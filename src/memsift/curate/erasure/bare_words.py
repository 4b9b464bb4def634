"""Reducing text to bare words. Verification compares these, to catch what the erasure's own matching missed."""

import html
import re
from collections.abc import Iterable

from memsift.text.normalize import HAN, fold

_NO_WORDS = re.compile(r"<[^<>]{1,200}>|\]\([^)\s]{0,500}\)|\\[nrt]")
_WORD = re.compile(rf"\[erased\]|[{HAN}]|[^\W_{HAN}]+(?:[-_.@][^\W_{HAN}]+)*")


def bare(text: str, without: Iterable[str] = ()) -> str:
    """The text's normalised words, each with a space on both sides, and with the phrases in `without` redacted."""
    folded = fold(html.unescape(_NO_WORDS.sub(" ", text)))
    for words in without:
        folded = folded.replace(words, " [erased] ")
    return f" {' '.join(_WORD.findall(folded))} "
