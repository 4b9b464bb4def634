"""Translating the console's text and times into Simplified and Traditional Chinese."""

import re
import tomllib
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import cache
from importlib.resources import files

import opencc

LANGUAGES = {"en": "English", "zh-Hans": "简体中文", "zh-Hant": "繁體中文"}

_VALUE = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|(?<=').+(?=')|\d[\d-]*")
"""An id, a quoted name, a number or a date. In the catalogue it is `{n}`."""
_JOINTS = {"; ": "；", ": ": "："}
_UNITS = {
    "{n} year|{n} years": timedelta(days=365),
    "{n} month|{n} months": timedelta(days=30.4),
    "{n} day|{n} days": timedelta(days=1),
    "{n} hour|{n} hours": timedelta(hours=1),
    "{n} minute|{n} minutes": timedelta(minutes=1),
}


def language_for(chosen: str | None, accepted: str | None) -> str:
    """The person's choice, or else the first of the browser's languages that the console speaks."""
    if chosen in LANGUAGES:
        return chosen
    for tag in re.findall(r"[a-z][a-z-]+", (accepted or "").lower()):
        language, *rest = tag.split("-")
        if language == "zh":
            return "zh-Hant" if "hans" not in rest and {"hant", "tw", "hk", "mo"} & {*rest} else "zh-Hans"
        if language == "en":
            break
    return "en"


@cache
def catalogue(language: str) -> dict[str, str]:
    """Load the translations from English. Traditional Chinese is converted from Simplified, but for a few terms."""
    if language == "en":
        return {}
    tables = tomllib.loads(files(__package__).joinpath("chinese.toml").read_text("utf-8"))
    phrases: dict[str, str] = tables["phrases"]
    if language == "zh-Hans":
        return phrases
    converter, terms = opencc.OpenCC("s2twp"), tables["traditional"]
    term = re.compile("|".join(terms))
    return {key: term.sub(lambda found: terms[found[0]], converter.convert(text)) for key, text in phrases.items()}


@dataclass(frozen=True, slots=True)
class Translator:
    language: str
    now: datetime
    zone: tzinfo

    def say(self, phrase: str, /, **values: object) -> str:
        """Translate one of the console's phrases. With a count `n`, the English is `singular|plural`."""
        text = catalogue(self.language).get(phrase, phrase)
        if isinstance(count := values.get("n"), int):
            text, values = text.split("|")[0 if count == 1 else -1], values | {"n": f"{count:,}"}
        return text.format(**values) if values else text

    def relay(self, message: str) -> str:
        """Translate a use case's message, which may hold a value or several reasons. Unknown text is unchanged."""
        if whole := self._translated(message):
            return whole
        first, *rest = re.split("([;:] )", message)
        # The name of a field is as the person or their program gave it.
        parts = [self._translated(first) or (first if first.isidentifier() else None)]
        parts += [_JOINTS.get(part) or self._translated(part) for part in rest]
        return "".join(filter(None, parts)) if all(parts) else message

    def _translated(self, phrase: str) -> str | None:
        phrases = catalogue(self.language)
        if phrase in phrases or not (value := _VALUE.search(phrase)):
            return phrases.get(phrase)
        known = phrases.get(_VALUE.sub("{n}", phrase, count=1))
        return known and known.replace("{n}", value[0])

    def label(self, name: str) -> str:
        """Translate a term, such as a stage, or the name of an action."""
        return catalogue(self.language).get(name, name.replace("_", " "))

    def time(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M}"

    def day(self, moment: datetime) -> str:
        return moment.astimezone(self.zone).date().isoformat()

    def ago(self, moment: datetime) -> str:
        if moment > self.now + timedelta(minutes=1):
            return self.day(moment)
        is_recent = self.now - moment < timedelta(minutes=1)
        return self.say("just now") if is_recent else self.say("{span} ago", span=self.span(self.now - moment))

    def span(self, length: timedelta) -> str:
        """Describe a length of time in the largest unit of which it holds at least two."""
        phrase, unit = next((each for each in _UNITS.items() if length >= 2 * each[1]), [*_UNITS.items()][-1])
        return self.say(phrase, n=max(round(length / unit), 1))
