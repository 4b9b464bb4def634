"""The whole extractor on held-out sessions: `python -m training.extractor_report SPLIT [PATTERN] [-v]`.

A statement is right if it rests on a labelled claim and has most of the words of that claim's subject and value. An
outcome is right if it has the last cause or fix of a piece of work that was established or that the user confirmed.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from memsift.domain.config import BankConfig
from memsift.domain.statement import Quote
from memsift.models.registry import Models
from memsift.models.tagger import KEPT
from memsift.retain.extract.extractor import extract
from memsift.retain.extract.windows import unstored_windows
from memsift.retain.item import Item, passages_of
from memsift.settings import Settings
from memsift.text.words import search_terms
from training import sessions
from training.tagger_examples import labelled_sessions

MOST = 0.6


@dataclass(frozen=True)
class Wanted:
    kind: str
    needs: tuple[tuple[str, ...], ...]
    """Of each of these, most words of one."""
    is_optional: bool = False

    def is_in(self, text: str) -> bool:
        found = set(search_terms(text))
        shares = [
            [len(found & (terms := {*search_terms(each)})) >= MOST * len(terms) for each in one] for one in self.needs
        ]
        return all(map(any, shares))


def wanted(session: list[sessions.Message]) -> Iterator[Wanted]:
    steps: list[sessions.Label] = []
    labels = [label for message in session for label in message.labels]
    for label in [*labels, sessions.Label("problem", "", "", {}, 0)]:
        if label.name in (*KEPT, "retract"):
            said = (label.fields.get("value", label.claim),)
            subject = [(label.fields["subject"],)] if "subject" in label.fields else []
            kind = "choice" if label.name == "choice" else "leaning" if subject else "plain"
            is_retracted = any(each.name == "retract" and each.line > label.line for each in labels)
            yield Wanted(kind, (said, *subject), label.name == "retract" or is_retracted)
        elif label.name in ("cause", "fix"):
            steps.append(label)
        elif label.name in ("problem", "failed", "worked"):
            sure = [each for each in steps if each.mark != "?" or label.name == "worked"]
            if sure and label.name != "failed":
                yield Wanted("outcome", (tuple(each.claim for each in sure),))
            steps = []


def extracted(models: Models, session: list[sessions.Message]) -> list[tuple[str, str]]:
    """The label and text of each statement that stands at the end."""
    content, now = json.dumps([{"role": each.role, "content": each.text} for each in session]), datetime.now(UTC)
    passages = passages_of(Item(content=content, said_at=None), BankConfig(), now)
    segments = extract(unstored_windows([passages], BankConfig()), models)
    withdrawn = {each.withdraws for found in segments.values() for each in found}
    standing = (each for key, found in segments.items() for each in found if Quote(key, each.sentence) not in withdrawn)
    return [
        (each.label, each.statement.text) for each in standing if each.statement and not each.statement.only_corrects
    ]


def report(models: Models, part: str, pattern: str = "**/*", *, verbose: bool = False) -> str:
    counts: Counter[tuple[str, str, bool]] = Counter()
    for session in labelled_sessions(part, pattern):
        if all(each.role in ("user", "assistant", "tool") for each in session):
            ours, theirs = extracted(models, session), list(wanted(session))
            marked = [
                (
                    "precision",
                    "outcome" if label in sessions.WORK else "choice" if label == "choice" else "claim",
                    any(each.is_in(text) for each in theirs),
                    text,
                )
                for label, text in ours
            ]
            marked += [
                ("recall", each.kind, any(each.is_in(text) for _, text in ours), each.needs)
                for each in theirs
                if not each.is_optional
            ]
            counts.update((figure, name, is_right) for figure, kind, is_right, _ in marked for name in (kind, "all"))
            print(*(f"{each[0]}, {each[1]}: {each[3]}\n" for each in marked if verbose and not each[2]), sep="", end="")
    rows = sorted({key[:2] for key in counts})
    totals = {row: counts[*row, True] + counts[*row, False] for row in rows}
    return "\n".join(f"{', '.join(row)}: {counts[*row, True] / totals[row]:.2f} of {totals[row]}" for row in rows)


if __name__ == "__main__":
    print(report(Models(Settings.load()), *(each for each in sys.argv[1:] if each != "-v"), verbose="-v" in sys.argv))
