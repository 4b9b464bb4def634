"""Lexical checks for ways in which a rewording can change the meaning of someone's words."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise, takewhile

from memsift.text.details import figures
from memsift.text.grounding import NEGATION, absent, content_words, in_order, specifics
from memsift.text.normalize import HAN, fold, has_han
from memsift.text.words import STOP_WORDS, is_verb, stem, tokens, word_list

TYPO = 0.78
"""The minimum similarity for one word to count as a misspelling of another."""
GOVERNED = 2
"""How many content words a "not" or an "if" is taken to govern."""

_LINKING = frozenset(stem(word) for line in word_list("linking_words.txt") for word in line)
_LINKING_HAN = "".join(word for word in _LINKING | STOP_WORDS if has_han(word) and len(word) == 1)
_CLAUSE_END = re.compile(rf"[,;:!?。、()]|\.(?:\s|$)|\b(?:but|because|so|and)\b|(?<=[{HAN}]) (?=[{HAN}])|但是?|因为")
_NUMERALS = re.compile("[一二两三四五六七八九十百千万亿]+")
_CAPITALISED = re.compile(r"\b[A-Z]\w*")
_DOUBT = re.compile(
    r"\b(?:might|maybe|perhaps|probably|if|unless|when|thinking (?:of|about)|considering)\b"
    r"|可能|也许|或许|如果|要是|万一|除非|考虑"
)
_RELATIVE = re.compile(
    r"\b(?:sister|brother|mother|father|mum|mom|dad|wife|husband|partner|son|daughter|friend|colleague|boss)"
    r"|[姐妹哥弟妈爸]|母亲|父亲|老婆|老公|儿子|女儿|朋友|同事|老板"
)
_SAYS_NO = re.compile(r"\b(?:allerg|intoleran|cancel|dropp|gave up|bann|forbid|off\b)|过敏|忌|戒|停|取消|禁")
_ONLY_LOOKS_NEGATIVE = re.compile(
    r"\A\W*(?:no|nope|nah)\b(?! (?:more|longer))|\A[不没]是?\Z"
    r"|不[错过然管]|差不多|[特分区级类性告]别|别[人的]|未来|无[线论锡]|(\w)[不没]\1"
)
_OPPOSITES = "under over, below above, before after, more less, on off, enable disable, 以上 以下, 之前 之后, 最多 最少"
_AGAINST = re.compile(r"\b(?:over|than|instead of)\b|而不是|比")
_CHANGE = re.compile(r"(?:from |从) ?([a-z\d][a-z\d.]*)\D{0,12}?(?: to |到|成|为) ?([a-z\d][a-z\d]*)")
_OLD_VALUE = re.compile(
    r"(?:\b(?:from|was|not|instead of|than) |从|不是|原来是?|之前是?) ?([^\s,]+)|(\d+)\D{0,8}(?:改|不够|→)"
)


def new_specifics(text: str, source: str) -> set[str]:
    """The text's names, numbers and identifiers that the source lacks. Parts of the source's paths are not new."""
    folded = fold(source)
    held = _pieces(source)
    lacking = {word for word in absent(specifics(text), source) if not (_pieces(word) and _pieces(word) <= held)}
    lacking |= {word for word in absent(specifics(text), source) if re.search(r"[^a-z\d]\d", word)}
    # The segmenter may take the character before a Chinese name for part of it.
    found = {
        word for word in lacking if has_han(word) and len(word) > 2 and not _NUMERALS.match(word) and word[1:] in folded
    }
    # A word that the source has in lower case, and misspelt, is not a name.
    found |= {
        word
        for word in lacking
        if word.isascii() and word.isalpha() and not new_words(word, _CAPITALISED.sub("", source))
    }
    numbers = {digits for *_, digits in figures(text)} - {digits for *_, digits in figures(source)}
    numerals = {*_NUMERALS.findall(fold(text))} - {*_NUMERALS.findall(folded), "一"}
    return lacking - found | numbers | numerals


def new_words(text: str, source: str) -> set[str]:
    """The text's words that are not in the source, not linking words, and not corrections of the source's typos."""
    held = [word for word in {*content_words(source), *tokens(source)} if word.isalpha() and not has_han(word)]
    characters = {*fold(source), *_LINKING_HAN}

    def is_near(word: str) -> bool:
        if has_han(word):
            return characters.issuperset(word)
        alike = [each for each in held if each[0] == word[0]]
        return word.isalpha() and len(word) > 2 and bool(get_close_matches(word, alike, 1, TYPO))

    return {word for word in absent(content_words(text), source) - _LINKING - _pieces(source) if not is_near(word)}


def swaps_a_word(text: str, clause: str, *, cited: str, since: str) -> bool:
    """Whether the text puts a different word in the place of one of the clause's words.

    Words that the user said `since` may take that place. Ordinary words among those `cited` may be reworded.
    """
    ours, theirs = in_order(text), in_order(clause)
    old_values = content_words(" ".join(map("".join, _OLD_VALUE.findall(fold(clause)))))
    left_out, others = new_words(clause, text) - old_values, absent(set(ours), since) - _LINKING
    values, pairs = specifics(clause) & left_out, set(pairwise(theirs))
    for step in (1, -1):
        following = dict(pairwise(ours[::step]))
        for word, lost in pairwise(theirs[::step]):
            given = following.get(word, "")
            is_alike = given in others & specifics(text) and given.isalpha() == lost.isalpha()
            if lost in values and is_alike and (word, given)[::step] not in pairs:
                return True
    new, cut_out = new_words(text, clause) & others, absent(left_out, cited)
    between = {(before, after): word for before, word, after in _with_neighbours(ours) if word in new}
    # The first word is often an imperative, such as "set", which a statement should drop.
    gone = (each for each in _with_neighbours(theirs) if each[1] in (left_out if each[0] and not since else cut_out))
    return any((before, after) in between and not is_verb(word) for before, word, after in gone)


def loses_negation(text: str, source: str) -> bool:
    """Whether the text has fewer negations, and affirms something that the source only negates."""
    (affirmed, kept), (said, denied) = _by_polarity(text), _by_polarity(source)
    governed = ([word for word in in_order(rest) if word not in _LINKING][:GOVERNED] for rest in denied)
    doubtful = {word for words in governed for word in takewhile(lambda word: absent({word}, said), words)}
    return len(kept) < len(denied) and absent(doubtful, affirmed) != doubtful and not _SAYS_NO.search(affirmed)


def adds_negation(text: str, source: str) -> bool:
    """Whether the text negates something, while the source has no negation at all."""
    return bool(_by_polarity(text)[1]) and not (
        NEGATION.search(fold(source).replace("nope", "no")) or _SAYS_NO.search(fold(source))
    )


def loses_qualifier(text: str, source: str) -> bool:
    """Whether the text drops a "might", an "if" or a "my sister", but keeps the words that it qualified."""
    for kind in (_DOUBT, _RELATIVE):
        rests = (rest for clause in _clauses(source) for rest in kind.split(clause)[1:])
        governed = {word for rest in rests for word in in_order(rest)[:GOVERNED]}
        if absent(governed, text) != governed and not kind.search(fold(text)):
            return True
    return False


def turns_round(text: str, source: str) -> bool:
    """Whether the text reverses the source: an opposite such as "over", a swapped comparison, or only an old value."""
    ours, theirs = fold(text), fold(source)
    for pair in map(str.split, _OPPOSITES.split(",")):
        said, stated = (
            {word for word in pair if re.search(rf"(?<![a-z]){word}(?![a-z])", each)} for each in (theirs, ours)
        )
        if len(said) == len(stated) == 1 and said != stated:
            return True
    for word in set(_AGAINST.findall(theirs)):
        lesser, (before, found, after) = set(in_order(theirs.partition(word)[2])[:1]), ours.partition(word)
        if found and lesser & set(in_order(before)) - set(in_order(after)):
            return True
    is_span = "from" in ours or "从" in ours
    changes = [(content_words(old), content_words(new)) for old, new in _CHANGE.findall(theirs) if not is_span]
    return any(old and not absent(old, text) and absent(new, text) for old, new in changes)


def _with_neighbours(words: list[str]) -> Iterator[tuple[str, str, str]]:
    return zip(["", *words], words, [*words[1:], ""], strict=False)


def _pieces(text: str) -> set[str]:
    """The stems of the words in a text, including those inside paths and identifiers."""
    return set(map(stem, re.findall(r"[a-z][a-z\d]*", fold(text))))


def _clauses(text: str) -> list[str]:
    return [clause.strip() for line in text.splitlines() for clause in _CLAUSE_END.split(fold(line))]


def _by_polarity(text: str) -> tuple[str, list[str]]:
    """The affirmed text, and each span that follows a negation in its clause."""
    split = [NEGATION.split(_ONLY_LOOKS_NEGATIVE.sub(" ", clause)) for clause in _clauses(text)]
    return " ".join(parts[0] for parts in split), [rest for parts in split for rest in parts[1:]]
