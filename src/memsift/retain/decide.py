"""Deciding what to do with a candidate, given its relations to known memories. Nothing here touches the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from memsift.domain.bank import Bank
from memsift.domain.config import HELD, BankConfig
from memsift.domain.history import Question, Ruling
from memsift.domain.memory import LASTING, MISREAD, Memory, Step
from memsift.domain.source import ASKS_TO_FORGET
from memsift.domain.statement import Relation
from memsift.retain.candidate import Candidate
from memsift.retain.expiry import expiry
from memsift.text.details import figures, has_details_beyond, is_fuller, share_a_word
from memsift.text.normalize import wording_digest
from memsift.text.words import search_terms

# Chosen on the judge's tuning split; docs/benchmarks.md gives the precision and recall at them.
SAME = 0.6
REPLACES = 0.6
UNSURE = 0.3
REPLACES_IF_ANNOUNCED = 0.4
"""The threshold for a statement whose wording announces a change."""
REPLACES_IF_UNLIKE, REPLACES_IF_UNLIKE_BUT_ANNOUNCED = 0.9, 0.7
"""Thresholds for two statements with no shared word or low similarity, which may not share a subject."""
REPLACES_IF_NOTED = 0.85
"""The threshold for a note that announces no change. Notes come in bulk, which gives the judge many chances to err."""
CLOSE, SAME_IF_NOT_CLOSE = 0.65, 0.7
"""Below the similarity CLOSE, two statements need SAME_IF_NOT_CLOSE to count as the same."""
FAR_APART = 0.5
"""Below this similarity, two statements seldom share more than a name, which misleads the judge."""
ABOUT = 0.45
"""The minimum similarity at which a memory matches a request to forget."""
MOST_DECISIONS = 50


@dataclass(frozen=True, slots=True)
class Known:
    """The memories and rulings that may be relevant to a candidate."""

    bank: Bank
    related: Sequence[tuple[Memory, Relation]]
    rulings: Sequence[tuple[Ruling, Relation]] = ()
    episode: int | None = None
    """The episode that the candidate comes from."""
    steps: Mapping[int, Step | None] = field(default_factory=dict)
    """The role of each related memory in its episode, by key."""
    revised: Sequence[Memory] = ()
    """The memories that the conversation itself replaces with the candidate."""


@dataclass(frozen=True, slots=True)
class Decision:
    action: Literal["skip", "obey", "merge", "add", "hold"]
    """`obey` follows a ruling and changes nothing; `hold` stores the memory to await approval."""
    twin: Memory | None = None
    rewords: bool = False
    """The twin, an existing memory that says the same, takes the candidate's fuller wording."""
    rivals: Sequence[Memory] = ()
    """Memories that contradict the candidate."""
    returning: Sequence[Memory] = ()
    """Superseded memories that said the same as the candidate. Their successors are rivals, whatever the judge said."""
    doubts: Sequence[tuple[Memory, Relation]] = ()
    """Possible duplicates or conflicts. Both memories are kept, and a review item is queued."""
    forgotten: Sequence[Memory] = ()
    ruling: Ruling | None = None
    left_out: str | None = None


