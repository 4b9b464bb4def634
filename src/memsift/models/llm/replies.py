"""Finding the JSON in what a model wrote."""

import json
import re
from contextlib import suppress
from typing import Any

import json_repair

from memsift.domain.llm import LlmError

LONGEST_ANSWER = 200_000
LONGEST_REPAIRED = 20_000
MOST_STARTS = 50
_OPENING_TAG = re.compile(r"\s*(?:<([\w:|-]{1,40})>|\[([A-Z_]{1,40})\]|◁(\w{1,40})▷)")
# Some chat templates open the tag themselves, so only its end is in the answer.
_BARE_END = re.compile(r"^</[\w:|-]{1,40}>[ \t]*$|</(?:think|thought|reason|analysis)\w{0,9}>", re.MULTILINE)


def object_in(text: str) -> dict[str, Any]:
    """The last JSON object in an answer, past any reasoning, prose or code fence."""
    text = _after_reasoning(text.strip()) if len(text) <= LONGEST_ANSWER else ""
    found, at = None, 0
    for _ in range(MOST_STARTS):
        if (at := text.find("{", at)) < 0:
            break
        try:
            found, at = json.JSONDecoder(strict=False).raw_decode(text, at)
        except (ValueError, RecursionError):
            if re.match(r"""\{\s*["']?\w+["']?\s*:""", text[at : at + 100]):
                return found or _repaired(text[at:])
            at += 1
    if found is None:
        raise LlmError("malformed")
    return dict(found)


def _after_reasoning(text: str) -> str:
    """The text after any reasoning block, which may hold drafts of the answer. Models use many names for its tag."""
    for _ in range(MOST_STARTS):
        tag = _OPENING_TAG.match(text)
        if tag is None:
            break
        inside, closed, after = text[tag.end() :].partition(f"{tag[0].strip()[0]}/{tag[0].strip()[1:]}")
        if not closed:
            raise LlmError("cut_off")
        text = inside if re.search("answer|json|output|result|response|reply", closed.lower()) else after
    ends = [] if text.lstrip().startswith("{") else list(_BARE_END.finditer(text))
    return text[ends[-1].end() :] if ends else text


def _repaired(text: str) -> dict[str, Any]:
    """Parse JSON with a stray comma or quote. Truncated JSON is refused: half a sentence can mean the opposite."""
    if text.count("{") > text.count("}") or text.count("[") > text.count("]"):
        raise LlmError("cut_off")
    with suppress(ValueError, RecursionError):
        if len(text) <= LONGEST_REPAIRED and isinstance(found := json_repair.loads(text[: text.rfind("}") + 1]), dict):
            return found
    raise LlmError("malformed")
