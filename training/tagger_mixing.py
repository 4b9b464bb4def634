"""New messages made of the clauses of others, so that the tagger judges each clause and not its company."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from memsift.models.tagger import KEPT
from memsift.text.normalize import has_han
from training.sessions import Label, Message

_PAUSE = re.compile(r"[,.?!] |[，。？！]|(?<=[一-鿿]) (?=[一-鿿])")
_JOINTS = {
    False: (", ", ", ", ". ", " ", " and ", ", also ", " cos ", " so "),
    True: ("，", "，", " ", " ", "。", "", "，还有"),
}
SHORTEST, LONGEST = 15, 160  # In bytes.


def mixed(sessions: list[list[Message]], count: int, chance: random.Random) -> Iterator[list[Message]]:
    """Each a message with a claim or an idle clause put into it, sometimes after the reply that it followed."""
    hosts, guests = defaultdict(list), defaultdict(lambda: ([], []))
    for session in (each for each in sessions if not any(one.name == "frame" for said in each for one in said.labels)):
        for at, message in enumerate(session):
            if message.role != "user" or "\n" in message.text or message.text[:1] in "[<【/":
                continue
            claims, idle = guests[has_han(message.text)]
            claims += [each for each in message.labels if each.name in KEPT and each.fields.keys() <= {"project"}]
            if SHORTEST <= len(message.text.encode()) <= LONGEST:
                hosts[has_han(message.text)].append(
                    ([each for each in session[at - 1 : at] if each.role == "assistant"], message)
                )
                idle += [
                    each for each in _PAUSE.split(message.text) if len(each.encode()) >= SHORTEST and not message.labels
                ]
    for is_chinese in chance.choices([False, True], k=count):
        (before, host), (claims, idle) = chance.choice(hosts[is_chinese]), guests[is_chinese]
        host = Message("user") if chance.random() < 0.2 else host
        for guest in chance.sample(
            [chance.choice(claims), chance.choice(claims), *chance.sample(idle, 2)], chance.choice([1, 1, 2])
        ):
            host = _with(host, guest, chance.choice(_JOINTS[is_chinese]), chance)
        elliptical = any("subject" in each.fields or each.name not in KEPT for each in host.labels)
        yield [*(replace(each, labels=[]) for each in before if elliptical or chance.random() < 0.25), host]


def listed(sessions: list[list[Message]], count: int, chance: random.Random) -> Iterator[list[Message]]:
    """Claims on separate lines under a lead-in. Without these, all that follows a colon is taken for a paste."""
    leads, claims = defaultdict(list), defaultdict(list)
    for message in (each for session in sessions for each in session if each.role == "user"):
        alone = [each for each in message.labels if each.name in ("fact", "pref") and not each.fields]
        lead, *rest = message.text.split("\n")
        claims[has_han(message.text)] += alone
        if lead.endswith((":", "：")) and 1 < len(rest) == len(alone) and not any(each.claim in lead for each in alone):
            leads[has_han(message.text)].append(lead)
    for is_chinese in chance.choices([False, False, True], k=count):
        lead, items = chance.choice(leads[is_chinese]), chance.sample(claims[is_chinese], chance.randint(2, 3))
        lead, bullet = chance.choice([lead, lead.lower()]), chance.choice(["", "", "- "])
        stop = chance.choice(["", "。" if is_chinese else "."])
        text = "\n".join([lead, *(bullet + each.claim + stop for each in items)])
        yield [Message("user", text, [Label("chat", "", lead, {}, 0), *items])]


def _with(host: Message, guest: Label | str, joint: str, chance: random.Random) -> Message:
    words, labels = (guest, []) if isinstance(guest, str) else (guest.claim, [guest])
    taken = [range(at := host.text.find(each.claim), at + len(each.claim) + 1) for each in host.labels]
    pauses = [each.end() for each in _PAUSE.finditer(host.text) if not any(each.start() in one for one in taken)]
    place = chance.choice([0, *pauses, len(host.text), len(host.text)])
    if place == len(host.text):
        text = host.text + joint * bool(host.text) + words
    else:
        text = host.text[:place] + words + joint + host.text[place:]
    return Message("user", text, [*host.labels, *labels])
