"""Train the pointer and write it into the package: `python -m training.pointer`."""

import argparse
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from memsift.models import pointer
from memsift.models.cache import ModelCache
from memsift.models.manifest import EXTRACTOR, MANIFEST, base_model
from memsift.models.pointer import SLOTS, WindowText, excerpts, lower_states
from memsift.models.tagger import KEPT, Tokens
from memsift.models.transformer import Transformer
from memsift.settings import Settings
from memsift.text.normalize import has_han
from memsift.text.options import offers, ordinal_in, recommended
from memsift.text.prose import Prose, read_prose
from memsift.text.sentences import Span
from training import sessions
from training.tagger_examples import labelled_sessions, tokens_of

WIDTH, BATCH = 96, 16
SHORT_REPLY = 36  # In bytes.
PICKS = {
    False: ["1", "2", "3", "4", "option 1", "option 2", "option 3", "the first", "second one", "the third", "3rd"],
    True: ["1", "2", "3", "4", "第一个", "第二种", "第三個", "方案一", "方案二", "选3"],
}
PICKS[False] += ["the last one", "middle"]
PICKS[True] += ["最后那个", "中间的"]
ACCEPTANCES = {
    False: ["ok", "yes do that", "your pick", "fine, as you suggest", "sounds good"],
    True: ["好", "可以", "照你说的", "就你推荐的", "嗯 就這樣"],
}


@dataclass(frozen=True, slots=True)
class Message:
    prose: Prose
    tokens: Tokens
    by_assistant: bool
    claimed: list[Span]


