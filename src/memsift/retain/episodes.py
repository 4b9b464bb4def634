"""Episodes: which one a passage belongs to, and the observation that sums up a finished one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from memsift.domain.bank import Bank
from memsift.domain.memory import Memory, new_id
from memsift.domain.source import Episode, Passage
from memsift.domain.statement import Segment
from memsift.store.store import Transaction
from memsift.text.entities import find_entities
from memsift.text.normalize import count_tokens, has_han
from memsift.text.sentences import pieces

_LONGEST_PROBLEM = 160
LONGEST_OBSERVATION = 500
_FRAMES = {False: "Problem: {} Cause: {} Fix: {}", True: "故障：{}成因：{}修正：{}"}  # Spelt alike in both scripts.
_PREVENTION = {False: " Prevention: ", True: "避免再犯："}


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


@dataclass(frozen=True, slots=True)
class Summary:
    memory: Memory
    sources: list[int]


def summarise(tx: Transaction, bank: Bank, episode_key: int, now: datetime) -> Summary | None:
    """The episode's observation, or None unless it has a valid cause and fix, in one scope, short enough to join."""
    episode = tx.episodes.get(episode_key)
    if episode is None or not bank.config.enable_observations:
        return None
    links = [link for link in tx.evidence.of_episode(episode_key) if link.step]
    found = tx.memories.by_key(link.memory for link in links)
    latest = {link.step: found[link.memory] for link in links if found[link.memory].state_at(now) == "valid"}
    cause, fix = latest.get("cause"), latest.get("fix")
    if not cause or not fix or cause.key == fix.key or not bank.same_scope(cause, fix):
        return None
    chinese = has_han(fix.text) and count_tokens(fix.text) > len(fix.text) / 3
    text = _FRAMES[chinese].format(
        *(_closed(part, chinese=chinese) for part in (episode.problem, cause.text, fix.text))
    )
    if len(text) > LONGEST_OBSERVATION:
        return None
    sources = [cause, fix]
    if (prevention := latest.get("prevention")) and prevention not in sources and bank.same_scope(prevention, fix):
        fuller = text + _PREVENTION[chinese] + _closed(prevention.text, chinese=chinese)
        text, sources = (fuller, [*sources, prevention]) if len(fuller) <= LONGEST_OBSERVATION else (text, sources)
    observation = replace(
        fix,
        key=0,
        id=new_id(),
        type="observation",
        text=text,
        tags=list(dict.fromkeys(tag for source in sources for tag in source.tags)),
        entities=find_entities(text),
        kind="lesson",
        stage="knowledge",
        episode=episode_key,
        pinned=False,
        expires_at=min((source.expires_at for source in sources if source.expires_at), default=None),
        recorded_at=now,
        updated_at=now,
        edited_at=None,
    )
    return Summary(observation, [source.key for source in sources])


def _closed(sentence: str, *, chinese: bool) -> str:
    return sentence if sentence.endswith(tuple(".!?。！？")) else sentence.rstrip(",，;；") + ("。" if chinese else ".")
