"""The work that is measured: records to retain, and questions with the records that answer them."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

STORIES = Path(__file__).parent / "stories"
_PHONE_TEXT = {
    "sms": ("contactName", "message_content"),
    "note": ("title", "content"),
    "calendar": ("title", "description"),
    "push": ("title", "content"),
    "photo": ("caption",),
}
_BEIJING = timezone(timedelta(hours=8))
_UNANSWERABLE = 5


@dataclass
class Corpus:
    items: list[dict]
    questions: list[tuple[str, set[str]]]

    @classmethod
    def of(cls, records, questions):
        """`records` maps an id to its text and time. A question with no record among them is left out."""
        in_order = sorted(records.items(), key=lambda record: record[1][1])
        items = [{"document_id": name, "content": text, "timestamp": at.isoformat()} for name, (text, at) in in_order]
        answerable = [(question, set(names) & records.keys()) for question, names in questions]
        return cls(items, [(question, names) for question, names in answerable if names])


def json_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line.strip()]


def built_in():
    """The project's own small banks as one, for a run that needs no download."""
    records, questions, start = {}, [], datetime(2026, 1, 1, tzinfo=UTC)
    for number, bank in enumerate(json_lines(STORIES / "relevance.jsonl")):
        for place, text in enumerate(bank["memories"]):
            records[f"{number}.{place}"] = (text, start + timedelta(hours=len(records)))
        questions += [(question, [f"{number}.{place}"]) for question, place in bank["answered"]]
    return [Corpus.of(records, questions)]


def locomo(path):
    """LoCoMo (Maharana et al. 2024, CC BY-NC 4.0): each turn is a record."""
    corpora = []
    for sample in json.loads(path.read_text("utf-8")):
        talk, records = sample["conversation"], {}
        for name, turns in talk.items():
            for turn in turns if re.fullmatch(r"session_\d+", name) else []:
                at = datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
                picture = f" [image: {caption}]" if (caption := turn.get("blip_caption")) else ""
                records[turn["dia_id"]] = (f"{turn['speaker']}: {turn['text']}{picture}", at)
        asked = [each for each in sample["qa"] if each["category"] != _UNANSWERABLE]
        questions = [(each["question"], re.findall(r"D\d+:\d+", str(each.get("evidence")))) for each in asked]
        corpora.append(Corpus.of(records, questions))
    return corpora


def lifebench(folder):
    """LifeBench (Apache-2.0): one user's messages, notes, calendar, notifications and photo captions."""
    records = {}
    for kind, fields in _PHONE_TEXT.items():
        for row in json.loads((folder / "phone_data" / f"{kind}.json").read_text("utf-8")):
            with suppress(ValueError):  # A few rows have no usable time.
                at = datetime.strptime(str(row.get("datetime")), "%Y-%m-%d %H:%M:%S").replace(tzinfo=_BEIJING)
                if text := "：".join(str(row[field]) for field in fields if row.get(field)):
                    records[f"{kind}-{row['phone_id']}"] = (text, at)
    asked = json.loads((folder / "QA" / "QA_clean.json").read_text("utf-8"))
    questions = [(each["question"], [f"{e['type']}-{e['id']}" for e in each.get("evidence", [])]) for each in asked]
    return Corpus.of(records, questions)
