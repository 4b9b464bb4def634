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
from memsift.models.tokenizer import open_tokenizer

Floats = NDArray[np.float32]
Item = TypeVar("Item")
Result = TypeVar("Result")

LARGEST_RESIDENT = 128 * 2**20  # In bytes.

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


class TokenTable:
    """The static embeddings of a converted model's tokens, which stay on disk."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "tokens.npy"
        # The kernel maps nearby pages too, so a table that stays mapped is soon resident.
        self._mapped = mapped if (mapped := self._map()).nbytes <= LARGEST_RESIDENT else None
        with np.load(folder / "extras.npz") as extras:
            self._scales = extras["scales"]

    def __getitem__(self, tokens: Sequence[int]) -> Floats:
        rows, table = np.asarray(tokens, np.intp), self._map() if self._mapped is None else self._mapped
        return np.asarray(table[rows] * self._scales[rows, None], np.float32)

    def _map(self) -> NDArray[np.int8]:
        return np.asarray(np.load(self._path, mmap_mode="r"))


class Transformer:
    def __init__(self, folder: Path) -> None:
        try:
            sessions = map(open_graph, folder.glob("graph*.onnx"))
            self._sessions = {int(each.get_outputs()[-1].name.removeprefix("layer")): each for each in sessions}
            self.depth = max(self._sessions)
            self.tokenizer = open_tokenizer(folder)
            self.table = TokenTable(folder)
            with np.load(folder / "extras.npz") as extras:
                self.extras: dict[str, Floats] = {name: extras[name] for name in extras if name != "scales"}
        except Exception as error:  # onnxruntime's errors have no other common base class.
            raise ModelError(f"the model in {folder} is damaged; delete that folder to fetch it again") from error

    def tokenize(self, text: str) -> list[int]:
        return self.tokenizer.encode(text)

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
        inputs["embedded"] = self.table[ids] + self.extras["positions"][: len(ids)] + mark
        batch = {name: values[None] for name, values in inputs.items()}
        return [output[0] for output in self._sessions[depth or self.depth].run(None, batch)]
