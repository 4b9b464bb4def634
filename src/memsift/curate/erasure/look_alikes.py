"""Look-alikes: text that may still name the same person or thing after an erasure. The user decides on each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from memsift.text.normalize import HAN
from memsift.text.redaction import Phrase, readings, sentences
from memsift.text.words import STOP_WORDS

LONGEST_NAME, SHORTEST_PART = 4, 3  # In words, and in letters.
_LETTER = rf"[^\W_{HAN}]"


def look_alikes(phrase: Phrase, texts: Iterable[str]) -> dict[str, list[str]]:
    """Each look-alike with its sentences: longer words, names, addresses and ids with the phrase, and name parts."""
    words = re.findall(r"[^\W_]+", phrase.folded)
    joined = r"[\W_]{0,3}".join(map(re.escape, words))
    longer = re.compile(rf"(?:{_LETTER}[-_.]?){{0,30}}{joined}(?:[-_.@]?{_LETTER}){{0,40}}")
    parts = _parts(phrase, words)
    hints = [max(words, key=len, default=phrase.folded), *(part.folded for part in parts)]

    def in_sentence(folded: str) -> Iterator[str]:
        for found in longer.finditer(folded) if hints[0] in folded else ():
            yield phrase.longer_name(folded, found.start()) or found[0]
        yield from (part.folded for part in parts if part.is_in(longer.sub(" ", folded), look_alikes=False))

    holders = defaultdict(list)
    for text in (text for text in texts if any(hint in each for each in readings(text) for hint in hints)):
        for sentence in sentences(text):
            for found in dict.fromkeys(in_sentence([*readings(sentence)][-1])):
                holders[found].append(sentence)
    return {found: list(dict.fromkeys(holders[found])) for found in sorted(holders.keys() - {phrase.folded})}


def _parts(phrase: Phrase, words: list[str]) -> list[Phrase]:
    if phrase.is_chinese_name:
        return [Phrase(phrase.folded[1:])] if len(phrase.folded) == 3 else []
    is_name = 1 < len(words) <= LONGEST_NAME and all(word.isalpha() and word not in STOP_WORDS for word in words)
    return [Phrase(word) for word in words if is_name and len(word) >= SHORTEST_PART]