def decide(candidate: Candidate, known: Known) -> Decision:
    statement, bank = candidate.statement, known.bank
    if statement.forgets:
        return Decision("skip", forgotten=_to_forget(candidate, known), left_out=ASKS_TO_FORGET)
    if ruling := _ruling_against(candidate, known):
        return Decision("obey", ruling=ruling, left_out="a person has ruled it wrong")
    checked = [
        (memory, _checked(candidate, memory, relation))
        for memory, relation in known.related
        if memory.reason not in MISREAD and (_repeats(relation) or not _are_cause_and_fix(candidate, memory, known))
    ]
    related = [
        (memory, relation) for memory, relation in checked if relation.same >= SAME or relation.replaces >= UNSURE
    ]
    related.sort(key=lambda pair: (pair[0].state != "valid", -pair[1].same))
    twins = [memory for memory, relation in related if _repeats(relation) and bank.tags_agree(memory, candidate)]
    twins = [memory for memory in twins if memory not in known.revised or memory.text == statement.text]
    twin = next((memory for memory in twins if _is_same_interval(candidate, memory)), None)
    if twin and twin.origin == "user" and statement.origin == "assistant" and not statement.step:
        return Decision("skip", twin, left_out="the assistant repeated what was already known")
    rivals = [memory for memory, relation in related if _contradicts(candidate, memory, relation)]
    rivals = [memory for memory in rivals if _can_compete(candidate, memory, known) and memory is not twin]
    if twin:
        rewords = (
            is_fuller(statement.text, twin.text) and not twin.edited_at and statement.origin in ("user", twin.origin)
        )
        return Decision("merge", twin, rewords, rivals)
    if statement.only_corrects and not rivals:
        return Decision("skip", left_out="it takes back something that is not known")
    action: Literal["hold", "add"] = "hold" if bank.config.hold_for_approval and statement.stage in LASTING else "add"
    return Decision(
        action, rivals=rivals, returning=[old for old in twins if old.state == "superseded"], doubts=related
    )


def overrides(later: Memory, earlier: Memory) -> bool:
    """Whether `later` may replace `earlier`. A trial cannot replace a lasting fact, nor the assistant the user."""
    is_trial = later.stage == "process" and earlier.stage != "process"
    return not is_trial and (later.origin == "user" or earlier.origin == "assistant")


def survivor(twins: Sequence[Memory]) -> Memory:
    """Which of several duplicate memories to keep."""
    return max(reversed(twins), key=lambda each: (each.pinned, each.origin == "user", len(each.text)))


def repeated(memory: Memory, copy: Memory, config: BankConfig, *, is_doubtful: bool = False) -> dict[str, Any]:
    """The fields of a memory that change when `copy` says it again."""
    stage = copy.stage if memory.stage not in LASTING and copy.stage in LASTING else memory.stage
    if is_doubtful and stage == "reference" and memory.document_id != copy.document_id:
        stage = "knowledge"  # It was said again in another conversation.
    expires_at = expiry(replace(memory, stage=stage), copy.last_said, config)
    return {
        "tags": list(dict.fromkeys([*memory.tags, *copy.tags])),
        "origin": "user" if "user" in (memory.origin, copy.origin) else "assistant",
        "stage": stage,
        "said_at": max(filter(None, (memory.said_at, copy.said_at)), default=None),
        "true_from": min(memory.true_from, copy.true_from),
        "expires_at": expires_at and max(expires_at, memory.expires_at or expires_at),
    }


def doubt_about(
    memory: Memory, doubts: Sequence[tuple[Memory, Relation]], now: datetime
) -> tuple[Question, Memory, float] | None:
    """The likeliest review question about a memory that stays valid, with the other memory and the probability."""
    questions: list[tuple[Question, Memory, float]] = [
        ("duplicate", other, relation.same)
        if relation.same > relation.replaces
        else ("conflict", other, relation.replaces)
        for other, relation in doubts
        if other.state_at(now) == "valid" and "process" not in (other.stage, memory.stage)
        if (memory.passage is None or other.passage != memory.passage)
        and (memory.episode is None or other.episode != memory.episode)
    ]
    return max(questions, key=lambda question: question[2], default=None)


def _to_forget(candidate: Candidate, known: Known) -> list[Memory]:
    """The earlier memories that have all the words of a request to forget, or else the most similar one."""
    if candidate.passage.left_out:
        return []  # The passage is being reprocessed, and a person may have restored something since.
    terms = set(search_terms(candidate.statement.text))
    earlier = [each for each in known.related if each[0].state == "valid" and each[0].last_said <= candidate.time]
    named = [memory for memory, _ in earlier if terms and terms <= set(search_terms(memory.text))]
    if candidate.passage.extractor_version:
        return named  # The request was read before, and has had its most similar memory.
    nearest = max(earlier, key=lambda each: each[1].cosine, default=None)
    return named or ([nearest[0]] if nearest and nearest[1].cosine >= ABOUT else [])


