"""Which sentences of Markdown files are about the same thing, and so can repeat or contradict each other.

Such a file is full of parallel lines that differ on purpose: one for each command, folder or service. The judge takes
them for changes of one fact, so it is asked only about the pairs that pass these rules.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files as package_files

import numpy as np

from memsift.agents.doctor.records import Entry, MemoryFile
from memsift.agents.doctor.sentences import Sentence
from memsift.models.registry import Models
from memsift.recall.signals import best_rows
from memsift.text.markdown import plain
from memsift.text.normalize import has_han, wording
from memsift.text.words import search_terms

NEIGHBOURS, SIMILAR = 3, 0.6
FEWEST_TERMS, FEWEST_TERMS_APART = 2, 4

_LABEL = re.compile(r"\|([^|]*)\||(.{1,60}?)(?::\s|：|\s[-–—]+\s|\s?(?:→|->|——))")
_CONDITION = re.compile(
    r"\b(?:for|in|on|under|inside|when|if|unless|during)\s[^,.;]+|[在对對当當][^，。；]+?[中里裡时時上下]",
    re.IGNORECASE,
)
_CODE = re.compile(r"`[^`]*`|\[[^\]]*\]\([^)]*\)|\S*\w/\w\S*|^@\S+")


def is_statement(sentence: Sentence) -> bool:
    """Whether it says something, and is not only a command, a path, a link or a name."""
    return len(_terms(sentence.claim)) >= FEWEST_TERMS and any(map(str.isalpha, _CODE.sub("", sentence.text)))


def likely_pairs(
    said: Sequence[Sentence], files: Mapping[str, MemoryFile], models: Models
) -> list[tuple[Sentence, Sentence]]:
    """Each sentence with the most similar earlier ones of its scope that it may repeat or contradict."""
    scopes, pairs = defaultdict(list), []
    for sentence in said:
        scopes[files[sentence.entry.file].scope].append(sentence)
    for group in scopes.values():
        vectors = np.stack(list(models.backbone.require().encode([sentence.claim for sentence in group])))
        for row, new in enumerate(group):
            cosines = vectors[:row] @ vectors[row]
            near = (group[at] for at in best_rows(cosines * (cosines >= SIMILAR), 4 * NEIGHBOURS))
            fit = [old for old in near if may_conflict(old, new) or may_repeat(new, old, files)]
            pairs += [(old, new) for old in fit[:NEIGHBOURS]]
    return pairs


def may_conflict(one: Sentence, other: Sentence) -> bool:
    ours, theirs = one.entry, other.entry
    if ours == theirs or not (ours.lines or theirs.lines) or wording(one.claim) == wording(other.claim):
        return False
    return _have_one_subject(one, other) and _have_one_condition(one.claim, other.claim) and _overlap(one, other)


def may_conflict_with_memory(sentence: Sentence, memory: str) -> bool:
    other = Sentence(Entry("", 0, memory), 0, memory)
    return not memory or (_have_one_subject(sentence, other) and _have_one_condition(sentence.claim, memory))


def may_repeat(copy: Sentence, kept: Sentence, files: Mapping[str, MemoryFile]) -> bool:
    """Whether every agent that reads `copy` has `kept` before it too, on the same subject."""
    ours, theirs = files[copy.entry.file], files[kept.entry.file]
    if copy.entry == kept.entry or not (copy.entry.lines and kept.entry.lines) or copy.entry.has_children:
        return False
    if theirs.unread_lines and theirs.unread_lines[0] <= kept.entry.lines[1] <= theirs.unread_lines[1]:
        return False
    is_loaded_with = ours.scope == theirs.scope and ours.loading == theirs.loading == "always"
    if ours is not theirs and not (is_loaded_with and ours.agents and set(ours.agents) <= set(theirs.agents)):
        return False
    is_beside = ours is theirs and copy.entry.headings == kept.entry.headings
    return (is_beside or len(_terms(copy.claim)) >= FEWEST_TERMS_APART) and _have_one_subject(copy, kept)


def _have_one_subject(one: Sentence, other: Sentence) -> bool:
    """False if the headings, label or opening sentence of either name something that the other does not."""
    return all(
        not subject or not subject.isdisjoint(_all_terms(theirs))
        for ours, theirs in ((one, other), (other, one))
        for subject in _subjects(ours, theirs)
    ) and _labels_agree(one, other)


def _subjects(sentence: Sentence, other: Sentence) -> list[frozenset[str]]:
    own = [heading for heading in sentence.entry.headings if heading not in other.entry.headings]
    return [_terms(text) - _general_terms() for text in (*own, _label(sentence.entry.text))]


def _labels_agree(one: Sentence, other: Sentence) -> bool:
    ours, theirs = _terms(_label(one.entry.text)), _terms(_label(other.entry.text))
    return not (ours and theirs) or ours == theirs


def _have_one_condition(one: str, other: str) -> bool:
    """False for "use tabs in Makefiles" and "use spaces in YAML"."""
    ours, theirs = (_terms(" ".join(_CONDITION.findall(text))) for text in (one, other))
    differ = ours - _terms(other) and theirs - _terms(one)
    return not differ or bool(ours & theirs and _terms(_CONDITION.sub("", one)) == _terms(_CONDITION.sub("", other)))


def _overlap(one: Sentence, other: Sentence) -> bool:
    return has_han(one.claim) != has_han(other.claim) or bool(_terms(one.claim) & _terms(other.claim))


def _label(text: str) -> str:
    match = _LABEL.match(plain(text))
    return (match[1] or match[2] or "") if match else ""


def _all_terms(sentence: Sentence) -> frozenset[str]:
    return _terms(" ".join([*sentence.entry.headings, sentence.entry.text]))


@lru_cache(maxsize=10_000)
def _terms(text: str) -> frozenset[str]:
    return frozenset(search_terms(text))


@cache
def _general_terms() -> frozenset[str]:
    """The words of headings that sort rules by topic, and do not limit what they apply to."""
    return _terms(package_files(__package__).joinpath("general_headings.txt").read_text("utf-8"))
