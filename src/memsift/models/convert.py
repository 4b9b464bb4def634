"""Converting a published model to 8-bit ONNX, by binding its weights to a graph that `training/export.py` wrote.

It runs as a subprocess, so that its memory is freed afterwards.
"""

import argparse
import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from threadpoolctl import threadpool_limits

from memsift.models.checkpoint import Checkpoint, Weights
from memsift.models.tokenizer import save_tokenizer

GRAPHS = Path(__file__).with_name("graphs")
PLACEHOLDERS = "memsift"
"""The domain of the nodes that stand for whatever depends on the checkpoint."""
FAMILIES = {"bert": "bert", "xlm-roberta": "bert", "modernbert": "modernbert"}

# Seven bits, since the 8-bit products overflow on x86 processors without VNNI. It costs 0.0003 of cosine similarity.
WEIGHT_RANGE = 63
BLOCK = 128
TABLE_ROWS_AT_ONCE = 20_000


class Binder:
    """Replaces an exported graph's placeholders with onnxruntime's operators and a checkpoint's weights."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def bind(self, exported: onnx.GraphProto, outputs: Sequence[str]) -> onnx.ModelProto:
        """The part of the graph that computes these outputs."""
        needed, kept = set(outputs), []
        for node in reversed(exported.node):
            if needed.intersection(node.output):
                needed.update(node.input)
                kept.append(node)
        for node in reversed(kept):
            if node.domain == PLACEHOLDERS:
                attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
                self._replace(node.op_type, node.input, attributes.pop("name", b"").decode(), **attributes)
                self._nodes[-1].output[0] = node.output[0]
            else:
                self._nodes.append(node)
        ends = [
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names]
            for names in ([each.name for each in exported.input if each.name in needed], outputs)
        ]
        body = helper.make_graph(self._nodes, exported.name, ends[0], ends[1], self._constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(body, opset_imports=opsets, ir_version=9)

    def _replace(self, kind: str, inputs: Sequence[str], name: str, layer: int = -1) -> str:
        checkpoint, x = self._checkpoint, inputs[0]
        heads = checkpoint.config["num_attention_heads"]
        match kind:
            case "Linear":
                weight, bias = checkpoint.adapted_layer(name)
                quantised, scale = quantise(weight, WEIGHT_RANGE)
                return self._op("com.microsoft.DynamicQuantizeMatMul", x, quantised.T, scale, "", bias)
            case "BlockLinear":
                return self._block_linear(x, *checkpoint.adapted_layer(name))
            case "FloatLinear":
                weight, bias = checkpoint.adapted_layer(name)
                return self._op("Add", self._op("MatMul", x, weight.T), bias)
            case "LayerNorm":
                return self._op("LayerNormalization", x, *checkpoint.adapted_layer(name), epsilon=checkpoint.epsilon)
            case "Activation" if checkpoint.activation == "silu":
                return self._op("com.microsoft.QuickGelu", x, alpha=1.0)
            case "Activation":
                return self._op("com.microsoft.Gelu", x)
            case "Attention":
                window = ["", "", inputs[3]] if len(inputs) > 3 and checkpoint.is_local(layer) else []
                return self._op("com.microsoft.MultiHeadAttention", *inputs[:3], *window, num_heads=heads)
            case "Rotary":
                tables = checkpoint.rotations(layer)
                return self._op("com.microsoft.RotaryEmbedding", x, np.zeros(1, np.int64), *tables, num_heads=heads)
            case "Window":
                return self._op("Identity", np.where(checkpoint.window(), 0, -1e4).astype(np.float32)[None, None])
            case "Distances":
                return self._op("Identity", checkpoint.distances(name))
            case "Weight":
                return self._op("Identity", checkpoint[name])
        raise ValueError(f"no placeholder is called {kind}")

    def _block_linear(self, x: str, weight: Weights, bias: Weights) -> str:
        outputs, inputs = weight.shape
        blocks, scales = quantise(weight.reshape(-1, math.gcd(BLOCK, inputs)), 127)
        unsigned = (blocks.astype(np.int16) + 128).astype(np.uint8).reshape(outputs, -1, blocks.shape[1])
        shape: dict[str, Any] = {"K": inputs, "N": outputs, "bits": 8, "block_size": blocks.shape[1]}
        product = self._op(
            "com.microsoft.MatMulNBits", x, unsigned, scales.reshape(outputs, -1), accuracy_level=4, **shape
        )
        return self._op("Add", product, bias)

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add a node, and return the name of its output."""
        domain, _, name = kind.rpartition(".")
        output = f"n{len(self._nodes)}"
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self._nodes.append(helper.make_node(name, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(values), name))
        return name


