"""Deciding what the LLM's findings do to the memories of their own stretch. They can reach no others."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from memsift.domain.config import HELD, BankConfig
from memsift.domain.labels import OTHER
from memsift.domain.memory import Evidence, Memory
from memsift.domain.source import Part, Passage
from memsift.llm.extraction import Finding, Findings, overlap
from memsift.retain.candidate import Candidate
from memsift.retain.episodes import open_episode
from memsift.retain.journal import Journal
from memsift.retain.reconcile import reconcile
from memsift.retain.support import from_text
from memsift.text import grounding
from memsift.text.normalize import wording

OFF_MISSION = "the LLM found it outside the bank's mission"


class Refinement:
    """A finding improves the memory that the extractor made of the same words, or else is proposed as a new one."""

    def __init__(self, findings: Findings, notes: dict[int, Evidence], parts: dict[int, Part], config: BankConfig):
        self._findings, self._parts, self._config = findings, parts, config
        self._improving: dict[Evidence, list[Finding]] = defaultdict(list)
        self._new: list[Finding] = []
        for finding in findings.facts:
            if link := _note_for(finding, list(notes.values())):
                self._improving[link].append(finding)
            elif not finding.was_kept:  # Otherwise reconciling has refused it once already.
                self._new.append(finding)
        self._dropped = [notes[number] for number in sorted(findings.drop) if notes[number] not in self._improving]
        steps = {finding.statement.step for finding in findings.facts} - {None}
        self._outdone = [link for link in notes.values() if link.step in steps and link not in self._improving]
        """The extractor took these for a cause or a fix, where the LLM found another."""
        self.candidates = [self._candidate(finding) for finding in self._new]

    def apply(self, journal: Journal, passages: list[Passage]) -> None:
        vouched = journal.tx.inspected.vouched(journal.bank.key)
        episodes = self._episodes(journal, passages)
        for link, found in self._improving.items():
            if (memory := journal.tx.memories.get(link.memory)) and memory.key not in vouched:
                self._improve(journal, memory, link, found, episodes.get(link.passage))
        for link in (link for link in self._outdone if link.memory not in vouched):
            journal.tx.evidence.update(link.key, step=None)
            journal.episodes.update(filter(None, [link.episode]))
        made: dict[int, int] = {}
        for place, (finding, candidate) in enumerate(zip(self._new, self.candidates, strict=True)):
            episode = episodes.get(finding.passage.key)
            if memory := reconcile(journal, candidate, episode, made, by_llm=True).memory:
                made[place] = memory.key
                journal.tx.passages.update(finding.passage.key, left_out=None)
                if memory.passage == finding.passage.key:
                    journal.change(memory, "the LLM labelled it", **_labelled(memory, [finding]))
                _note_step(journal, finding, episode)
        for link in self._dropped:
            memory = journal.tx.memories.get(link.memory)
            if memory and memory.key not in vouched and memory.state == "valid" and _rests_on(journal, memory, link):
                self._drop(journal, memory)

    def _candidate(self, finding: Finding) -> Candidate:
        passage = finding.passage
        statement = replace(finding.statement, topic=finding.statement.topic or OTHER)
        part = self._parts[passage.part or 0]
        return Candidate(
            statement=statement, sentence=finding.sentence, passage=passage, part=part, said_at=passage.said_at
        )

    def _episodes(self, journal: Journal, passages: list[Passage]) -> dict[int, int | None]:
        """For each passage, the episode last in hand. The LLM may have seen a problem where the extractor saw none."""
        problem, episode, in_hand = self._findings.problem, None, {}
        for passage in passages:
            episode = passage.episode or episode
            if episode is None and problem and problem.passage.key == passage.key:
                episode = open_episode(journal.tx, passage, problem.sentence).key
                journal.tx.passages.update(passage.key, episode=episode)
            in_hand[passage.key] = episode
        return in_hand

    def _improve(
        self, journal: Journal, memory: Memory, link: Evidence, found: list[Finding], episode: int | None
    ) -> None:
        if memory.reason == OFF_MISSION:
            # Something said since may have replaced it, unseen while it was retired.
            journal.ask("approve", journal.invalidate(memory, HELD))
        if memory.state != "valid" or not _rests_on(journal, memory, link):
            return
        better = next((finding for finding in found if _can_stand_for(finding, link)), None)
        first, values = better or found[0], dict[str, Any]()
        statement, passage = first.statement, first.passage
        if better and wording(statement.text) != wording(link.text):
            named = [name for name in memory.entities if name not in memory.text]
            values = from_text(statement.text, link.said_at, passage.utc_offset, named, self._config)
            journal.tx.evidence.update(link.key, text=statement.text, refined=True)
        if not passage.as_is:
            # Its stage stays: the LLM may neither let a lasting fact expire nor turn a trial into a rule.
            values |= {"kind": statement.kind, "topic": statement.topic or memory.topic}
        if statement.step and episode and not passage.as_is:
            journal.tx.evidence.update(link.key, step=statement.step, episode=episode)
            values["episode"] = episode
            _note_step(journal, first, episode)
        values |= _labelled(replace(memory, **values), found)
        journal.change(memory, "the LLM refined it", **values)

    def _drop(self, journal: Journal, memory: Memory) -> None:
        """One that has replaced or disputes another must stay, or the other's standing would change with it."""
        is_disputed = any(item.other and not item.closed_at for item in journal.tx.reviews.about(memory.key))
        if self._findings.may_drop and not is_disputed and not journal.tx.memories.replaced_by(memory):
            journal.tx.reviews.close(memory.key, journal.now)
            journal.invalidate(memory, OFF_MISSION)
        else:
            journal.ask("noise", memory)


def _note_for(finding: Finding, links: list[Evidence]) -> Evidence | None:
    words = grounding.content_words(finding.statement.text)
    same = [link for link in links if link.passage == finding.passage.key and overlap(link.sentence, finding.sentence)]
    return min(same, key=lambda link: len(grounding.absent(words, link.text)), default=None)


def _can_stand_for(finding: Finding, link: Evidence) -> bool:
    text = finding.statement.text
    return not finding.passage.as_is and grounding.keeps_substance(text, link.text, strictly=not finding.is_whole)


def _rests_on(journal: Journal, memory: Memory, link: Evidence) -> bool:
    """A memory that was also said elsewhere is not this stretch's to change."""
    is_untouched = not memory.pinned and memory.edited_at is None and memory.text == link.text
    return is_untouched and journal.tx.evidence.counts([memory.key]) == {memory.key: 1}


def _labelled(memory: Memory, found: list[Finding]) -> dict[str, list[str]]:
    return {
        name: list(dict.fromkeys([*getattr(memory, name), *(each for one in found for each in getattr(one, name))]))
        for name in ("entities", "tags")
    }


def _note_step(journal: Journal, finding: Finding, episode: int | None) -> None:
    if episode and finding.statement.step:
        journal.episodes.add(episode)
        if finding.statement.step == "fix":
            journal.tx.episodes.update(episode, solved=True)
