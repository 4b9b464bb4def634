"""Running a converted model on one text."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from memsift.domain.errors import ModelError
from memsift.models.tokenizer import open_tokenizer, sentencepiece, xlm_ids

Floats = NDArray[np.float32]
Item = TypeVar("Item")
Result = TypeVar("Result")

# Our matrices are small: BLAS's own threads would spend several times longer waiting than working.
threadpool_limits(1, "blas")


def _give_way() -> None:
    """Lower a pool thread's priority, so that a query does not wait for a bulk load. Only Linux can do that."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(10)


_THREADS = min(os.cpu_count() or 1, 8)
POOL = ThreadPoolExecutor(_THREADS, "inference", _give_way)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map `work` over the items, one per core. This beats batching, needs no padding, and is deterministic."""
    if len(items) <= 1:
        return [work(item) for item in items]
    # Only a few are queued at a time, so that another thread's short list does not wait for all of a long one.
    room, futures = threading.Semaphore(2 * _THREADS), []
    for item in items:
        room.acquire()
        futures.append(POOL.submit(work, item))
        futures[-1].add_done_callback(lambda _: room.release())
    return [future.result() for future in futures]


def open_graph(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # The graph is fused already, and the runtime's own fusion of the layer norms is slower than none.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.enable_mem_pattern = False  # It would keep a plan for every length of text.
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


class Transformer:
    def __init__(self, folder: Path) -> None:
        try:
            sessions = map(open_graph, folder.glob("graph*.onnx"))
            self._sessions = {int(each.get_outputs()[-1].name.removeprefix("layer")): each for each in sessions}
            self.depth = max(self._sessions)
            self.tokenizer = open_tokenizer(folder)
            self._pieces = sentencepiece(folder) if (folder / "tokenizer.model").is_file() else None
            self._table = np.asarray(np.load(folder / "tokens.npy", mmap_mode="r"))
            with np.load(folder / "extras.npz") as extras:
                self.extras: dict[str, Floats] = dict(extras)
        except Exception as error:  # onnxruntime's errors have no other common base class.
            raise ModelError(f"the model in {folder} is damaged; delete that folder to fetch it again") from error

    def tokenize(self, text: str) -> list[int]:
        return self.tokenizer.encode(text)

    def locate(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """The token ids, and each token's span of characters."""
        if self._pieces is None:
            raise ModelError("the extractor's base model must have a sentencepiece tokenizer")
        found = self._pieces.encode(text, out_type="offset_mapping")
        return xlm_ids(found["ids"]), found["offsets"]

    def embed_tokens(self, tokens: Sequence[int]) -> Floats:
        """The tokens' static embeddings, without context."""
        rows = np.asarray(tokens, np.intp)
        return np.asarray(self._table[rows] * self.extras["scales"][rows, None], np.float32)

    def states(self, tokens: Sequence[int], depth: int | None = None, mark: Floats | float = 0) -> Floats:
        """A row for each token, between a start and an end row, after the last layer or after `depth` of them.

        `mark` is summed with every token's embedding.
        """
        return self.run(tokens, depth, mark)[-1]

    def run(
        self, tokens: Sequence[int], depth: int | None = None, mark: Floats | float = 0, **inputs: Floats
    ) -> list[Floats]:
        """All the outputs of a graph, of which the states are the last."""
        ids = [self.tokenizer.start, *tokens, self.tokenizer.end]
        inputs["embedded"] = self.embed_tokens(ids) + self.extras["positions"][: len(ids)] + mark
        batch = {name: values[None] for name, values in inputs.items()}
        return [output[0] for output in self._sessions[depth or self.depth].run(None, batch)]
