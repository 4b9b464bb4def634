"""The ONNX graph of a BERT or an XLM-RoBERTa."""

from collections.abc import Mapping

import numpy as np
import onnx

from memsift.models.graph import AdaptedCheckpoint, Checkpoint, Graph, Weights

TOKEN_TABLE = "embeddings.word_embeddings.weight"


def build_graph(checkpoint: Checkpoint, adapter: Mapping[str, Weights], depth: int) -> onnx.ModelProto:
    """One text's embedded tokens in; the states after each layer out, as `layer1` and so on.

    With an adapter there is a second input, which is added to the states before the first layer that was tuned.
    """
    config, graph, adapted = checkpoint.config, Graph(), AdaptedCheckpoint(checkpoint, adapter)

    def normalise(x: str, name: str, output: str = "") -> str:
        epsilon = config["layer_norm_eps"]
        return graph.op("LayerNormalization", x, *checkpoint.layer(f"{name}.LayerNorm"), epsilon=epsilon, output=output)

    def add_back(x: str, update: str, name: str, output: str = "") -> str:
        return normalise(graph.op("Add", x, graph.linear(update, *adapted.layer(f"{name}.dense"))), name, output)

    x = normalise("embedded", "embeddings")
    outputs = [f"layer{number + 1}" for number in range(depth)]
    inputs = ["embedded"]
    for number, output in enumerate(outputs):
        layer = f"encoder.layer.{number}"
        if f"{layer}.output.dense.up" in adapter and "added" not in inputs:
            x, inputs = graph.op("Add", x, "added"), [*inputs, "added"]
        sides = [graph.linear(x, *adapted.layer(f"{layer}.attention.self.{s}")) for s in ("query", "key", "value")]
        attended = graph.op("com.microsoft.MultiHeadAttention", *sides, num_heads=config["num_attention_heads"])
        x = add_back(x, attended, f"{layer}.attention.output")
        widened = graph.op("com.microsoft.Gelu", graph.linear(x, *adapted.layer(f"{layer}.intermediate.dense")))
        x = add_back(x, widened, f"{layer}.output", output)

    return graph.model(inputs, outputs, config["hidden_size"])


def positions(checkpoint: Checkpoint) -> Weights:
    """The position embeddings, plus the token-type embedding. RoBERTa reserves the first two positions for padding."""
    first = 2 if "roberta" in checkpoint.config["model_type"] else 0
    places, kinds = (checkpoint[f"embeddings.{name}_embeddings.weight"] for name in ("position", "token_type"))
    return np.asarray(places[first:] + kinds[0], np.float32)
