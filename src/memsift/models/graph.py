"""Helpers that build an int8 ONNX graph from a checkpoint, without torch."""

import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import ml_dtypes  # noqa: F401  It teaches numpy bfloat16, in which some weights are published.
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

Weights = NDArray[np.float32]

# Seven bits, since the 8-bit products overflow on x86 processors without VNNI. It costs 0.0003 of cosine similarity.
WEIGHT_RANGE = 63
BLOCK = 128
TABLE_ROWS_AT_ONCE = 20_000


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_text("utf-8"))
        self._file = cast(Any, safe_open(folder / "model.safetensors", "numpy"))  # Its methods have no types.
        names = self._file.keys()
        self._names = {re.sub(r"^(roberta|bert|model)\.", "", name): name for name in names}

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Weights:
        return np.asarray(self._file.get_tensor(self._names[name]), np.float32)

    def rows(self, name: str, start: int, end: int) -> Weights:
        return np.asarray(self._file.get_slice(self._names[name])[start:end], np.float32)

    def layer(self, name: str) -> tuple[Weights, Weights]:
        weight = self[f"{name}.weight"]
        return weight, self[f"{name}.bias"] if f"{name}.bias" in self else np.zeros(len(weight), np.float32)


class AdaptedCheckpoint:
    """The published weights, with memsift's low-rank adapter merged in."""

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
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        self.nodes.append(helper.make_node(name, names, [output], domain=domain, **attributes))
        return output

    def linear(self, x: str, weight: Weights, bias: Weights) -> str:
        quantised, scale = quantise(weight, WEIGHT_RANGE)
        return self.op("com.microsoft.DynamicQuantizeMatMul", x, quantised.T, scale, "", bias)

    def narrow(self, x: str, weight: Weights, bias: Weights) -> str:
        """`linear` with a scale per block, since a feed-forward layer's outliers would round other values to zero."""
        outputs, inputs = weight.shape
        blocks, scales = quantise(weight.reshape(-1, math.gcd(BLOCK, inputs)), 127)
        unsigned = (blocks.astype(np.int16) + 128).astype(np.uint8).reshape(outputs, -1, blocks.shape[1])
        shape: dict[str, Any] = {"K": inputs, "N": outputs, "bits": 8, "block_size": blocks.shape[1]}
        product = self.op(
            "com.microsoft.MatMulNBits", x, unsigned, scales.reshape(outputs, -1), accuracy_level=4, **shape
        )
        return self.op("Add", product, bias)

    def model(self, inputs: list[str], outputs: list[str], width: int) -> onnx.ModelProto:
        """The finished graph, whose inputs and outputs are the states of one text's tokens."""
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "tokens", width]) for name in names]
            for names in (inputs, outputs)
        ]
        body = helper.make_graph(self.nodes, "transformer", ends[0], ends[1], self.constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(body, opset_imports=opsets, ir_version=9)

    def constant(self, values: NDArray[Any]) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(values), name))
        return name


def quantise(rows: Weights, limit: int) -> tuple[NDArray[np.int8], Weights]:
    scale = np.maximum(np.abs(rows).max(axis=1), 1e-12) / limit
    return np.round(rows / scale[:, None]).astype(np.int8), scale.astype(np.float32)
