"""Assigning passages to episodes."""

from collections.abc import Sequence

from memsift.domain.source import Episode, Passage
from memsift.domain.statement import Segment
from memsift.store.store import Transaction
from memsift.text.sentences import pieces

_LONGEST_PROBLEM = 160


def open_episode(tx: Transaction, passage: Passage, problem: str) -> Episode:
    words = pieces(problem, _LONGEST_PROBLEM)[0]
    return tx.episodes.add(Episode(bank=passage.bank, document=passage.document, problem=words))


def episode_of(tx: Transaction, passage: Passage, segments: Sequence[Segment]) -> int | None:
    """The key of a passage's episode. A new problem opens an episode, and a fix solves it, unless the fix fails."""
    if passage.as_is:
        return None
    episode, labels = tx.episodes.latest(passage.document), {segment.label for segment in segments}
    steps = {segment.statement.step for segment in segments if segment.statement} - {None}
    problem = next((each.sentence for each in segments if each.label == "problem" and passage.role == "user"), None)
    if episode and ("fix" in steps or not labels.isdisjoint(("worked", "failed"))):
        tx.episodes.update(episode.key, solved="failed" not in labels)
    if problem and not (episode and "worked" in labels and steps):
        episode = open_episode(tx, passage, problem)
    elif problem:  # The passage belongs to the episode that it ends.
        open_episode(tx, passage, problem)
    return episode.key if episode and (not episode.solved or steps or "failed" in labels) else None