def _checked(candidate: Candidate, memory: Memory, relation: Relation) -> Relation:
    """The judge's relation, corrected by rules.

    Two statements are not the same if their figures differ, or if each has a name or a figure that the other lacks.
    Replacing a dissimilar statement needs a higher probability.
    """
    ours, theirs = candidate.statement.text, memory.text
    if relation.same < SAME:
        return relation if _is_plausible(candidate, relation) else replace(relation, replaces=0)
    if figures(ours) - figures(theirs) and figures(theirs) - figures(ours):
        return replace(relation, same=0, replaces=relation.same + relation.replaces)
    return Relation() if has_details_beyond(ours, theirs) and has_details_beyond(theirs, ours) else relation


def _is_plausible(candidate: Candidate, relation: Relation) -> bool:
    """Whether a replacement is credible. Similarity is ignored for a change announced in a conversation.

    Such a change is often too loosely worded for similarity to mean much.
    """
    if relation.cosine >= FAR_APART or (candidate.statement.changes and candidate.passage.role != "text"):
        return True
    return relation.replaces >= (
        REPLACES_IF_UNLIKE_BUT_ANNOUNCED if candidate.statement.changes else REPLACES_IF_UNLIKE
    )


def _repeats(relation: Relation) -> bool:
    return relation.same >= (SAME if relation.cosine >= CLOSE else SAME_IF_NOT_CLOSE) and not relation.is_guess


def _contradicts(candidate: Candidate, memory: Memory, relation: Relation) -> bool:
    unannounced = REPLACES_IF_NOTED if candidate.passage.role == "text" else REPLACES
    needed = REPLACES_IF_ANNOUNCED if candidate.statement.changes else unannounced
    if not share_a_word(candidate.statement.text, memory.text):
        needed = REPLACES_IF_UNLIKE
    return relation.replaces >= needed and not relation.is_guess


def _can_compete(candidate: Candidate, memory: Memory, known: Known) -> bool:
    statement = candidate.statement
    if memory.state == "invalidated" or not known.bank.tags_agree(memory, candidate):
        return False
    # Statements from one passage were meant to be true together.
    if memory.passage == candidate.passage.key:
        return statement.changes
    is_same_work = known.episode and memory.episode == known.episode and statement.step
    return not is_same_work or known.steps.get(memory.key) == statement.step


def _are_cause_and_fix(candidate: Candidate, memory: Memory, known: Known) -> bool:
    """Whether the two are a cause and its fix, or are said around them. They name different values, but both hold."""
    step, earlier = candidate.statement.step, known.steps.get(memory.key)
    is_note, is_together = candidate.passage.role == "text", memory.document_id == candidate.passage.document_id
    if step == earlier or (is_together and candidate.statement.changes and not (step and earlier)):
        return False
    if is_note:
        return "cause" in (step, earlier) or (is_together and step == "fix")
    return {step, earlier} == {"cause", "fix"} or (is_together and earlier == "cause")


def _ruling_against(candidate: Candidate, known: Known) -> Ruling | None:
    """The ruling that forbids this statement, unless the user is saying it afresh."""
    passage, statement = candidate.passage, candidate.statement
    words = wording_digest(statement.text, known.bank.salt)
    for ruling in reversed([ruling for ruling, relation in known.rulings if relation.same >= SAME]):
        same_words = ruling.digest == words
        # A small edit leaves old and new text alike. A statement that has the new words is not the one ruled wrong.
        if not same_words and ruling.replacement and wording_digest(ruling.replacement, known.bank.salt) == words:
            continue
        resent = passage.document_id in ruling.document_ids and (same_words or passage.role == "text")
        if resent or statement.origin != "user" or candidate.time <= ruling.made_at:
            return ruling
    return None


def _is_same_interval(candidate: Candidate, twin: Memory) -> bool:
    """Whether the candidate repeats the twin during its validity, as opposed to the fact becoming true again."""
    if twin.state == "valid" or twin.reason == HELD:
        return True
    if candidate.statement.origin == "assistant":
        return not candidate.statement.step or (twin.state == "superseded" and twin.text != candidate.statement.text)
    ended = twin.true_until if twin.state == "superseded" else twin.retired_at
    return ended is not None and twin.true_from != ended and candidate.time < ended