@dataclass(frozen=True, slots=True)
class Case:
    window: list[WindowText]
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
        self.describe = nn.Sequential(nn.Linear(features, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
        self.join = nn.Linear(3 * WIDTH // 2, WIDTH)
        self.read = nn.ModuleList(nn.LSTM(WIDTH, WIDTH // 2, batch_first=True, bidirectional=True) for _ in range(2))
        self.glance, self.recap = nn.Linear(WIDTH, 1), nn.Linear(2 * WIDTH, 2 * WIDTH)
        self.drop = nn.Dropout(0.25)
        self.point = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 2 * len(SLOTS)))
        self.need = nn.Sequential(nn.Linear(3 * WIDTH, WIDTH // 2), nn.ReLU(), nn.Linear(WIDTH // 2, len(SLOTS)))

    def forward(self, states: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each token's logits for starting and ending each slot, and each slot's for being filled."""
        in_claim, padding = features[..., :1], (features.sum(2, keepdim=True) == 0) * -1e4

        def of_claim(x: Tensor) -> Tensor:
            return (x * in_claim).sum(1, keepdim=True) / in_claim.sum(1, keepdim=True)

        def attended(x: Tensor, logits: Tensor) -> Tensor:
            return (logits + padding).softmax(1).transpose(1, 2) @ x

        words = self.drop(self.narrow(functional.normalize(states, dim=2) * 12))
        # Some tokens are hidden whole, or it learns the sessions by heart.
        words = words * functional.dropout(torch.ones_like(in_claim), 0.2, self.training)
        claim = of_claim(words)
        x = self.join(torch.cat([words, claim.expand_as(words), words * claim], 2)) + self.describe(features * 2)
        x = x + self.drop(self.read[0](x)[0])
        # The second reading knows the claim in its context, and what stood out in the first.
        scale, shift = self.recap(torch.cat([of_claim(x), attended(x, self.glance(x))], 2)).chunk(2, 2)
        x = x * (1 + scale.tanh()) + shift
        x = x + self.drop(self.read[1](x)[0])
        logits = self.point(x) + padding
        found = attended(x, logits[..., 0:4:2].detach()).flatten(1)
        return logits, self.need(self.drop(torch.cat([of_claim(x)[:, 0], found], 1)))


def asked(session: list[sessions.Message], at: int) -> list[sessions.Label]:
    """A message's claims. A short reply that chooses nothing lasting is a choice with no value."""
    message = session[at]
    if at and not message.labels and len(message.text.encode()) <= SHORT_REPLY:
        looks_like_one = ordinal_in(message.text) or len(message.text.encode()) <= SHORT_REPLY / 3
        return [sessions.Label("choice", "", message.text, {}, 0)] if looks_like_one else []
    return [label for label in message.labels if label.name in (*KEPT, "retract")]


def recounted(session: list[sessions.Message], chance: random.Random) -> Iterator[list[sessions.Message]]:
    """Each choice from a long reply once more, made by counting or by accepting, as people mostly do."""
    spoken = [each for each in session if each.role != "tool"]
    for at, (before, message) in enumerate(pairwise(spoken), 1):
        label = next((each for each in message.labels if each.name == "choice"), None)
        if not label or len(before.text.encode()) < sessions.LONG_REPLY / 2 or ordinal_in(label.claim):
            continue
        prose, value = read_prose(before.text, by_assistant=True), label.fields["value"]
        held = (
            (offer, n)
            for offer in offers(prose)
            for n, one in enumerate(offer.options)
            if value in prose.text[slice(*one.span)]
        )
        for offer, number in islice(held, 1):
            wordings = [
                each for each in PICKS[has_han(before.text)] if offer.at(ordinal_in(each)) is offer.options[number]
            ]
            wordings += ACCEPTANCES[has_han(before.text)] if recommended(prose, offer) is offer.options[number] else ()
            for words in chance.sample(wordings, min(len(wordings), 2)):
                earlier = [replace(each, labels=[]) for each in spoken[:at]]
                said = replace(
                    message, text=message.text.replace(label.claim, words, 1), labels=[replace(label, claim=words)]
                )
                yield [*earlier, said, *(replace(each, labels=[]) for each in spoken[at + 1 : at + 2])]


def cases(
    model: Transformer, states_of, session: list[sessions.Message], chance: random.Random, *, labelled_only=False
) -> Iterator[Case]:
    spoken, messages = [each for each in session if each.role != "tool"], []
    for each in spoken:
        prose = read_prose(each.text, by_assistant=each.role == "assistant")
        # In use they come from the tagger, which misses some.
        claims = [label.claim for label in each.labels if label.name in KEPT and chance.random() < 0.8]
        claimed = [sessions.places(each.text, claim)[0] for claim in claims]
        messages.append(Message(prose, tokens_of(model.tokenizer, prose), each.role == "assistant", claimed))
    by_user = [at for at, each in enumerate(spoken) if each.role == "user" and (each.labels or not labelled_only)]
    for at, label in ((number, label) for number in by_user for label in asked(spoken, number)):
        claim = sessions.places(spoken[at].text, label.claim)[0]
        if not len(messages[at].tokens.within(claim)):
            continue
        window = excerpts(messages, at, claim, label.name)
        states = [states_of(tuple(each.tokens.ids)) for each in window]
        joined = torch.cat(states).float().numpy()
        features = torch.from_numpy(pointer.features(messages, window, joined, at, claim, label.name)).half()
        rows, answers, offset = torch.zeros(len(features), 2 * len(SLOTS), dtype=torch.bool), {}, 0
        for each in window:
            for slot, words in label.fields.items():
                for span in sessions.places(spoken[each.message].text, words):
                    if len(inside := each.tokens.within(span)):
                        rows[offset + inside[0], 2 * SLOTS.index(slot)] = True
                        rows[offset + inside[-1], 2 * SLOTS.index(slot) + 1] = True
                        answers.setdefault(slot, []).append((each.message, *span))
            offset += len(each.tokens)
        yield Case(window, states, features, answers, rows)


def all_cases(model: Transformer, states_of, session: list[sessions.Message], chance: random.Random) -> Iterator[Case]:
    yield from cases(model, states_of, session, chance)
    for variant in recounted(session, chance):
        yield from cases(model, states_of, variant, chance, labelled_only=True)


def run(network: Network, batch: Sequence[Case]) -> tuple[Tensor, Tensor]:
    states = pad_sequence([torch.cat(case.states) for case in batch], True).float()
    return network(states, pad_sequence([case.features for case in batch], True).float())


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


def fit(network: Network, taught: Sequence[Case], passes: int, chance: random.Random) -> Iterator[None]:
    """Yields after each pass."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    for number in range(passes):
        # A claim with no slot teaches only when one is needed, so few of them are read.
        chosen = [case for case in taught if case.answers or chance.random() < 0.2]
        chosen.sort(key=lambda case: len(case.features) * chance.uniform(1, 1.1))
        starts = chance.sample(range(0, len(chosen), BATCH), -(-len(chosen) // BATCH))
        for step, start in enumerate(starts):
            done = (number + step / len(starts)) / passes
            optimiser.param_groups[0]["lr"] = 5e-3 * min(0.1 + 20 * done, 1, 1.6 * (1 - done))
            optimiser.zero_grad()
            loss(network.train(), chosen[start : start + BATCH]).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()
        yield


@torch.no_grad()
def calibrate(network: Network, held_out: Sequence[Case]) -> None:
    """Scale the logits of the spans so that they fit unseen sessions best."""
    last, batches = network.eval().point[-1], [held_out[at : at + BATCH] for at in range(0, len(held_out), BATCH)]
    weight = last.weight.clone()

    def loss_at(scale: float) -> float:
        last.weight.copy_(weight * scale)
        return sum(loss(network, batch).item() for batch in batches)

    last.weight.copy_(weight * min((1, 0.85, 0.7, 0.6), key=loss_at))


def export(network: Network, case: Case, path: Path) -> None:
    example = (torch.cat(case.states)[None].float(), case.features[None].float())
    axes = {name: {1: "tokens"} for name in ("states", "features", "spans")}
    names = {"input_names": ["states", "features"], "output_names": ["spans", "needed"]}
    torch.onnx.export(network, example, path, dynamic_axes=axes, dynamo=False, **names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=8)
    parser.add_argument("--out", type=Path, default=pointer.GRAPH)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(1)
    settings, chance = Settings.load(), random.Random(1)
    folder = ModelCache(settings.model_cache, settings.model_mirror).converted(base_model(settings), EXTRACTOR)
    model = Transformer(folder)
    states_of = cache(lambda ids: torch.from_numpy(lower_states(model, np.array(ids))).half())
    taught, held_out = (
        [case for session in labelled_sessions(part) for case in all_cases(model, states_of, session, chance)]
        for part in ("train", "tuning")
    )
    network = Network(taught[0].features.shape[1])
    for _ in fit(network, taught, args.passes, chance):
        print(report(network, held_out), flush=True)
    calibrate(network, held_out)
    export(network, taught[0], args.out)


if __name__ == "__main__":
    main()
