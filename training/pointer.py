"""Train the pointer and write it into the package: `python -m training.pointer`."""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from memsift.models import pointer
from memsift.models.cache import ModelCache
from memsift.models.manifest import EXTRACTOR, MANIFEST, base_model
from memsift.models.pointer import SLOTS, Excerpt
from memsift.models.tagger import KEPT, Tokens, tokenize
from memsift.models.transformer import Transformer
from memsift.settings import Settings
from memsift.text.normalize import has_han
from memsift.text.prose import Prose, read_prose
from training import sessions
from training.tagger_examples import labelled_sessions

WIDTH, BATCH = 96, 16


@dataclass(frozen=True, slots=True)
class Message:
    prose: Prose
    tokens: Tokens
    by_assistant: bool


@dataclass(frozen=True, slots=True)
class Case:
    window: list[Excerpt]
    states: list[Tensor]
    features: Tensor
    answers: dict[str, list[tuple[int, int, int]]]
    """For each slot that is filled, every place that has its words: the message and the characters."""
    rows: Tensor
    """Whether each token starts, or ends, one of those places."""


class Network(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(MANIFEST.width, WIDTH // 2)
        self.describe = nn.Sequential(nn.Linear(features + 2, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
        self.join = nn.Linear(3 * WIDTH // 2, WIDTH)
        self.read = nn.LSTM(WIDTH, WIDTH // 2, 2, batch_first=True, bidirectional=True)
        self.drop = nn.Dropout(0.2)
        self.point = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 2 * len(SLOTS)))
        self.need = nn.Linear(2 * WIDTH + len(SLOTS), len(SLOTS))

    def forward(self, states: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each token's logits for starting and ending each slot, and each slot's for being filled."""
        in_claim, padding = features[..., :1], (features.sum(2, keepdim=True) == 0) * -1e4

        def of_claim(x: Tensor) -> Tensor:
            return (x * in_claim).sum(1, keepdim=True) / in_claim.sum(1, keepdim=True)

        states = functional.normalize(states, dim=2)
        cosines = [states @ of_claim(states).transpose(1, 2)]
        cosines.append((states @ states.transpose(1, 2) * in_claim.transpose(1, 2)).amax(2, keepdim=True))
        words = self.drop(self.narrow(states * 12))
        claim = of_claim(words)
        x = self.join(torch.cat([words, claim.expand_as(words), words * claim], 2))
        x = self.drop(x) + self.describe(torch.cat([features, *cosines], 2) * 2)
        x = torch.cat([x, self.drop(self.read(x)[0])], 2)
        logits = self.point(x) + padding
        return logits, self.need(torch.cat([of_claim(x)[:, 0], logits[..., ::2].amax(1).detach() / 4], 1))


def lengthened(session: list[sessions.Message], filler: list[str], chance: random.Random) -> list[sessions.Message]:
    """Real replies are long, so a paragraph from another session is put into some of the short ones."""

    def longer(text: str) -> str:
        *body, last = re.split(r"(?<=[.!。！])\s+|(?<=[。！])", text)
        added = chance.choice([each for each in chance.sample(filler, 12) if has_han(each) == has_han(text)] or [""])
        return (
            f"{text}\n\n{added}"
            if not body and text[-1] not in "?？"
            else f"{text.removesuffix(last)}\n\n{added}\n\n{last}"
        )

    is_short = [each.role == "assistant" and 0 < len(each.text.encode()) < 250 for each in session]
    return [
        replace(each, text=longer(each.text)) if short and chance.random() < 0.25 else each
        for each, short in zip(session, is_short, strict=True)
    ]


def cases(model: Transformer, states_of, session: list[sessions.Message]) -> Iterator[Case]:
    spoken = [each for each in session if each.role != "tool"]
    proses = [read_prose(each.text, by_assistant=each.role == "assistant") for each in spoken]
    messages = [
        Message(
            prose,
            tokenize(model, prose.text, [(line.start, line.end) for line in prose.lines]),
            each.role == "assistant",
        )
        for each, prose in zip(spoken, proses, strict=True)
    ]
    for at, label in ((at, label) for at, each in enumerate(spoken) for label in each.labels if each.role == "user"):
        claim = sessions.places(spoken[at].text, label.claim)[0]
        if label.name not in (*KEPT, "retract") or not len(messages[at].tokens.within(claim)):
            continue
        window = pointer.excerpts(messages, at, claim)
        features = torch.from_numpy(pointer.features(messages, window, at, claim, label.name))
        rows, answers, offset = torch.zeros(len(features), 2 * len(SLOTS), dtype=torch.bool), {}, 0
        for each in window:
            for slot, words in label.fields.items():
                for span in sessions.places(spoken[each.message].text, words):
                    if len(inside := each.tokens.within(span)):
                        rows[offset + inside[0], 2 * SLOTS.index(slot)] = True
                        rows[offset + inside[-1], 2 * SLOTS.index(slot) + 1] = True
                        answers.setdefault(slot, []).append((each.message, *span))
            offset += len(each.tokens)
        yield Case(window, [states_of(tuple(each.tokens.ids)) for each in window], features, answers, rows)


def run(network: Network, batch: Sequence[Case]) -> tuple[Tensor, Tensor]:
    states = pad_sequence([torch.cat(case.states) for case in batch], True).float()
    return network(states, pad_sequence([case.features for case in batch], True))


def loss(network: Network, batch: Sequence[Case]) -> Tensor:
    logits, needed = run(network, batch)
    rows = pad_sequence([case.rows for case in batch], True)
    missed = -logits.log_softmax(1).masked_fill(~rows, -1e4).logsumexp(1)
    filled = rows.any(1)
    return (
        missed[filled].sum()
        + functional.binary_cross_entropy_with_logits(needed, filled[:, ::2].float(), reduction="sum")
    ) / BATCH


@torch.no_grad()
def report(network: Network, held_out: Sequence[Case]) -> str:
    """A slot is found if the span holds at least half of the labelled words."""
    counts: Counter[tuple[str, str]] = Counter()
    for case in held_out:
        logits, needed = (each[0].numpy() for each in run(network.eval(), [case]))
        for slot, found in pointer.best_spans(case.window, case.features[:, 0].numpy() == 0, logits, needed).items():
            places = case.answers.get(slot, [])
            is_right = any(
                at == found.message and min(end, found.span[1]) - max(start, found.span[0]) >= (end - start) / 2
                for at, start, end in places
            )
            counts.update(
                {
                    (slot, "wanted"): bool(places),
                    (slot, "found"): is_right,
                    (slot, "given"): found.needed > 0.5,
                    (slot, "right"): is_right and found.needed > 0.5,
                }
            )
    return "; ".join(
        "{} {}/{} (unasked {}/{})".format(slot, *(counts[slot, n] for n in ("found", "wanted", "right", "given")))
        for slot in SLOTS
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=8)
    parser.add_argument("--out", type=Path, default=pointer.GRAPH)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(1)
    settings, chance = Settings.load(), random.Random(1)
    model = Transformer(
        ModelCache(settings.model_cache, settings.model_mirror).converted(base_model(settings), EXTRACTOR)
    )
    states_of = cache(lambda ids: torch.from_numpy(pointer.lower_states(model, np.array(ids))).half())
    read = partial(cases, model, states_of)
    written = labelled_sessions("train")
    replies = [each.text for session in written for each in session if each.role == "assistant"]
    filler = [
        each
        for text in replies
        for each in text.split("\n\n")
        if len(each.encode()) > 120 and each[0].isalpha() and "?" not in each and "？" not in each
    ]
    taught = [case for session in written for case in read(lengthened(session, filler, chance))]
    held_out = [case for session in labelled_sessions("tuning") for case in read(session)]
    network = Network(taught[0].features.shape[1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    for number in range(args.passes):
        # A claim that stands alone teaches only when a slot is needed, so few of them are read.
        chosen = sorted(
            (case for case in taught if case.answers or chance.random() < 0.3),
            key=lambda case: len(case.features) * chance.uniform(1, 1.2),
        )
        starts = chance.sample(range(0, len(chosen), BATCH), -(-len(chosen) // BATCH))
        for step, start in enumerate(starts):
            done = (number + step / len(starts)) / args.passes
            optimiser.param_groups[0]["lr"] = 5e-3 * min(0.1 + 20 * done, 1, 1.6 * (1 - done))
            optimiser.zero_grad()
            loss(network.train(), chosen[start : start + BATCH]).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()
        print(f"pass {number + 1}: {report(network, held_out)}", flush=True)
        example = (torch.cat(taught[0].states)[None].float(), taught[0].features[None])
        axes = {name: {1: "tokens"} for name in ("states", "features", "spans")}
        names = {"input_names": ["states", "features"], "output_names": ["spans", "needed"]}
        torch.onnx.export(network, example, args.out, dynamic_axes=axes, dynamo=False, **names)


if __name__ == "__main__":
    main()
