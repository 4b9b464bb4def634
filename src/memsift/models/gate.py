"""The gate's classifiers: small networks over the encoder's token states, and a linear one over hashed n-grams.

`training/gate_network.py` holds the same networks in the form in which they are trained.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from memsift.models.encoder import WINDOW, LocalEncoder
from memsift.models.ngrams import hashed
from memsift.models.sentence import KEPT, LABELS, TOPICS, Reading, Sentence
from memsift.models.transformer import Floats, Transformer, in_parallel
from memsift.text.normalize import simplify

Weights = dict[str, Floats]

ENCODER = "paraphrase-multilingual-MiniLM-L12-v2"
LAYERS = (4, 8, 12)
DILATIONS = (1, 2)
OUTPUTS = len(LABELS) + len(TOPICS) + 1

WORDS_SHARE = 0.15  # Of the n-grams' say in a reading, beside the networks'.
HOPELESS = 0.005  # Most of an assistant's sentences are this plainly no conclusion, and skip the encoder.
SURE_FILLER = 0.85
POSSIBLE_SEAM = 0.08
AT_ONCE = 256  # Bounds the token states held in memory.


def read(sentences: Sequence[Sentence], encoder: LocalEncoder | None) -> list[Reading]:
    """Classify each sentence. Without the encoder that the networks were trained on, the n-grams do it alone."""
    if encoder is None or not encoder.name.startswith(f"{ENCODER}-"):
        return [_by_words(sentence) for sentence in sentences]
    batches = (sentences[at : at + AT_ONCE] for at in range(0, len(sentences), AT_ONCE))
    return [reading for batch in batches for reading in _by_meaning(batch, encoder.model)]


def tokens_of(text: str, model: Transformer) -> list[int]:
    return model.tokenize(simplify(text))[:WINDOW]


def token_states(text: str, model: Transformer) -> Floats:
    return np.concatenate(model.states(tokens_of(text, model), LAYERS), axis=1)


def _by_words(sentence: Sentence) -> Reading:
    return _reading(_word_logits(sentence), (0, len(sentence.text)), {})


def _by_meaning(sentences: Sequence[Sentence], model: Transformer) -> list[Reading]:
    guesses = {sentence: _by_words(sentence) for sentence in sentences if sentence.voice == "assistant"}
    readings = {sentence: guess for sentence, guess in guesses.items() if guess.share(KEPT) < HOPELESS}
    open_ones = [sentence for sentence in dict.fromkeys(sentences) if sentence not in readings]
    texts = list({one.text for one in open_ones} | {one.before for one in open_ones if one.before})
    states = dict(zip(texts, in_parallel(lambda text: token_states(text, model), texts), strict=True))

    def read_one(sentence: Sentence) -> Reading:
        before = states[sentence.before] if sentence.before else None
        votes = [_run(net, sentence, states[sentence.text], before) for net in _networks()]
        logits, marks = (np.mean(outputs, axis=0) for outputs in zip(*votes, strict=True))
        logits = (1 - WORDS_SHARE) * logits + WORDS_SHARE * _word_logits(sentence)
        return _reading(logits, *_cuts(sentence.text, _sigmoid(marks[1:-1]), model))

    readings.update(zip(open_ones, in_parallel(read_one, open_ones), strict=True))
    return [readings[sentence] for sentence in sentences]


def _run(net: Weights, sentence: Sentence, states: Floats, before: Floats | None) -> tuple[Floats, Floats]:
    """The sentence's logits, and for each token those of being filler and of starting a second statement."""

    def layer(name: str, x: Floats) -> Floats:
        return np.asarray(x @ net[f"{name}.weight"].T + net[f"{name}.bias"], np.float32)

    x = _relu(layer("narrow", states))
    for number, reach in enumerate(DILATIONS):
        edge = np.zeros((reach, x.shape[1]), np.float32)
        padded = np.concatenate([edge, x, edge])
        x = x + _relu(layer(f"mix.{number}", np.concatenate([padded[: len(x)], x, padded[2 * reach :]], axis=1)))
    attention = _softmax(layer("attend", x).T)
    attended = np.einsum("ht,thd->hd", attention, x.reshape(len(x), len(attention), -1))
    hidden = (
        layer("pooled", np.concatenate([attended.ravel(), x.max(axis=0)])) + net["setting.weight"][sentence.setting]
    )
    if before is not None:
        hidden += layer("context", _relu(layer("before", before.mean(axis=0))))
    return layer("judge", _relu(hidden)) + layer("gist", states.mean(axis=0)), layer("mark", x)


def _cuts(text: str, marks: Floats, model: Transformer) -> tuple[tuple[int, int], dict[int, float]]:
    """The core and the seams in characters. No cut falls inside a word."""
    tokens = tokens_of(text, model)
    solid = np.flatnonzero(marks[:, 0] < SURE_FILLER)
    first, last = (solid[0], solid[-1] + 1) if len(solid) else (0, len(tokens))
    seams = np.flatnonzero(marks[:, 1] > POSSIBLE_SEAM).tolist()
    if first == 0 and last == len(tokens) and not seams:
        return (0, len(text)), {}
    places = token_places(text, model)
    start = max((place for count, place in places.items() if count <= first), default=0)
    end = min((place for count, place in places.items() if last <= count < len(tokens)), default=len(text))
    return (start, len(text) if len(tokens) == WINDOW else end), {
        places[at]: float(marks[at, 1]) for at in seams if at in places
    }


def token_places(text: str, model: Transformer) -> dict[int, int]:
    """For each break between words, the number of tokens before it and its place in the text."""
    simple, places = simplify(text), {}
    if len(simple) != len(text):
        return {}
    tokens = model.tokenize(simple)
    for place in range(1, len(text)):
        left, right = text[place - 1], text[place]
        if not right.isspace() and (left.isspace() or left in ",;" or not (left.isascii() and right.isascii())):
            head = model.tokenize(simple[:place])
            if head == tokens[: len(head)]:
                places[len(head)] = place
    return places


def _word_logits(sentence: Sentence) -> Floats:
    table, rows = _word_weights(), hashed(sentence)
    return np.asarray(table["grams.weight"][rows].sum(axis=0) / np.sqrt(len(rows)) + table["bias"], np.float32)


def _reading(logits: Floats, core: tuple[int, int], seams: dict[int, float]) -> Reading:
    labels = dict(zip(LABELS, _softmax(logits[: len(LABELS)]).tolist(), strict=True))
    topics = dict(zip(TOPICS, _softmax(logits[len(LABELS) : -1]).tolist(), strict=True))
    return Reading(labels, topics, float(_sigmoid(logits[-1:])[0]), core, seams)


@cache
def _networks() -> list[Weights]:
    networks: dict[str, Weights] = {}
    for key, values in _weights("gate").items():
        member, _, name = key.partition(".")
        networks.setdefault(member, {})[name] = np.asfortranarray(values)  # Multiplied faster this way round.
    return list(networks.values())


@cache
def _word_weights() -> Weights:
    return _weights("gate-words")


def _weights(name: str) -> Weights:
    """Matrices are stored in eight bits, with a scale for each row."""
    with files(__package__).joinpath("weights", f"{name}.npz").open("rb") as file, np.load(file) as stored:
        return {
            key: np.asarray(stored[key], np.float32) * stored.get(f"{key}:scale", np.float32(1))
            for key in stored
            if not key.endswith(":scale")
        }


def _relu(x: Floats) -> Floats:
    return np.maximum(x, np.float32(0))


def _sigmoid(x: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2), np.float32)


def _softmax(x: Floats) -> Floats:
    raised = np.exp(x - x.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True), np.float32)
