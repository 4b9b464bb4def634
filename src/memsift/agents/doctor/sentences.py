"""Splitting an entry into sentences, and narrowing a diagnosis to the faulty sentence."""

import re
from dataclasses import dataclass, replace

from memsift.agents.doctor.records import Diagnosis, Entry
from memsift.models.comparison import LONGEST
from memsift.text.details import has_details_beyond, share_a_word
from memsift.text.markdown import lines, plain
from memsift.text.sentences import sentence_spans
from memsift.text.words import search_terms

_CLAUSE_END = re.compile(r"[,;]\s|[，；(（]|\sand\s")
_BARE_BULLET = re.compile(r"^[ \t]*(?:[-*+•]|\d+[.)、])?[ \t]*\Z", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Sentence:
    entry: Entry
    start: int
    text: str
    heading: str = ""
    opening: str = ""
    """The entry's first sentence. Empty for the first sentence itself."""

    @property
    def claim(self) -> str:
        """The sentence as the judge reads it."""
        if self.entry.lines:
            return plain(self.text).replace("`", "").strip("| ").replace(" | ", ": ", 1).replace(" | ", ", ")
        return f"{self.heading}: {self.text}" if self.heading else self.text


def sentences(entry: Entry) -> list[Sentence]:
    """An entry's sentences, without headings, rules and lines with no words. A semicolon does not end one."""
    found, heading = [], ""
    for line in lines(entry.text):
        text = entry.text[line.start : line.end]
        if line.kind in ("heading", "header") or text.endswith((":", "：")):
            heading = text.strip("*:：")
        else:
            spans = sentence_spans(text.replace("；", "，"), LONGEST)
            found += [Sentence(entry, line.start + start, text[start:end], heading) for start, end in spans]
    found = [sentence for sentence in found if any(map(str.isalnum, sentence.text))]
    return [*found[:1], *(replace(sentence, opening=found[0].text) for sentence in found[1:])]


def may_meet(one: Sentence, other: Sentence) -> bool:
    """Whether two sentences can repeat or contradict each other. Each takes its subject from its entry's first."""
    ours, theirs = one.opening, other.opening
    differ = not share_a_word(ours, theirs) or (has_details_beyond(ours, theirs) and has_details_beyond(theirs, ours))
    return one.entry != other.entry and not (ours and theirs and differ)


def says_more(text: str, other: str, *, differences: int = 0) -> bool:
    """Whether `text` has a clause on another subject, or more than `differences` clauses with extra details."""
    clauses = [clause for clause in _CLAUSE_END.split(text) if search_terms(clause)]
    digresses = len(clauses) > 1 and not all(share_a_word(clause, other) for clause in clauses)
    return digresses or sum(has_details_beyond(clause, other) for clause in clauses) > differences


def narrowed(finding: Diagnosis, sentence: Sentence, rival: str | None = None) -> Diagnosis:
    """Turn a removal into an edit if the entry has other sentences, or the sentence says more than `rival`."""
    is_mixed = rival and says_more(sentence.text, rival, differences=1)
    if finding.action == "keep" or not (is_mixed or len(sentences(sentence.entry)) > 1):
        return finding
    action = "edit" if finding.action == "remove" else finding.action
    return replace(finding, action=action, sentence=sentence.text, edited=None if is_mixed else _without(sentence))


def _without(sentence: Sentence) -> str:
    text = sentence.entry.text
    before, after = text[: sentence.start], text[sentence.start + len(sentence.text) :].lstrip(" ")
    if after[:1] in ("", "\n"):
        before = _BARE_BULLET.sub("", before).removesuffix("\n").rstrip(" ")
    return (before + after).strip()
