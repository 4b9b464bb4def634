"""A model's published weights, and the tables that follow from them. Training and conversion both read these."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import ml_dtypes  # noqa: F401  It teaches numpy bfloat16, in which some weights are published.
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from memsift.models.tokenizer import MOST_TOKENS

Weights = NDArray[np.float32]


class Checkpoint:
    def __init__(self, folder: Path, adapter: Mapping[str, Weights] | None = None) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_text("utf-8"))
        self._adapter = {name: values.astype(np.float32) for name, values in (adapter or {}).items()}
        self._file = cast(Any, safe_open(folder / "model.safetensors", "numpy"))  # Its methods have no types.
        names = self._file.keys()
        self._names = {_common_name(name): name for name in names}

    def __contains__(self, name: str) -> bool:
        return name in self._names or name in self._adapter

    def __getitem__(self, name: str) -> Weights:
        return self._adapter[name] if name in self._adapter else np.asarray(self._slice(name)[:], np.float32)

    def layer(self, name: str) -> tuple[Weights, Weights]:
        """A layer's weight and bias."""
        weight, bias = self[f"{name}.weight"], f"{name}.bias"
        return weight, self[bias] if bias in self else np.zeros(len(weight), np.float32)

    def adapted_layer(self, name: str) -> tuple[Weights, Weights]:
        """A layer's weight and bias, with the low-rank adapter merged in."""
        weight, bias = self.layer(name)
        if f"{name}.up" in self._adapter:
            weight = weight + self._adapter[f"{name}.up"] @ self._adapter[f"{name}.down"]
        return weight, bias + self._adapter.get(f"{name}.shift", 0)

    @property
    def epsilon(self) -> float:
        return float(self.config.get("norm_eps") or self.config["layer_norm_eps"])

    @property
    def activation(self) -> str:
        return str(self.config.get("hidden_activation", "gelu"))

    @property
    def vocabulary_size(self) -> int:
        return int(self._token_table().get_shape()[0])

    def token_embeddings(self, rows: slice = slice(None)) -> Weights:
        return np.asarray(self._token_table()[rows], np.float32)

    def positions(self) -> Weights:
        """The position embeddings, plus the token-type embedding. One row of zeros if attention knows them."""
        if "embeddings.position_embeddings.weight" not in self:
            return np.zeros((1, self.config["hidden_size"]), np.float32)
        first = 2 if "roberta" in self.config["model_type"] else 0  # RoBERTa reserves two positions for padding.
        places, kinds = (self[f"embeddings.{name}_embeddings.weight"] for name in ("position", "token_type"))
        return np.asarray(places[first:] + kinds[0], np.float32)

    def is_local(self, layer: int) -> bool:
        """Whether a ModernBERT's layer attends only within the sliding window."""
        return bool(layer % self.config["global_attn_every_n_layers"])

    def window(self) -> NDArray[np.bool_]:
        """Whether each token has each other token in a ModernBERT's sliding window."""
        places = np.arange(MOST_TOKENS)
        return np.asarray(abs(places[:, None] - places) <= self.config["local_attention"] // 2)

    def rotations(self, layer: int) -> tuple[Weights, Weights]:
        """The cosine and sine tables of a ModernBERT layer's rotary position embedding."""
        base = self.config["local_rope_theta" if self.is_local(layer) else "global_rope_theta"]
        width = self.config["hidden_size"] // self.config["num_attention_heads"]
        angles = np.outer(np.arange(MOST_TOKENS), base ** -(np.arange(0, width, 2) / width))
        return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)

    def distances(self, projection: str) -> Weights:
        """A DeBERTa layer's key or query for each distance between two tokens, as (head, feature, distance)."""
        middle = self.config["position_buckets"]
        rows = self["deberta.encoder.rel_embeddings.weight"][middle - MOST_TOKENS + 1 : middle + MOST_TOKENS]
        rows = (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + self.epsilon)
        gain, shift = self.layer("deberta.encoder.LayerNorm")
        weight, bias = self.layer(projection)
        table = (rows * gain + shift) @ weight.T + bias
        return np.ascontiguousarray(table.reshape(len(rows), self.config["num_attention_heads"], -1).transpose(1, 2, 0))

    def _token_table(self) -> Any:
        [name] = [name for name in self._names if name.endswith((".word_embeddings.weight", ".tok_embeddings.weight"))]
        return self._slice(name)

    def _slice(self, name: str) -> Any:
        return self._file.get_slice(self._names[name])


def _common_name(name: str) -> str:
    """A weight's name, without the model's prefix. The first BERTs call a layer norm's weights gamma and beta."""
    return re.sub(r"^(roberta|bert|model)\.", "", name).replace(".gamma", ".weight").replace(".beta", ".bias")
