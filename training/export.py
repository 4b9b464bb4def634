"""Export the transformers to ONNX, without weights: `python -m training.export`.

Whatever depends on a checkpoint becomes a placeholder node, which `memsift.models.convert` replaces.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from io import BytesIO

import onnx
import torch
from torch import Tensor

from memsift.models.convert import GRAPHS, PLACEHOLDERS
from memsift.models.manifest import MANIFEST
from memsift.models.tokenizer import MOST_TOKENS
from training import networks
from training.networks import DEBERTA_HEAD_WIDTH, DEBERTA_HEADS

MOST_LAYERS = 48  # A model takes as many of the exported layers as it has.
EXAMPLE_WIDTH = DEBERTA_HEADS * DEBERTA_HEAD_WIDTH  # Only DeBERTa's graph depends on it.


class Node(torch.autograd.Function):
    """One ONNX node, whose outputs are traced as zeros of this shape."""

    @staticmethod
    def forward(context, kind: str, attributes: dict, shape: Sequence[int], *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(torch.zeros(shape) for _ in range(attributes.get("outputs", 1)))

    @staticmethod
    def symbolic(graph, kind: str, attributes: dict, shape: Sequence[int], *inputs):
        made = graph.op(kind, *inputs, **attributes)
        for output in made if isinstance(made, tuple) else [made]:
            output.setType(inputs[0].type().with_sizes([None] * len(shape)))
        return made


def placeholder(kind: str, *inputs: Tensor, shape: Sequence[int] = (), **attributes: str | int) -> Tensor:
    return Node.apply(f"{PLACEHOLDERS}::{kind}", attributes, shape or _shape(inputs[0]), *inputs)[0]


def _shape(x: Tensor) -> list[int]:
    return list(map(int, x.shape))


class Placeholders:
    """Stands in for `networks.Layers`, and for attention within one text."""

    def __init__(self, embedded: Tensor) -> None:
        self._embedded = embedded  # A node with no input would not be traced.

    def weight(self, name: str) -> Tensor:
        return placeholder("Weight", self._embedded, shape=(EXAMPLE_WIDTH, EXAMPLE_WIDTH), name_s=name)

    def distances(self, name: str) -> Tensor:
        shape = (DEBERTA_HEADS, DEBERTA_HEAD_WIDTH, 2 * MOST_TOKENS - 1)
        return placeholder("Distances", self._embedded, shape=shape, name_s=name)

    def linear(self, x: Tensor, name: str, quantisation: str | None = "channel") -> Tensor:
        kind = {"channel": "Linear", "block": "BlockLinear", None: "FloatLinear"}[quantisation]
        return placeholder(kind, x, name_s=name)

    def normalise(self, x: Tensor, name: str) -> Tensor:
        return placeholder("LayerNorm", x, name_s=name)

    def activate(self, x: Tensor) -> Tensor:
        return placeholder("Activation", x)

    def split(self, x: Tensor, parts: int) -> tuple[Tensor, ...]:
        return Node.apply("Split", {"axis_i": -1, "num_outputs_i": parts, "outputs": parts}, _shape(x), x)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, layer: int) -> Tensor:
        return placeholder("Attention", query, key, value)

    def attend_with_rotation(self, query: Tensor, key: Tensor, value: Tensor, layer: int) -> Tensor:
        query, key = (placeholder("Rotary", side, layer_i=layer) for side in (query, key))
        return placeholder("Attention", query, key, value, self._window, layer_i=layer)

    @cached_property
    def _window(self) -> Tensor:
        size = self._embedded.shape[1]
        return placeholder("Window", self._embedded, shape=(1, 1, MOST_TOKENS, MOST_TOKENS))[:, :, :size, :size]


def export(name: str, network: Callable, inputs: list[str], outputs: list[str]) -> None:
    class Traced(torch.nn.Module):
        def forward(self, embedded: Tensor, *others: Tensor) -> tuple[Tensor, ...]:
            return tuple(network(Placeholders(embedded), embedded, *others))

    example, written = tuple(torch.zeros(1, 5, EXAMPLE_WIDTH) for _ in inputs), BytesIO()
    torch.onnx.export(
        Traced(),
        example,
        written,
        input_names=inputs,
        output_names=outputs,
        dynamic_axes={each: {1: "tokens"} for each in inputs},
        opset_version=18,
        custom_opsets={PLACEHOLDERS: 1},
        dynamo=False,
    )
    model = onnx.load_from_string(written.getvalue())
    del model.graph.value_info[:]  # The example's shapes.
    onnx.save(model, GRAPHS / f"{name}.onnx")


def main() -> None:
    states = [f"layer{number + 1}" for number in range(MOST_LAYERS)]
    export("bert", lambda layers, x: networks.bert(layers, layers.attend, x, MOST_LAYERS), ["embedded"], states)
    export(
        "modernbert",
        lambda layers, x: networks.modernbert(layers, layers.attend_with_rotation, x, MOST_LAYERS),
        ["embedded"],
        states,
    )
    export(
        "tagger",
        lambda layers, x, features: networks.tagger(layers, layers.attend, x, features),
        ["embedded", "features"],
        [*states[: MANIFEST.layers], "logits"],
    )
    export("deberta", lambda layers, x: [networks.entailment(layers, x)], ["embedded"], ["logits"])
    export("large_tagger", networks.large_tagger, ["embedded", "features"], [f"layer{MANIFEST.large_layers}", "logits"])


if __name__ == "__main__":
    main()
