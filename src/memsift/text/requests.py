"""What a message asks, apart from its greeting, its pastes and what a client wrapped around it."""

import re
from dataclasses import dataclass

from memsift.text.blocks import INJECTED
from memsift.text.prose import Prose, read_prose
from memsift.text.words import STOP_WORDS, tokens

LONGEST_MESSAGE, LONGEST_REQUEST, LONGEST_LINE = 20_000, 600, 200
FOLLOW_UP_WORDS = 5
"""A message with at most this many content words may depend on the previous turn."""

_WRAPPED = re.compile(r"<(goal|task|query|question|request|user[-_](?:query|message|input|prompt|request))>", re.I)
# Hindsight's plugins put earlier turns before the message in this form.
_PRIOR = re.compile(r"Prior context:\n\n(?=(?:user|assistant|system): )")
_PRIOR_USER = re.compile(r"^user: (.*)", re.MULTILINE)
_FAILURE = re.compile(
    r"error|exception|fatal|panic|fail|denied|refused|not found|no such|cannot|could not|timed out"
    r"|错误|失败|异常|找不到|无法",
    re.IGNORECASE,
)
_GREETING = re.compile(
    r"\A(?:(?:(?:good )?(?:morning|afternoon|evening|night)|hi|hey|hello|thanks|thank you|ok|okay)"
    r"(?: there| again| all)?(?:[,.!]+\s*|\s*\Z)"
    r"|(?:早上?好?|早安|[上中下]午好|晚上好|晚安|[你您]好|嗨|哈[喽囉]|在[吗嗎]|[谢謝]{2}|好的?)[啊呀]?(?:[，,。！!？?~\s]+|\Z))+",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class UserRequest:
    words: str
    """Empty if nothing is asked."""
    before: str = ""
    """The previous turn, if this message may depend on it."""

    @property
    def in_context(self) -> str:
        """The request with its previous turn, in the form that the encoder reads."""
        return f"{self.before}\n>> {self.words}" if self.before and self.words else self.words


def read_request(message: str, previous: str = "") -> UserRequest:
    if _PRIOR.match(message):
        context, _, message = message.rpartition("\n\n")
        previous = [previous, *_PRIOR_USER.findall(context)][-1]
    words = _own_words(message)
    is_short = sum(word not in STOP_WORDS for word in tokens(words)) <= FOLLOW_UP_WORDS
    return UserRequest(words, ends(_own_words(previous), LONGEST_LINE) if is_short and previous else "")


def _own_words(message: str) -> str:
    if (tag := _WRAPPED.search(message)) and (end := message.find(f"</{tag[1]}>", tag.end())) > 0:
        message = message[tag.end() : end]
    message = ends(message.strip(), LONGEST_MESSAGE)
    prose = read_prose(message)
    said = _GREETING.sub("", " ".join(prose.text[start:end] for start, end in prose.sentences()))
    pasted = [block.text for block in prose.others if block.kind not in INJECTED]
    if not prose.lines and "\n" not in message and (pasted or not prose.others):
        return ends(message, LONGEST_REQUEST)  # A single pasted line is itself the query.
    return f"{ends(said, LONGEST_REQUEST)} {_failure(prose)}".strip()


def _failure(prose: Prose) -> str:
    """The line of a pasted log that names the failure, since a memory may hold its fix."""
    logs = (block.text for block in prose.others if block.kind in ("output", "code"))
    lines = (line[:LONGEST_LINE] for log in logs for line in log.splitlines())
    return next((line.strip() for line in lines if _FAILURE.search(line) and not line[0].isspace()), "")


def ends(text: str, longest: int) -> str:
    """Shorten a long text to its start and end, which is where a request would be."""
    return text if len(text) <= longest else f"{text[: longest // 2]}\n{text[-longest // 2 :]}"
