"""Secrets in formats that other projects maintain: vendors' tokens (detect-secrets) and BIP-39 recovery phrases."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from memsift.text.secrets.spans import Span
from memsift.text.secrets.values import Shape, shape_of

SHORTEST_PHRASE = 12
_VENDORS = (
    *("artifactory", "aws", "discord", "github_token", "gitlab_token", "mailchimp", "openai", "pypi_token"),
    *("sendgrid", "slack", "square_oauth", "stripe", "telegram_token", "twilio"),
)
_TOKEN = re.compile(r"(?<![\w.:-])[A-Za-z0-9][\w.:-]{19,400}+(?![\w.:-])", re.ASCII)
_GAP = r"(?:[\s,，、]|\d\d?[.)、]){1,8}+"
_WORDS = re.compile(rf"(?<!\w)(?:(?:[A-Za-z]{{3,8}}+|[一-鿿])(?:{_GAP}|(?!\w))){{{SHORTEST_PHRASE},}}+")
_WORD = re.compile(r"[A-Za-z]+|[一-鿿]")
_PHRASE = re.compile(r"\+(?:-?\+)*+")  # Marks words in the list (+) and others (-), since a word may be mistyped.


def published_spans(text: str) -> Iterator[Span]:
    for token in _TOKEN.finditer(text):
        value = token[0].rstrip(".:")
        if shape_of(value) is Shape.RANDOM and any(each.match(value) for each in _vendors_formats()):
            yield token.start(), token.start() + len(value)
    for run in _WORDS.finditer(text):
        words = list(_WORD.finditer(text, *run.span()))
        for found in _PHRASE.finditer("".join("+" if each[0].lower() in _seed_words() else "-" for each in words)):
            phrase = words[slice(*found.span())]
            is_varied = len({word[0] for word in phrase}) >= SHORTEST_PHRASE - 2
            if len(phrase) >= SHORTEST_PHRASE - 1 and is_varied and found[0].count("-") <= len(phrase) // 6:
                yield phrase[0].start(), phrase[-1].end()


@cache
def _vendors_formats() -> list[re.Pattern[str]]:
    """The token patterns of detect-secrets, loaded lazily, since the library imports an HTTP client."""
    modules = [import_module(f"detect_secrets.plugins.{name}") for name in _VENDORS]
    detectors = (each for module in modules for each in vars(module).values() if isinstance(each, type))
    return [
        pattern
        for each in detectors
        if isinstance(found := getattr(each, "denylist", ()), list | tuple)
        for pattern in found
    ]


@cache
def _seed_words() -> frozenset[str]:
    from mnemonic import Mnemonic

    languages = ("english", "chinese_simplified", "chinese_traditional")
    return frozenset(word for language in languages for word in Mnemonic(language).wordlist)
