"""Classifying a server's error as a fault. Providers agree on few statuses, so the message is read too."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from memsift.domain.llm import Fault

_BY_STATUS: dict[int, Fault] = {
    **dict.fromkeys((401, 403), "auth_failed"),
    **dict.fromkeys((402, 429), "rate_limited"),
    **dict.fromkeys((301, 302, 307, 308, 404, 405), "not_found"),
    408: "timeout",
    413: "overflow",
}
# For errors that come as a plain 400 or 500.
_BY_WORDS: dict[Fault, str] = {
    "cut_off": "model output limit was reached",
    "overflow": (
        "context.(?:length|size|window|limit)|maximum (?:context|model length)|(?:prompt|input) is too long"
        "|range of input length|too many tokens|exceeds the maximum number of tokens|input tokens exceed"
        '|"code": ?"1261"'
    ),
    # After OpenAI's and Moonshot's: DashScope's, DeepSeek's, Volcengine's and Zhipu's.
    "refusal": (
        "content_filter|content_policy_violation|data_?inspection_?failed|content exists risk|sensitivecontentdetected"
        '|"code": ?"1301"'
    ),
    "rate_limited": "insufficient_quota|credit balance is too low|arrearage",
    "auth_failed": "api key not valid|api_key_invalid",
    "not_found": "model_not_found|model not exist|is not a valid model",
}
_NAMES_REPLY_LIMIT = re.compile("in the completion|output tokens|max_(?:completion_)?tokens")


def fault_of(status: int, complaint: str) -> Fault:
    """The fault for an error response. `complaint` is its body, in lower case."""
    if status == 200:
        # A gateway that has begun its reply reports a later error in the body.
        with suppress(ValueError, LookupError, TypeError, OverflowError, RecursionError):
            status = int(json.loads(complaint)["error"]["code"])
    if status == 429 and "request too large" in complaint:
        return "overflow"  # The request exceeds a whole minute's quota, so waiting would not help.
    if status == 403 and "accountoverdue" in complaint:
        return "rate_limited"  # Volcengine's word for no credit.
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    for fault, words in _BY_WORDS.items():
        if re.search(words, complaint):
            return fault
    return "server_error" if status >= 500 else "rejected" if status >= 400 else "malformed"


def counts_the_reply(complaint: str) -> bool:
    """Whether an overflow counts the tokens reserved for the answer, as vLLM's does. The prompt alone may then fit."""
    return bool(_NAMES_REPLY_LIMIT.search(complaint))


def seconds_to_wait(retry_after: str) -> float:
    with suppress(ValueError):
        return float(retry_after)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    return 0
