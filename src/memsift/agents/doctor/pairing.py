"""Which sentences of Markdown files are about the same thing, and so can repeat or contradict each other.

Such a file is full of parallel lines that differ on purpose: one for each command, folder or service. The judge takes
them for changes of one fact, so it is asked only about the pairs that pass these rules.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from importlib import resources

import numpy as np

from memsift.agents.doctor.records import Entry, MemoryFile
from memsift.agents.doctor.sentences import Sentence, may_meet
from memsift.models.registry import Models
from memsift.recall.signals import best_rows
from memsift.text.markdown import plain
from memsift.text.normalize import has_han, wording
from memsift.text.words import STOP_WORDS, is_verb, search_terms, stem, tokens

CONSIDERED, JUDGED = 20, 3  # Earlier sentences, for each sentence.
LEAST_SIMILARITY, LEAST_ACROSS_LANGUAGES = 0.3, 0.4
FEWEST_WORDS_APART = 4  # A shorter line, such as "Returns JSON", may belong in several sections.
SHORT = 6  # In words, without stop words.
REPEATED_SHARE, CONFLICT_SHARE, SHORT_CONFLICT_SHARE, CONTAINED_SHARE = 0.6, 0.55, 0.33, 0.75
SELF_CONTAINED = 3  # Two sentences that share so many words name their own subject.

_NUMBERING = re.compile(r"^\W*(?:\d[\d.]*[.)、]?\s|[一二三四五六七八九十]+、)")
_LABEL = re.compile(r"\|([^|]*)\||(.{1,60}?)(?::\s|：|\s[-–—]+\s|\s?(?:→|->|——))")
_AGENT_NAME = re.compile(r"claude(?: code)?|codex|openclaw|hermes|agents(?=\.md)", re.IGNORECASE)
_THIS_FILE = re.compile(r"\bthis (?:file|document)\b|[本此]文[件档檔]", re.IGNORECASE)
_CODE = re.compile(r"`[^`]*`|\[[^\]]*\]\([^)]*\)|(?<!\S)\S*\w/\w\S*|^@\S+")


@lru_cache(maxsize=20_000)
def _words(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in tokens(text) if word not in STOP_WORDS)


@lru_cache(maxsize=20_000)
def _terms(text: str) -> frozenset[str]:
    """The words, and the pieces of identifiers and of Chinese words."""
    return _words(text).union(search_terms(text))


_TOPICS = _words(resources.files(__package__).joinpath("topics.txt").read_text("utf-8"))
"""The words of headings that only sort the rules, and do not limit what they apply to."""
_PARTS = _words("api database development dev testing deployment server 接口 数据库 开发 测试 部署")
"""Topics that do limit the rules when they are set against each other."""


def is_statement(sentence: Sentence) -> bool:
    """Whether it says something, and is not only a command, a path, a link or a name."""
    words = tokens(sentence.claim)
    is_name = len(words) < 3 and not (_label(sentence) or any(word == "use" or is_verb(word) for word in words[:1]))
    return len(words) > 1 and not is_name and any(map(str.isalpha, _CODE.sub("", sentence.text)))


def likely_pairs(
    said: Sequence[Sentence], files: Mapping[str, MemoryFile], models: Models
) -> list[tuple[Sentence, Sentence]]:
    """Each sentence with the nearest earlier ones of its scope that it may repeat or contradict."""
    scopes, pairs = defaultdict(list), []
    for sentence in said:
        scopes[files[sentence.entry.file].scope].append(sentence)
    for group in scopes.values():
        claims = [sentence.claim for sentence in group]
        vectors, words = np.stack(list(models.backbone.require().encode(claims))), list(map(_words, claims))
        is_chinese = np.array(list(map(has_han, claims)))
        for row, new in enumerate(group):
            cosines = vectors[:row] @ vectors[row]
            # By words too, since an old and a new value can have dissimilar vectors.
            shared = np.array([len(words[row] & each) / (len(words[row] | each) or 1) for each in words[:row]])
            least = np.where(is_chinese[:row] == is_chinese[row], LEAST_SIMILARITY, LEAST_ACROSS_LANGUAGES)
            near = (group[at] for at in best_rows((cosines + shared) * (cosines >= least), CONSIDERED))
            fit = [
                old
                for old in near
                if may_conflict(old, new) or may_repeat(new, old, files) or may_repeat(old, new, files)
            ]
            pairs += [(old, new) for old in fit[:JUDGED]]
    return pairs


def may_conflict(one: Sentence, other: Sentence) -> bool:
    if not (one.entry.lines or other.entry.lines):
        return False
    # Each agent's copy of a file names that agent.
    is_copy = wording(_AGENT_NAME.sub("", one.claim)) == wording(_AGENT_NAME.sub("", other.claim))
    return not is_copy and may_meet(one, other) and _are_comparable(one, other)


def may_conflict_with_memory(sentence: Sentence, memory: str) -> bool:
    """An erased ruling has no text, and matches only its own words."""
    return not memory or _are_comparable(sentence, Sentence(Entry("", 0, memory), 0, memory))


def may_repeat(copy: Sentence, kept: Sentence, files: Mapping[str, MemoryFile]) -> bool:
    """Whether `kept` has most of the words of `copy`, on the same subject, wherever an agent reads `copy`."""
    ours, theirs = copy.entry, kept.entry
    if ours == theirs or not (ours.lines and theirs.lines) or ours.has_children:
        return False
    if _share(copy.claim, kept.claim) < REPEATED_SHARE:
        return False
    words = sum(map(str.isalpha, tokens(_CODE.sub("code", copy.text))))
    if (ours.file, ours.headings) == (theirs.file, theirs.headings):
        fits = words > 1
    else:  # A step may recur in several procedures, and a summary may touch on what a section explains.
        is_step = ours.is_numbered and theirs.is_numbered
        fits = words >= FEWEST_WORDS_APART and not is_step and _share(kept.claim, copy.claim) >= REPEATED_SHARE
        fits &= _words(copy.claim) == _words(kept.claim) or (_is_about(copy, kept) and _is_about(kept, copy))
    return fits and _is_loaded_with(theirs, files[theirs.file], files[ours.file]) and _have_one_subject(copy, kept)


def _is_loaded_with(entry: Entry, file: MemoryFile, other: MemoryFile) -> bool:
    """Whether every agent that loads the other file also sees the entry of this one."""
    if file.unread_lines and entry.lines and file.unread_lines[0] <= entry.lines[1] <= file.unread_lines[1]:
        return False
    is_together = file.scope == other.scope and file.loading == other.loading == "always"
    return file is other or (is_together and bool(other.agents) and set(other.agents) <= set(file.agents))


def _are_comparable(one: Sentence, other: Sentence) -> bool:
    """Whether the two are worded alike. The judge finds conflicts between any long sentences on one topic."""
    shorter, longer = sorted((one.claim, other.claim), key=lambda claim: len(_words(claim)))
    is_short = len(_words(longer)) <= SHORT and not (one.entry.is_numbered and other.entry.is_numbered)
    is_alike = _share(longer, shorter) >= (SHORT_CONFLICT_SHARE if is_short else CONFLICT_SHARE)
    is_alike |= _share(shorter, longer) >= CONTAINED_SHARE and _share(longer, shorter) >= SHORT_CONFLICT_SHARE
    return (is_alike or has_han(shorter) != has_han(longer)) and _have_one_subject(one, other)


def _have_one_subject(one: Sentence, other: Sentence) -> bool:
    """False if their labels differ, or the headings of each name something that the other is not about."""
    if one.entry.file != other.entry.file and _THIS_FILE.search(one.text + other.text):
        return False
    labels = _words(_label(one)), _words(_label(other))
    if all(labels) and labels[0] != labels[1]:
        return False
    if all(
        _words(" ".join(ours.entry.headings)) & _PARTS - _context(theirs)
        for ours, theirs in ((one, other), (other, one))
    ):
        return False
    agreements = _is_about(one, other) + _is_about(other, one)
    return agreements == 2 or (agreements == 1 and len(_words(one.claim) & _words(other.claim)) >= SELF_CONTAINED)


def _is_about(sentence: Sentence, other: Sentence) -> bool:
    """Whether the sentence names at least half of each heading that only the other stands under."""
    known = _TOPICS | _terms(" ".join(sentence.entry.headings))
    subjects = (_words(_NUMBERING.sub("", text)) - known for text in (*other.entry.headings, _label(other)))
    return all(2 * len(subject & _terms(sentence.entry.text)) >= len(subject) for subject in subjects)


def _context(sentence: Sentence) -> frozenset[str]:
    return _terms(" ".join([*sentence.entry.headings, sentence.entry.text]))


def _label(sentence: Sentence) -> str:
    """What comes before a colon or a dash at the start of its entry, or the first cell of its row."""
    match = _LABEL.match(plain(sentence.entry.text))
    return (match[1] or match[2] or "") if match else ""


def _share(text: str, other: str) -> float:
    """The share of a text's words that the other has."""
    return len(_words(text) & _terms(other)) / max(len(_words(text)), 1)
