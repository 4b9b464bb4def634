"""A window as the LLM sees it, and the words that it cites, found again in their passages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memsift.domain.source import Passage
from memsift.domain.statement import Quote
from memsift.retain.extract.windows import Window
from memsift.text.blocks import INJECTED, Block, blocks
from memsift.text.grounding import absent, in_order, specifics
from memsift.text.normalize import count_tokens
from memsift.text.prose import blanked
from memsift.text.rewording import new_words
from memsift.text.sentences import Span

EARLIER, LONGEST_EARLIER = 4, 1500
"""How many passages before the window are shown, and how many characters of each."""
LONGEST_CODE, LONGEST_WORD, MOST_UNCITED = 300, 8, 2

_LETTERS = re.compile(r"[^\W_]")
_SENTENCE_END = re.compile(r"[!?！？。\n]|\.(?=\s|$)")
_CLAUSE_END = re.compile(r"[;!?；！？。，\n]|[.,](?!\d)(?=\s|$)|(?<=[^\x00-\x7f]) (?=[^\x00-\x7f])")


@dataclass(frozen=True, slots=True)
class Turn:
    number: int
    passage: Passage
    citable: str
    """The passage with all that the LLM does not see blanked out."""
    shown: str
    is_earlier: bool = False

    @classmethod
    def of(cls, number: int, passage: Passage, *, is_earlier: bool = False) -> "Turn":
        hidden = [block for block in blocks(passage.text) if _is_hidden(block, passage)]
        shown = passage.text
        for block in reversed(hidden):
            mark = "" if block.kind in INJECTED else f"[{block.kind}]"
            shown = f"{shown[: block.start]}{mark}{shown[block.start + len(block.text) :]}"
        shown = re.sub(r"\n\s*\n", "\n", shown).strip()
        return cls(number, passage, blanked(passage.text, hidden), shown[-LONGEST_EARLIER * is_earlier :], is_earlier)

    @property
    def by_user(self) -> bool:
        return self.passage.role != "assistant"


@dataclass(frozen=True, slots=True)
class Citation:
    turn: Turn
    span: Span

    @classmethod
    def find(cls, words: str, turn: Turn) -> "Citation | None":
        """Whatever the letter case, punctuation and Markdown, which models tidy as they copy."""
        letters = _LETTERS.findall(words)
        # Neither end may be part of a longer word or number.
        pattern = r"[\W_]{0,12}".join(map(re.escape, letters))
        before, after = ("(?<![a-z0-9])" * words.strip()[:1].isascii(), "(?![a-z0-9])" * words.strip()[-1:].isascii())
        found = re.search(before + pattern + after, turn.citable, re.IGNORECASE) if letters else None
        return cls(turn, found.span()) if found else None

    @property
    def words(self) -> str:
        return self.turn.passage.text[slice(*self.span)]

    @property
    def clause(self) -> str:
        """With the rest of the clauses that it starts and ends in, so that no "not" or "if" can be cut off."""
        return self._widened(_CLAUSE_END)

    @property
    def sentence(self) -> str:
        return self._widened(_SENTENCE_END)

    @property
    def is_question(self) -> bool:
        return self.sentence.rstrip("*").endswith(("?", "？"))

    @property
    def lead(self) -> str:
        """With the word before it."""
        before = self.turn.citable[max(self.span[0] - LONGEST_WORD, 0) : self.span[0]].rpartition("\n")[2]
        return "".join(re.findall(r"\S+\s*\Z", before)[:1]) + self.words

    @property
    def quote(self) -> Quote:
        return Quote(self.turn.passage.key, self.words)

    def _widened(self, ends: re.Pattern[str]) -> str:
        text, (start, end) = self.turn.citable, self.span
        first = max((each.end() for each in ends.finditer(text) if each.end() <= start), default=0)
        closing = ends.search(text, end)
        return text[first : closing.end() if closing else len(text)].strip()


@dataclass(frozen=True)
class Claimed:
    """A fact, with what it is checked against."""

    text: str
    citations: Sequence[Citation]
    """In the order said."""
    turns: Sequence[Turn]
    is_outcome: bool = False
    carried: str = ""
    """The stored memories that it repeats or changes in part, whose words it may keep."""
    known: str = ""
    """All the stored memories from which it may take the name of its subject."""
    is_all_found: bool = True
    """If some of the words that it cited are not there, it gets no benefit of the doubt."""

    @cached_property
    def users(self) -> list[Citation]:
        return [each for each in self.citations if each.turn.by_user]

    @cached_property
    def borrowed(self) -> list[Citation]:
        """The assistant's words that give it something which the user's do not."""
        ours = self._not_the_users - self.subject
        return [each for each in self.citations if not each.turn.by_user and absent(ours, each.clause) != ours]

    @cached_property
    def subject(self) -> set[str]:
        """A word that says only what it is about, such as a project's name, and so need not be among the cited words.

        It is the user's or a stored memory's, or else a name that opens the fact. There is none where a cited name is
        left out, since it may have taken that one's place.
        """
        cited = "\n".join(each.clause for each in self.users)
        if absent({word for word in specifics(cited) if word.isalpha()}, self.text):
            return set()
        words, turns = [word for word in in_order(self.text) if word in self._not_the_users], self.turns
        theirs = "\n".join([self.known, *(turn.citable for turn in turns if turn.by_user)])
        opening = {*filter(str.isascii, in_order(self.text)[:1])} & specifics(f"Of {self.text}")
        named = opening - absent(opening, "\n".join(turn.citable for turn in turns))
        return {
            *[word for word in words if word.isalpha() and (word in named or not new_words(word, theirs))][
                :MOST_UNCITED
            ]
        }

    @cached_property
    def _not_the_users(self) -> set[str]:
        return new_words(self.text, "\n".join([self.carried, *(each.clause for each in self.users)]))

    @cached_property
    def source(self) -> str:
        speakers = (each.turn.passage.speaker for each in self.users)
        return "\n".join([*(each.clause for each in self.citations), *speakers, self.carried])


def turns_of(window: Window) -> list[Turn]:
    """The wanted passages, after a few that came before them. Tools' and the system's are never shown."""
    first = window.wanted[0].position or 0
    earlier = [each for each in window.passages if (each.position or 0) < first][-EARLIER:]
    passages = [each for each in (*earlier, *window.wanted) if not each.is_from_program]
    return [Turn.of(number, each, is_earlier=each in earlier) for number, each in enumerate(passages, 1)]


def size_of(passages: Sequence[Passage]) -> int:
    """In tokens, as shown."""
    return sum(count_tokens(Turn.of(0, passage).shown) for passage in passages)


def _is_hidden(block: Block, passage: Passage) -> bool:
    """An assistant pastes nothing, and its short code is often the command or the setting that was agreed on."""
    if passage.role != "assistant" or block.kind in INJECTED:
        return block.kind != "prose"
    return block.kind in ("code", "output") and len(block.text) > LONGEST_CODE
