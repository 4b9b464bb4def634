"""The transformers' architectures. Training runs them on `Layers`, and `training.export` on placeholders."""

from collections.abc import Callable, Iterator
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from memsift.models.checkpoint import Checkpoint
from memsift.models.manifest import MANIFEST
from memsift.models.tokenizer import MOST_TOKENS

SIDES = ("query", "key", "value")
DEBERTA_DEPTH, DEBERTA_HEADS, DEBERTA_HEAD_WIDTH = 12, 12, 64

Attention = Callable[[Tensor, Tensor, Tensor, int], Tensor]
"""From a layer's queries, keys and values, and its number. It knows how the texts are laid out in a batch."""


class Layers:
    """A checkpoint's layers by name, with the low-rank changes that are being tuned."""

    def __init__(
        self, checkpoint: Checkpoint, dropout: float = 0, row_multiple: int = 1, dtype: torch.dtype = torch.float32
    ) -> None:
        self.tuned: dict[str, Tensor] = {}
        self._checkpoint, self._dropout, self._row_multiple = checkpoint, dropout, row_multiple
        self._fixed = cache(lambda name: [torch.tensor(each, dtype=dtype) for each in checkpoint.layer(name)])
        self.distances = cache(lambda name: torch.tensor(checkpoint.distances(name), dtype=dtype))

    def add_adapter(self, name: str, rank: int) -> None:
        outputs, inputs = self._fixed(name)[0].shape
        self.tuned[f"{name}.down"] = torch.randn(rank, inputs) / inputs**0.5
        self.tuned[f"{name}.up"] = torch.zeros(outputs, rank)

    def weight(self, name: str) -> Tensor:
        return self.tuned[name]

    def linear(self, x: Tensor, name: str, quantisation: str | None = "channel") -> Tensor:
        """`quantisation` is for the exported graph: a scale for each `channel`, one for each `block`, or none."""
        if f"{name}.weight" in self.tuned:
            return functional.linear(x, self.tuned[f"{name}.weight"], self.tuned[f"{name}.bias"])
        count = x.shape[:-1].numel()
        # torch compiles a kernel for each shape.
        rows = functional.pad(x.reshape(count, -1), (0, 0, 0, -count % self._row_multiple))
        y = functional.linear(rows, *self._fixed(name))
        if f"{name}.up" in self.tuned:
            narrow = functional.dropout(rows @ self.tuned[f"{name}.down"].T, self._dropout, torch.is_grad_enabled())
            y = y.addmm(narrow, self.tuned[f"{name}.up"].T)
        return self._shifted(y[:count].reshape(*x.shape[:-1], -1), name)

    def normalise(self, x: Tensor, name: str) -> Tensor:
        return self._shifted(functional.layer_norm(x, x.shape[-1:], *self._fixed(name), self._checkpoint.epsilon), name)

    def activate(self, x: Tensor) -> Tensor:
        return functional.silu(x) if self._checkpoint.activation == "silu" else functional.gelu(x)

    def split(self, x: Tensor, parts: int) -> tuple[Tensor, ...]:
        return x.chunk(parts, -1)

    def _shifted(self, x: Tensor, name: str) -> Tensor:
        return x + self.tuned[f"{name}.shift"] if f"{name}.shift" in self.tuned else x


def bert(
    layers: Layers, attend: Attention, x: Tensor, depth: int, added: Tensor | None = None, rows: Tensor | None = None
) -> Iterator[Tensor]:
    """A BERT's or an XLM-RoBERTa's states after each layer. The last layer computes only `rows`, if they are given.

    `added` is summed with the states that enter the tagger's tuned layers.
    """
    x = layers.normalise(x, "embeddings.LayerNorm")
    for number in range(depth):
        layer = f"encoder.layer.{number}"
        if added is not None and number == MANIFEST.frozen_layers:
            x = x + added.type_as(x)
        attended = attend(*(layers.linear(x, f"{layer}.attention.self.{side}") for side in SIDES), number)
        if rows is not None and number == depth - 1:
            x, attended = x[rows], attended[rows]
        x = _feed_forward(layers, x, attended, layer, "channel")
        yield x


def tagger(
    layers: Layers, attend: Attention, x: Tensor, features: Tensor, rows: Tensor | None = None
) -> tuple[Tensor, ...]:
    """The states after each layer, and then each token's logits."""
    states = list(bert(layers, attend, x, MANIFEST.layers, features @ layers.weight("features"), rows))
    return *states, layers.linear(states[-1], "head", None)


