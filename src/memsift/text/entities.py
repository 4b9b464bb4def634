"""The names in a text, found by their shape in English and by part of speech in Chinese."""

import re

import rjieba

from memsift.text.normalize import HAN, simplify
from memsift.text.words import STOP_WORDS

MOST_ENTITIES = 24
_LETTER = "A-Za-zÀ-ÖØ-öø-ɏ"
_WORD = rf"[{_LETTER}][{_LETTER}0-9]{{0,40}}(?:[-_.][{_LETTER}0-9]{{1,40}}){{0,8}}(?:\+\+|#)?"
_CAPITALISED = rf"(?=[A-ZÀ-ÖØ-Þ]){_WORD}"
_CANDIDATE = re.compile(rf"(?<![{_LETTER}0-9'’])(?:{_CAPITALISED}(?: {_CAPITALISED}){{0,4}}|{_WORD})")
_CODE_LIKE = re.compile(r"[0-9_+#]|.[A-Z]")
_SENTENCE_START = re.compile(r"(?:^|[.!?:\n])[\s\"'(*-]*$")
# What follows a name at the start of a sentence, where the capital letter proves nothing.
_AFTER_SUBJECT = re.compile(
    r"['’]s\b|:| (?:is|was|has|had|and|will|can|did|should|must|[a-z]{2,}(?:s|ed)"
    r"|went|came|got|gave|took|made|said|told|met|paid|bought|sold|sent|wrote|found|built|ran|saw|won|lost)\b"
)
_HAN_RUN = re.compile(f"[{HAN}]{{2,}}")
_NAME_TAGS = frozenset({"nr", "nrfg", "nrt", "ns", "nt", "nz"})


def find_entities(text: str) -> list[str]:
    names = [name for match in _CANDIDATE.finditer(text) if (name := _latin_name(match))]
    for run in _HAN_RUN.findall(text):
        start = 0
        for word, tag in rjieba.tag(simplify(run)):
            if tag in _NAME_TAGS and len(word) > 1:
                names.append(run[start : start + len(word)])
            start += len(word)
    return list(dict.fromkeys(names))[:MOST_ENTITIES]


def _latin_name(match: re.Match[str]) -> str | None:
    words = match[0].split()
    kept = [word for word in words if word.lower() not in STOP_WORDS]
    name = " ".join(kept)
    if len(name) < 2:
        return None
    if _CODE_LIKE.search(name):
        return name
    opens_sentence = len(words) == 1 and _SENTENCE_START.search(match.string[max(0, match.start() - 8) : match.start()])
    if not name[0].isupper() or (opens_sentence and not _AFTER_SUBJECT.match(match.string, match.end())):
        return None
    return name
