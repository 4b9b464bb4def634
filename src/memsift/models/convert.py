"""Converting a published encoder or reranker to ONNX.

It runs as a subprocess, `convert.py CHECKPOINT TARGET [ADAPTER DEPTH...]`, so that its memory is freed afterwards.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx

from memsift.models import bert_graph, modernbert_graph
from memsift.models.graph import TABLE_ROWS_AT_ONCE, Checkpoint, quantise
from memsift.models.tokenizer import save_tokenizer

FAMILIES = {"bert": bert_graph, "xlm-roberta": bert_graph, "modernbert": modernbert_graph}


def convert(source: Path, target: Path, adapter: str = "", *depths: str) -> None:
    checkpoint, tuned = Checkpoint(source), dict(np.load(adapter)) if adapter else {}
    if (family := FAMILIES.get(checkpoint.config["model_type"])) is None:
        sys.exit(f"its type is {checkpoint.config['model_type']}, and not one of {', '.join(FAMILIES)}")
    save_tokenizer(source, target)
    for depth in depths or [""]:
        graph = family.build_graph(checkpoint, tuned, int(depth or checkpoint.config["num_hidden_layers"]))
        onnx.save(graph, target / f"graph{depth}.onnx")

    # The token table is most of the model. Kept outside the graph, it is memory-mapped, and only the rows in use are
    # resident.
    table = checkpoint[family.TOKEN_TABLE]
    blocks = [quantise(table[at : at + TABLE_ROWS_AT_ONCE], 127) for at in range(0, len(table), TABLE_ROWS_AT_ONCE)]
    np.save(target / "tokens.npy", np.concatenate([rows for rows, _ in blocks]))

    extras = {"scales": np.concatenate([scales for _, scales in blocks]), "positions": family.positions(checkpoint)}
    head = [f"classifier.{layer}.{part}" for layer in ("dense", "out_proj") for part in ("weight", "bias")]
    extras |= {name: checkpoint[name] for name in head if name in checkpoint}
    extras |= {name: values.astype(np.float32) for name, values in tuned.items() if not name.endswith((".up", ".down"))}
    if (pooling := source / "1_Pooling" / "config.json").is_file():
        extras["pools_first"] = np.array(json.loads(pooling.read_bytes()).get("pooling_mode_cls_token", False))
    np.savez(target / "extras.npz", allow_pickle=False, **extras)


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
