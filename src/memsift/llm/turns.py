"""A window's turns as the LLM sees them, and locating the LLM's citations in them."""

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
class ShownTurn:
    number: int
    passage: Passage
    citable: str
    """The passage with all that the LLM does not see blanked out."""
    shown: str
    is_earlier: bool = False

    @classmethod
    def of(cls, number: int, passage: Passage, *, is_earlier: bool = False) -> "ShownTurn":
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
class CitedSpan:
    turn: ShownTurn
    span: Span

    @classmethod
    def find(cls, words: str, turn: ShownTurn) -> "CitedSpan | None":
        """Locate cited words in a turn, ignoring case, punctuation and Markdown, which models tidy as they copy."""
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
        """The cited words widened to whole clauses, so that no "not" or "if" can be cut off."""
        return self._widened(_CLAUSE_END)

    @property
    def sentence(self) -> str:
        return self._widened(_SENTENCE_END)

    @property
    def is_question(self) -> bool:
        return self.sentence.rstrip("*").endswith(("?", "？"))

    @property
    def lead(self) -> str:
        """The cited words, with the word before them."""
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
class CitedFact:
    """A fact, with what it is checked against."""

    text: str
    citations: Sequence[CitedSpan]
    """The citations, in the order in which they were said."""
    turns: Sequence[ShownTurn]
    is_outcome: bool = False
    carried: str = ""
    """The text of the stored memories that the fact repeats or partly changes, whose words it may reuse."""
    known: str = ""
    """The text of all the stored memories from which the fact may take its subject's name."""
    is_all_found: bool = True
    """Whether every citation was found. If not, the fact may add no new word."""

    @cached_property
    def users(self) -> list[CitedSpan]:
        return [each for each in self.citations if each.turn.by_user]

    @cached_property
    def borrowed(self) -> list[CitedSpan]:
        """The citations of the assistant that supply words which the user's citations lack."""
        ours = self._not_the_users - self.subject
        return [each for each in self.citations if not each.turn.by_user and absent(ours, each.clause) != ours]

    @cached_property
    def subject(self) -> set[str]:
        """Words that only name the fact's subject, such as a project, and so need not be cited.

        Each comes from the user or a stored memory, or is a name that opens the fact. There are none if the fact omits
        a cited name, since they may have replaced it.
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


def turns_of(window: Window) -> list[ShownTurn]:
    """The wanted passages as turns, after a few earlier ones. Tool and system passages are never shown."""
    first = window.wanted[0].position or 0
    earlier = [each for each in window.passages if (each.position or 0) < first][-EARLIER:]
    passages = [each for each in (*earlier, *window.wanted) if not each.is_from_program]
    return [ShownTurn.of(number, each, is_earlier=each in earlier) for number, each in enumerate(passages, 1)]


def size_of(passages: Sequence[Passage]) -> int:
    """The passages' size in tokens, as shown to the LLM."""
    return sum(count_tokens(ShownTurn.of(0, passage).shown) for passage in passages)


def _is_hidden(block: Block, passage: Passage) -> bool:
    """Whether to hide a block from the LLM. The assistant's short code stays: it is often what was agreed on."""
    if passage.role != "assistant" or block.kind in INJECTED:
        return block.kind != "prose"
    return block.kind in ("code", "output") and len(block.text) > LONGEST_CODE
