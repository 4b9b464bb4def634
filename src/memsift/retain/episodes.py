"""Which stretch of work a passage belongs to."""

from memsift.domain.source import Episode, Passage
from memsift.domain.statement import Segment
from memsift.store.store import Transaction
from memsift.text.sentences import pieces

_LONGEST_PROBLEM = 160


def open_episode(tx: Transaction, passage: Passage, problem: str) -> Episode:
    words = pieces(problem, _LONGEST_PROBLEM)[0]
    return tx.episodes.add(Episode(bank=passage.bank, document=passage.document, problem=words))


def episode_of(tx: Transaction, passage: Passage, fates: list[Segment]) -> int | None:
    """A report of a problem opens an episode, and a fix solves it. Conclusions that follow still belong to it."""
    if passage.as_is:
        return None
    episode = tx.episodes.latest(passage.document)
    steps = {fate.statement.step for fate in fates if fate.statement}
    problem = next((fate.sentence for fate in fates if fate.label == "problem" and passage.role == "user"), None)
    if problem and (episode is None or episode.solved):
        episode = open_episode(tx, passage, problem)
    if episode and "fix" in steps:
        tx.episodes.update(episode.key, solved=True)
    return episode.key if episode and (not episode.solved or steps - {None}) else None
