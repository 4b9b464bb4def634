"""The console's words and times, in English and in Chinese of either script."""

import re
import tomllib
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import cache
from importlib.resources import files

import opencc

LANGUAGES = {"en": "English", "zh-Hans": "简体中文", "zh-Hant": "繁體中文"}

_NUMBER = re.compile(r"\d+")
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
    """From the English. Traditional Chinese is the Simplified, converted, with a few terms of its own."""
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
class Wording:
    language: str
    now: datetime
    zone: tzinfo

    def say(self, phrase: str, /, **values: object) -> str:
        """A phrase of ours. With a count `n`, the English is `singular|plural`."""
        text = catalogue(self.language).get(phrase, phrase)
        if isinstance(count := values.get("n"), int):
            text, values = text.split("|")[0 if count == 1 else -1], values | {"n": f"{count:,}"}
        return text.format(**values) if values else text

    def relay(self, message: str) -> str:
        """What a use case said, which may have a number in it or be several reasons. The unknown stays as it is."""
        phrases = catalogue(self.language)
        if message in phrases or not phrases:
            return phrases.get(message, message)
        if (number := _NUMBER.search(message)) and (known := phrases.get(message.replace(number[0], "{n}", 1))):
            return known.replace("{n}", number[0])
        parts = [_JOINTS.get(part) or phrases.get(part, "") for part in re.split("([;:] )", message)]
        return "".join(parts) if all(parts) else message

    def label(self, name: str) -> str:
        """A word of the vocabulary, such as a stage, or the name of an action."""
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
        """In days rather than months, and so on, until there are two of the larger."""
        phrase, unit = next((each for each in _UNITS.items() if length >= 2 * each[1]), [*_UNITS.items()][-1])
        return self.say(phrase, n=max(round(length / unit), 1))