def modernbert(
    layers: Layers, attend: Attention, x: Tensor, depth: int, rows: Tensor | None = None
) -> Iterator[Tensor]:
    """A ModernBERT's output if it ended after each layer. The last layer finishes only `rows`, if they are given."""
    x = layers.normalise(x, "embeddings.norm")
    for number in range(depth):
        layer = f"layers.{number}"
        sides = layers.linear(layers.normalise(x, f"{layer}.attn_norm") if number else x, f"{layer}.attn.Wqkv")
        x = x + layers.linear(attend(*layers.split(sides, 3), number), f"{layer}.attn.Wo")
        if rows is not None and number == depth - 1:
            x = x[rows]
        widened, gate = layers.split(layers.linear(layers.normalise(x, f"{layer}.mlp_norm"), f"{layer}.mlp.Wi"), 2)
        # By block, since a feed-forward layer's outliers would round the other values to zero.
        x = x + layers.linear(layers.activate(widened) * gate, f"{layer}.mlp.Wo", "block")
        yield layers.normalise(x, "final_norm")


def deberta(
    layers: Layers,
    x: Tensor,
    depth: int,
    padding: Tensor | None = None,
    added: Tensor | None = None,
    rows: Tensor | tuple[slice, slice] | None = None,
) -> Tensor:
    """A DeBERTa's states after `depth` layers. `padding` is added to the attention scores; the rest is as in `bert`."""
    count, places = len(x), torch.arange(x.shape[1])
    reach = (places.max() + 1).clamp(max=MOST_TOKENS)  # Tokens that are further apart count as this far.
    first, last = MOST_TOKENS - reach, MOST_TOKENS + reach - 1
    distances = (places[:, None] - places).clamp(1 - reach, reach - 1) + reach - 1
    distances = distances[None, None].repeat(count, DEBERTA_HEADS, 1, 1)
    x = layers.normalise(x, "deberta.embeddings.LayerNorm")
    for number in range(depth):
        layer = f"deberta.encoder.layer.{number}"
        if added is not None and number == MANIFEST.frozen_layers:
            x = x + added.type_as(x)
        names = [f"{layer}.attention.self.{side}_proj" for side in SIDES]
        query, key, value = (
            layers.linear(x, name).reshape(count, -1, DEBERTA_HEADS, DEBERTA_HEAD_WIDTH).transpose(1, 2)
            for name in names
        )
        far_queries, far_keys = (layers.distances(name)[:, :, first:last] for name in names[:2])
        # Content to content, content to distance, and distance to content.
        scores = query @ key.transpose(2, 3) + (query @ far_keys).gather(3, distances)
        scores = (scores + (key @ far_queries).transpose(2, 3).gather(2, distances)) * (3 * DEBERTA_HEAD_WIDTH) ** -0.5
        attended = (scores if padding is None else scores + padding).softmax(3) @ value
        attended = attended.transpose(1, 2).reshape(count, -1, DEBERTA_HEADS * DEBERTA_HEAD_WIDTH)
        if rows is not None and number == depth - 1:
            x, attended = x[rows], attended[rows]
        x = _feed_forward(layers, x, attended, layer, "block")
    return x


def entailment(layers: Layers, x: Tensor, padding: Tensor | None = None) -> Tensor:
    """The entailment model's logits for each pair of a batch."""
    first = deberta(layers, x, DEBERTA_DEPTH, padding, rows=(slice(None), slice(1)))[:, 0]
    return layers.linear(layers.activate(layers.linear(first, "pooler.dense")), "classifier", None)


def large_tagger(
    layers: Layers, x: Tensor, features: Tensor, padding: Tensor | None = None, rows: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The states after the last layer, and each token's logits."""
    states = deberta(layers, x, MANIFEST.large_layers, padding, features @ layers.weight("features"), rows)
    return states, layers.linear(states, "head", None)


def _feed_forward(layers: Layers, x: Tensor, attended: Tensor, layer: str, quantisation: str) -> Tensor:
    """What follows attention in a layer of BERT or DeBERTa."""
    x = x + layers.linear(attended, f"{layer}.attention.output.dense")
    x = layers.normalise(x, f"{layer}.attention.output.LayerNorm")
    widened = layers.activate(layers.linear(x, f"{layer}.intermediate.dense"))
    x = x + layers.linear(widened, f"{layer}.output.dense", quantisation)
    return layers.normalise(x, f"{layer}.output.LayerNorm")
