"""Play some weeks of a person's sessions, and compare what is remembered with what should be. See `README.md` here."""

import re
import tomllib
from collections import defaultdict
from pathlib import Path

LIVES = sorted(Path(__file__).parent.glob("*.toml"))
LONGEST = 300  # A Chinese character counts twice.


def read(path):
    return tomllib.loads(path.read_text("utf-8"))


def exchanges(session):
    """Each a list of roles and texts, from one message of the user's to the next."""
    _, *parts = re.split(r"(?m)^@(user|assistant|tool)\n", session["turns"])
    found = []
    for role, text in zip(parts[::2], parts[1::2], strict=True):
        if role == "user" or not found:
            found.append([])
        found[-1].append((role, text.strip()))
    return found


class Score:
    """For each figure, whether each of its cases held."""

    def __init__(self):
        self.cases, self.misses = defaultdict(list), []

    def add(self, life, memories):
        """`memories` are the texts that are valid at the end of the life."""
        # A fact may be told twice, and something harmless once. Any more is clutter.
        unclaimed = [*life["fact"], *life["fact"], *life.get("fine", [])]
        for text in memories:
            stated = next((fact for fact in unclaimed if _states(text, fact)), None)
            self._note("clean", stated is not None, text)
            if stated:
                unclaimed.remove(stated)
        for fact in life["fact"]:
            is_kept = any(_states(text, fact) for text in memories)
            self._note("kept", is_kept, fact["says"])
            self.cases[fact["how"]].append(is_kept)
            if "old" in fact:
                stale = [text for text in memories if _has(text, fact["old"]) and not _states(text, fact)]
                self._note("current", not stale, stale)

    def share(self, figure):
        return sum(self.cases[figure]) / len(self.cases[figure])

    def _note(self, figure, held, about):
        self.cases[figure].append(held)
        self.misses += [] if held else [f"not {figure}: {about}"]


def _has(text, needs):
    return all(any(term.casefold() in text.casefold() for term in terms) for terms in needs)


def _states(text, fact):
    is_short = sum(2 - letter.isascii() for letter in text) <= LONGEST
    return is_short and _has(text, fact["needs"]) and not _has(text, [fact.get("never", [])])