def quantise(rows: Weights, limit: int) -> tuple[NDArray[np.int8], Weights]:
    scale = np.maximum(np.abs(rows).max(axis=1), 1e-12) / limit
    return np.round(rows / scale[:, None]).astype(np.int8), scale.astype(np.float32)


def convert(source: Path, target: Path, adapter: Path | None, graph: str | None, outputs: list[list[str]]) -> None:
    checkpoint = Checkpoint(source, dict(np.load(adapter)) if adapter else None)
    family, depth = checkpoint.config["model_type"], checkpoint.config.get("num_hidden_layers", 0)
    if (graph := graph or FAMILIES.get(family)) is None:
        sys.exit(f"its type is {family}, and not one of {', '.join(FAMILIES)}")
    exported = onnx.load(GRAPHS / f"{graph}.onnx").graph
    if not outputs and depth > len(exported.output):
        sys.exit(f"it has more than {len(exported.output)} layers")
    _save_extras(source, target, checkpoint, _save_tokens(source, target, checkpoint))
    save_tokenizer(source, target, family)
    for number, names in enumerate(outputs or [[f"layer{depth}"]]):
        name = f"graph{number or ''}"
        bound = Binder(checkpoint).bind(exported, names)
        onnx.save(bound, target / f"{name}.onnx", save_as_external_data=True, location=f"{name}.weights")


def _save_tokens(source: Path, target: Path, checkpoint: Checkpoint) -> Weights:
    """Save the token table, and return its scales. It is most of the model, and outside the graph it stays on disk."""
    size, scales = checkpoint.vocabulary_size, []
    header = {"descr": "|i1", "fortran_order": False, "shape": (size, checkpoint.config["hidden_size"])}
    with (target / "tokens.npy").open("wb") as table:
        np.lib.format.write_array_header_1_0(table, header)
        for start in range(0, size, TABLE_ROWS_AT_ONCE):
            # Reopened for each block, so that the pages already read are freed.
            rows = Checkpoint(source).token_embeddings(slice(start, min(start + TABLE_ROWS_AT_ONCE, size)))
            quantised, scale = quantise(rows, 127)
            table.write(quantised.tobytes())
            scales.append(scale)
    return np.concatenate(scales)


def _save_extras(source: Path, target: Path, checkpoint: Checkpoint, scales: Weights) -> None:
    """Save what is applied before or after the graph."""
    extras = {"scales": scales, "positions": checkpoint.positions()}
    head = [f"classifier.{layer}.{part}" for layer in ("dense", "out_proj") for part in ("weight", "bias")]
    extras |= {name: checkpoint[name] for name in [*head, "query"] if name in checkpoint}
    if (pooling := source / "1_Pooling" / "config.json").is_file():
        extras["pools_first"] = np.array(json.loads(pooling.read_bytes()).get("pooling_mode_cls_token", False))
    np.savez(target / "extras.npz", allow_pickle=False, **extras)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--adapter", type=Path)
    parser.add_argument("--graph")
    parser.add_argument("--outputs", nargs="+", action="append", default=[])
    threadpool_limits(1, "blas")  # Or the weights would be rounded differently on each number of cores.
    convert(**vars(parser.parse_args()))
