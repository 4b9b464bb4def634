"""The ONNX graph of a ModernBERT, which has rotary positions, gated layers and attention within a sliding window."""

from collections.abc import Mapping

import numpy as np
import onnx

from memsift.models.graph import AdaptedCheckpoint, Checkpoint, Graph, Weights

TOKEN_TABLE = "embeddings.tok_embeddings.weight"
MOST_TOKENS = 128


def build_graph(checkpoint: Checkpoint, adapter: Mapping[str, Weights], depth: int) -> onnx.ModelProto:
    """Build the graph, from one text's embedded tokens to their states after the last layer."""
    config, graph, adapted = checkpoint.config, Graph(), AdaptedCheckpoint(checkpoint, adapter)
    heads = config["num_attention_heads"]

    def normalise(x: str, name: str, output: str = "") -> str:
        return graph.op("LayerNormalization", x, *adapted.layer(name), epsilon=config["norm_eps"], output=output)

    def project(x: str, name: str, parts: int = 1) -> list[str]:
        weights, biases = (np.split(each, parts) for each in adapted.layer(name))
        return [graph.linear(x, weight, bias) for weight, bias in zip(weights, biases, strict=True)]

    def rotate(x: str, tables: list[str]) -> str:
        return graph.op("com.microsoft.RotaryEmbedding", x, np.zeros(1, np.int64), *tables, num_heads=heads)

    length = graph.op("Shape", "embedded", start=1, end=2)
    square = graph.op("Concat", length, length, axis=0)
    window = graph.op("Slice", _window(config["local_attention"]), np.array([0, 0]), square, np.array([2, 3]))
    turns = {
        reach: list(map(graph.constant, rotations(config[f"{reach}_rope_theta"], config["hidden_size"] // heads)))
        for reach in ("global", "local")
    }
    x = normalise("embedded", "embeddings.norm")
    for number in range(depth):
        layer, reach = f"layers.{number}", "local" if number % config["global_attn_every_n_layers"] else "global"
        query, key, value = project(normalise(x, f"{layer}.attn_norm") if number else x, f"{layer}.attn.Wqkv", 3)
        sides = [rotate(query, turns[reach]), rotate(key, turns[reach]), value]
        sides += ["", "", window] if reach == "local" else []
        attended = graph.op("com.microsoft.MultiHeadAttention", *sides, num_heads=heads)
        x = graph.op("Add", x, *project(attended, f"{layer}.attn.Wo"))
        widened, gate = project(normalise(x, f"{layer}.mlp_norm"), f"{layer}.mlp.Wi", 2)
        if config["hidden_activation"] == "silu":
            widened = graph.op("com.microsoft.QuickGelu", widened, alpha=1.0)
        else:
            widened = graph.op("com.microsoft.Gelu", widened)
        x = graph.op("Add", x, graph.narrow(graph.op("Mul", widened, gate), *adapted.layer(f"{layer}.mlp.Wo")))
    return graph.model(["embedded"], [normalise(x, "final_norm", f"layer{depth}")], config["hidden_size"])


def positions(checkpoint: Checkpoint) -> Weights:
    """Zero position embeddings, since the model uses rotary positions instead."""
    return np.zeros((MOST_TOKENS, checkpoint.config["hidden_size"]), np.float32)


def rotations(base: float, width: int) -> tuple[Weights, Weights]:
    """The cosine and sine tables of the rotary position embedding."""
    angles = np.outer(np.arange(MOST_TOKENS), base ** -(np.arange(0, width, 2) / width))
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


def _window(size: int) -> Weights:
    places = np.arange(MOST_TOKENS)
    return np.where(abs(places[:, None] - places) <= size // 2, 0, -1e4).astype(np.float32)[None, None]
