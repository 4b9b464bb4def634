"""Turning the mDeBERTa checkpoint and the judge's adapter into an 8-bit ONNX graph.

It runs as a subprocess, `entailment_graph.py CHECKPOINT TARGET ADAPTER`, so that its memory is freed afterwards.
"""

import base64
import json
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper
from sentencepiece import sentencepiece_model_pb2

from memsift.models.entailment import MOST_TOKENS
from memsift.models.graph import TABLE_ROWS_AT_ONCE, AdaptedCheckpoint, Checkpoint, Graph, Weights, quantise

TOKEN_TABLE = "deberta.embeddings.word_embeddings.weight"


def distance_tables(checkpoint: Checkpoint, layer: int) -> list[Weights]:
    """A layer's key and query for each distance between two tokens, as (head, feature, distance)."""
    config = checkpoint.config
    middle = config["position_buckets"]
    rows = checkpoint["deberta.encoder.rel_embeddings.weight"][middle - MOST_TOKENS + 1 : middle + MOST_TOKENS]
    gain, shift = checkpoint.layer("deberta.encoder.LayerNorm")
    rows = (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + config["layer_norm_eps"])
    sides = [checkpoint.layer(f"deberta.encoder.layer.{layer}.attention.self.{side}_proj") for side in ("key", "query")]
    tables = [(rows * gain + shift) @ weight.T + bias for weight, bias in sides]
    return [table.reshape(len(rows), config["num_attention_heads"], -1).transpose(1, 2, 0) for table in tables]


class EntailmentGraph(Graph):
    def __init__(self, checkpoint: Checkpoint, adapter: Mapping[str, Weights]) -> None:
        super().__init__()
        self._checkpoint = checkpoint
        self._adapted = AdaptedCheckpoint(checkpoint, adapter)
        self._heads = checkpoint.config["num_attention_heads"]
        self._width = checkpoint.config["hidden_size"]

    def build(self) -> onnx.ModelProto:
        """Build the graph, from embedded tokens and their relative distances to three logits."""
        depth, first_row = self._checkpoint.config["num_hidden_layers"], np.array([0])
        x = self._normalise("embedded", "deberta.embeddings")
        for number in range(depth):
            layer = f"deberta.encoder.layer.{number}"
            attended = self._attend(x, number)
            if number == depth - 1:  # The head reads only the first row.
                x, attended = self.op("Gather", x, first_row), self.op("Gather", attended, first_row)
            attended = self._project(attended, f"{layer}.attention.output.dense")
            x = self._add_back(x, attended, f"{layer}.attention.output")
            widened = self.op("com.microsoft.Gelu", self._project(x, f"{layer}.intermediate.dense"))
            narrowed = self.narrow(widened, *self._adapted.layer(f"{layer}.output.dense"))
            x = self._add_back(x, narrowed, f"{layer}.output")
        pooled = self.op("com.microsoft.Gelu", self._project(x, "pooler.dense"))
        self.op("Gemm", pooled, *self._adapted.layer("classifier"), transB=1, output="logits")

        inputs = [
            helper.make_tensor_value_info("embedded", TensorProto.FLOAT, ["tokens", self._width]),
            helper.make_tensor_value_info("reach", TensorProto.INT64, ["span"]),
            helper.make_tensor_value_info("distances", TensorProto.INT64, [self._heads, "tokens", "tokens"]),
        ]
        output = helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, 3])
        body = helper.make_graph(self.nodes, "deberta", inputs, [output], self.constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(body, opset_imports=opsets, ir_version=9)

    def _attend(self, x: str, number: int) -> str:
        """DeBERTa's attention: content to content, content to distance, and distance to content."""

        def by_head(side: str) -> str:
            rows = self._project(x, f"deberta.encoder.layer.{number}.attention.self.{side}_proj")
            return self.op("Transpose", self.op("Reshape", rows, np.array([0, self._heads, -1])), perm=[1, 0, 2])

        def flipped(matrices: str) -> str:
            return self.op("Transpose", matrices, perm=[0, 2, 1])

        query, key, value = map(by_head, ("query", "key", "value"))
        far_keys, far_queries = (
            self.op("Transpose", self.op("Gather", table.transpose(2, 0, 1), "reach"), perm=[1, 2, 0])
            for table in distance_tables(self._checkpoint, number)
        )
        scores = self.op(
            "Sum",
            self.op("MatMul", query, flipped(key)),
            self.op("GatherElements", self.op("MatMul", query, far_keys), "distances", axis=2),
            self.op("GatherElements", flipped(self.op("MatMul", key, far_queries)), "distances", axis=1),
        )
        scale = np.array([(3 * self._width / self._heads) ** -0.5], np.float32)
        mixed = self.op("MatMul", self.op("Softmax", self.op("Mul", scores, scale)), value)
        return self.op("Reshape", self.op("Transpose", mixed, perm=[1, 0, 2]), np.array([0, -1]))

    def _project(self, x: str, name: str) -> str:
        return self.linear(x, *self._adapted.layer(name))

    def _normalise(self, x: str, name: str) -> str:
        epsilon = self._checkpoint.config["layer_norm_eps"]
        return self.op("LayerNormalization", x, *self._adapted.layer(f"{name}.LayerNorm"), epsilon=epsilon)

    def _add_back(self, x: str, update: str, name: str) -> str:
        return self._normalise(self.op("Add", x, update), name)


def sentencepiece_model(tokenizer_json: Path) -> bytes:
    """The checkpoint's tokenizer for sentencepiece, which runs it in a sixth of the memory."""
    described = json.loads(tokenizer_json.read_text("utf-8"))
    model = sentencepiece_model_pb2.ModelProto()  # type: ignore[attr-defined]
    kinds = model.SentencePiece
    unknown = described["model"]["unk_id"]
    for number, (piece, score) in enumerate(described["model"]["vocab"]):
        # Special and byte tokens have no score, and must never be matched in text.
        kind = kinds.UNKNOWN if number == unknown else kinds.NORMAL if score else kinds.CONTROL
        model.pieces.add(piece=piece, score=score, type=kind)
    [table] = [step for step in described["normalizer"]["normalizers"] if step["type"] == "Precompiled"]
    model.normalizer_spec.precompiled_charsmap = base64.b64decode(table["precompiled_charsmap"])
    return bytes(model.SerializeToString())


def _save_graph(source: Path, target: Path, adapter: Path) -> None:
    with np.load(adapter) as changes:
        graph = EntailmentGraph(Checkpoint(source), changes).build()
    onnx.save(graph, target / "graph.onnx", save_as_external_data=True, location="graph.weights")


def _save_tokens(source: Path, target: Path) -> None:
    size, scales = Checkpoint(source).config["vocab_size"], []
    with (target / "tokens.int8").open("wb") as table:
        for start in range(0, size, TABLE_ROWS_AT_ONCE):
            # Reopened for each block, so that the pages already read are freed.
            rows = Checkpoint(source).rows(TOKEN_TABLE, start, min(start + TABLE_ROWS_AT_ONCE, size))
            quantised, scale = quantise(rows, 127)
            table.write(quantised.tobytes())
            scales.append(scale)
    np.save(target / "scales.npy", np.concatenate(scales))


def convert(source: Path, target: Path, adapter: Path) -> None:
    _save_tokens(source, target)
    (target / "tokenizer.model").write_bytes(sentencepiece_model(source / "tokenizer.json"))
    _save_graph(source, target, adapter)


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
