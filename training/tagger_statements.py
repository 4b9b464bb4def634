"""Finished statements, good and bad, from which the tagger learns to judge one without its conversation."""

import random
from collections.abc import Iterator, Sequence
from itertools import pairwise

from memsift.models.tagger import KEPT, LEFT_OUT
from memsift.retain.extract import wording
from memsift.text.markdown import plain
from memsift.text.options import counted_to, picks
from memsift.text.prose import read_prose
from training import turns
from training.sessions import FIELDS, Message
from training.splits import split_of

Judged = tuple[str, bool]
"""A statement, and whether it is worth keeping."""

SHORT_REQUEST = 120  # In bytes.


def sampled(sessions: Sequence[list[Message]], chance: random.Random) -> Iterator[Judged]:
    """All that were written for the purpose, and a different share of the other data at each call."""
    yield from written("train")
    for source, share in ((_claims, 0.5), (_outcomes, 0.6), (_idle_picks, 1), (_idle_sentences, 0.1)):
        yield from (each for session in sessions for each in source(session) if chance.random() < share)
    said = [each for conversation in turns.conversations("train") for each in conversation]
    alone = [
        each for each in said if each.voice == "user" and not each.elliptical and each.labels[0] in (*KEPT, *LEFT_OUT)
    ]
    for each in chance.sample(alone, 1200):
        yield each.text[slice(*each.core or (0, None))], each.labels[0] in KEPT


def written(part: turns.Part) -> Iterator[Judged]:
    for path in sorted((turns.DATA / "statements").glob("*.txt")):
        for line in path.read_text("utf-8").splitlines():
            if part == split_of(line, 20):
                yield line[2:], {"+": True, "-": False}[line[0]]


def _claims(session: list[Message]) -> Iterator[Judged]:
    """Each as it is labelled, and as roughly as the extractor may word it, so that roughness decides nothing."""
    request = ""
    for before, message in pairwise([Message("assistant"), *(each for each in session if each.role != "tool")]):
        for label in (each for each in message.labels if each.name in KEPT and message.role == "user"):
            subject, value, reason, project = (plain(label.fields.get(name, "")) for name in FIELDS)
            said = value if label.name == "choice" else plain(label.claim)
            yield wording.within(project, subject, wording.because(said, reason)), True
            if label.name == "choice" and request:
                yield wording.about(request, said), True
            if subject and (question := _sentence_with(before.text, subject)).endswith(("?", "？")):
                yield wording.about(question, said), True
            elif not subject and len(said) < len(sentence := _sentence_with(message.text, said)) <= 1.3 * len(said):
                yield sentence, True
        request = _request(message) if message.role == "user" else request


def _sentence_with(text: str, words: str) -> str:
    sentences = (plain(text[slice(*span)]) for span in read_prose(text).sentences())
    return next((each for each in sentences if words in each), "")


def _request(message: Message) -> str:
    return plain(message.text) if len(message.text.encode()) <= SHORT_REQUEST else ""


def _outcomes(session: list[Message]) -> Iterator[Judged]:
    problem = ""
    for message in session:
        named = {label.name: plain(label.claim) for label in message.labels}
        problem = named.get("problem", problem)
        steps = [named[name] for name in ("cause", "fix") if name in named]
        if steps:
            yield wording.about(problem, wording.one_after_another(*steps)), True
        # A slip is one clause, so an outcome of one clause must be seen on the other side too.
        if one := named.get("cause") or named.get("slip"):
            yield from ((text, "cause" in named) for text in (one, wording.about(problem, one)))


def _idle_picks(session: list[Message]) -> Iterator[Judged]:
    """What the extractor would make of a pick that settles nothing."""
    request = ""
    for offer, reply in pairwise(each for each in session if each.role != "tool"):
        if offer.role == "user":
            request = _request(offer)
        elif reply.role == "user" and not reply.labels:
            prose = read_prose(offer.text, by_assistant=True)
            options = counted_to(reply.text, prose) if picks(read_prose(reply.text), prose) else []
            for option in options[:1]:
                yield plain(wording.about(request, offer.text[slice(*option.name)])), False


def _idle_sentences(session: list[Message]) -> Iterator[Judged]:
    """Alone, a pasted or acted line may be a fine statement, so only short messages outside any frame are taken."""
    if not any(label.name == "frame" for message in session for label in message.labels):
        for message in (each for each in session if each.role == "user" and not each.labels and "\n" not in each.text):
            yield from (
                (message.text[slice(*span)].rstrip("?？"), False) for span in read_prose(message.text).sentences()
            )
