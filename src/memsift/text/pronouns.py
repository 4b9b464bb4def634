"""Finding whom "he" or "she" means, as far as grammar alone can tell."""

import re
from collections.abc import Sequence

_THIRD_PERSON = re.compile(r"\b(?:s?he'?s?|his|her)\b|[他她牠佢]", re.IGNORECASE)
_SPEAKERS_OWN = re.compile(r"\b(?:my|our)\b|(?<![帮幫给給])我", re.IGNORECASE)
_HEARERS_OWN = re.compile(r"\byour\b|[你妳您]", re.IGNORECASE)


def refers_back(sentence: str, reply: str) -> bool:
    """Whether a sentence is about a person whom the reply before it does not bring up."""
    asks_after_someone = reply.endswith(("?", "？")) and _HEARERS_OWN.search(reply) and not _THIRD_PERSON.search(reply)
    return bool(_THIRD_PERSON.match(sentence)) and not asks_after_someone


def last_introduction(sentences: Sequence[str]) -> str:
    """The last of the sentences that may bring up someone of the speaker's, as "my sister is visiting" does."""
    return next((one for one in reversed(sentences) if _SPEAKERS_OWN.search(one) and not _THIRD_PERSON.match(one)), "")
