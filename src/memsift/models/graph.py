"""Turning a BERT-shaped checkpoint into an int8 ONNX graph, so that nothing needs torch.

Run as a program, `graph.py CHECKPOINT TARGET [ADAPTER DEPTH...]`, so that the memory it takes is given back.
"""

import json
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

Weights = NDArray[np.float32]

# Seven bits, since the 8-bit products overflow on x86 processors without VNNI. It costs 0.0003 of cosine.
WEIGHT_RANGE = 63
TABLE_ROWS_AT_ONCE = 20_000


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_text("utf-8"))
        self._file = cast(Any, safe_open(folder / "model.safetensors", "numpy"))  # Its methods have no types.
        names = self._file.keys()
        self._names = {name.removeprefix("roberta.").removeprefix("bert."): name for name in names}

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Weights:
        return np.asarray(self._file.get_tensor(self._names[name]), np.float32)

    def rows(self, name: str, start: int, end: int) -> Weights:
        return np.asarray(self._file.get_slice(self._names[name])[start:end], np.float32)

    def layer(self, name: str) -> tuple[Weights, Weights]:
        return self[f"{name}.weight"], self[f"{name}.bias"]

    def positions(self) -> Weights:
        """What is added to a token's embedding at each place. RoBERTa keeps its first two for padding."""
        first = 2 if "roberta" in self.config["model_type"] else 0
        places, kinds = self["embeddings.position_embeddings.weight"], self["embeddings.token_type_embeddings.weight"]
        return np.asarray(places[first:] + kinds[0], np.float32)


class AdaptedCheckpoint:
    """The published weights, with the low-rank changes that were trained here."""

    def __init__(self, checkpoint: Checkpoint, adapter: Mapping[str, Weights]) -> None:
        self._checkpoint = checkpoint
        self._adapter = {name: values.astype(np.float32) for name, values in adapter.items()}

    def layer(self, name: str) -> tuple[Weights, Weights]:
        weight, bias = self._checkpoint.layer(name)
        if f"{name}.up" in self._adapter:
            weight = weight + self._adapter[f"{name}.up"] @ self._adapter[f"{name}.down"]
        return weight, bias + self._adapter.get(f"{name}.shift", 0)


class Graph:
    """Collects nodes and constants. Each method returns the name of its output."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *inputs: str | NDArray[Any], output: str = "", **attributes: Any) -> str:
        domain, _, name = kind.rpartition(".")
        output = output or f"n{len(self.nodes)}"
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self.nodes.append(helper.make_node(name, names, [output], domain=domain, **attributes))
        return output

    def linear(self, x: str, weight: Weights, bias: Weights) -> str:
        quantised, scale = quantise(weight, WEIGHT_RANGE)
        return self.op("com.microsoft.DynamicQuantizeMatMul", x, quantised.T, scale, "", bias)

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(values), name))
        return name


def quantise(rows: Weights, limit: int) -> tuple[NDArray[np.int8], Weights]:
    scale = np.maximum(np.abs(rows).max(axis=1), 1e-12) / limit
    return np.round(rows / scale[:, None]).astype(np.int8), scale.astype(np.float32)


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

    def states(name: str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "tokens", config["hidden_size"]])

    body = helper.make_graph(
        graph.nodes, "bert", list(map(states, inputs)), list(map(states, outputs)), graph.constants
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(body, opset_imports=opsets, ir_version=9)


def convert(source: Path, target: Path, adapter: str = "", *depths: str) -> None:
    checkpoint, tuned = Checkpoint(source), dict(np.load(adapter)) if adapter else {}
    for depth in depths or [""]:
        graph = build_graph(checkpoint, tuned, int(depth or checkpoint.config["num_hidden_layers"]))
        onnx.save(graph, target / f"graph{depth}.onnx")
    shutil.copyfile(source / "sentencepiece.bpe.model", target / "tokenizer.model")

    # The table of tokens is most of the model. Outside the graph it is mapped, and only the rows in use are resident.
    table = checkpoint["embeddings.word_embeddings.weight"]
    blocks = [quantise(table[at : at + TABLE_ROWS_AT_ONCE], 127) for at in range(0, len(table), TABLE_ROWS_AT_ONCE)]
    np.save(target / "tokens.npy", np.concatenate([rows for rows, _ in blocks]))

    extras = {"scales": np.concatenate([scales for _, scales in blocks]), "positions": checkpoint.positions()}
    head = [f"classifier.{layer}.{part}" for layer in ("dense", "out_proj") for part in ("weight", "bias")]
    extras |= {name: checkpoint[name] for name in head if name in checkpoint}
    extras |= {name: values.astype(np.float32) for name, values in tuned.items() if not name.startswith("encoder.")}
    np.savez(target / "extras.npz", allow_pickle=False, **extras)


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
