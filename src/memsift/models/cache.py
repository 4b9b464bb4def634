"""Fetching a model and converting it, once for each user of the machine."""

import logging
import subprocess
import sys
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from memsift.domain.errors import ModelError
from memsift.text.normalize import digest

log = logging.getLogger(__name__)

GRAPH_VERSION = 1


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to convert one family of models."""

    program: str
    files: tuple[str, ...]
    optional: tuple[str, ...] = ()
    adapter: Path | None = None
    """A file of memsift's own weights, which are merged into the published ones."""
    revision: str | None = None
    depths: tuple[int, ...] = ()
    """The layer counts to build a graph for, since onnxruntime always runs a whole graph. Default: all layers."""


BERT = Recipe("memsift.models.convert", ("config.json", "sentencepiece.bpe.model", "model.safetensors"))
ANY_ENCODER = Recipe(
    BERT.program,
    ("config.json", "model.safetensors"),
    optional=("sentencepiece.bpe.model", "tokenizer.json", "1_Pooling/config.json"),
)


@dataclass(frozen=True, slots=True)
class ModelCache:
    folder: Path
    mirror: str | None = None

    def converted(self, model: str, recipe: Recipe = BERT) -> Path:
        """The folder that holds a model ready to run. `model` is its name on the hub, or a local folder."""
        target = self.folder / f"{Path(model).name}-{digest(_identity(model, recipe))[:8]}-v{GRAPH_VERSION}"
        if target.is_dir():
            return target
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(target.with_name(f"{target.name}.lock")):
                if not target.is_dir():
                    self._convert(self.checkpoint(model, recipe), target, recipe)
                    log.info("%s is ready", model)
        except OSError as error:
            raise ModelError(f"cannot prepare {model}: {error}") from error
        return target

    def checkpoint(self, model: str, recipe: Recipe) -> Path:
        """The folder that holds a model as it was published."""
        if Path(model).is_dir():
            if missing := [name for name in recipe.files if not (Path(model) / name).is_file()]:
                raise ModelError(f"the model folder {model} lacks {', '.join(missing)}")
            return Path(model)
        from huggingface_hub import HfApi, hf_hub_download  # Slow to import, and needed on first use only.

        log.info("Fetching %s; this happens once", model)
        try:
            published = HfApi(self.mirror).list_repo_files(model) if recipe.optional else []
            names = [*recipe.files, *(name for name in recipe.optional if name in published)]
            paths = [hf_hub_download(model, name, revision=recipe.revision, endpoint=self.mirror) for name in names]
        except Exception as error:  # The hub's client lets through its own errors, its HTTP library's and ValueError.
            raise ModelError(f"cannot download {model} ({type(error).__name__})") from error
        return Path(paths[0]).parent

    def _convert(self, checkpoint: Path, target: Path, recipe: Recipe) -> None:
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            built = Path(scratch) / "model"
            built.mkdir()
            # A subprocess frees its memory when it exits. -P keeps the user's working folder off its path.
            command = [sys.executable, "-P", "-m", recipe.program, str(checkpoint), str(built)]
            command += [str(recipe.adapter), *map(str, recipe.depths)] if recipe.adapter else []
            result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
            if result.returncode:
                cause = result.stderr.strip().rpartition("\n")[2] or f"exit {result.returncode}; is memory short?"
                raise ModelError(f"cannot convert the model in {checkpoint}: {cause}")
            built.rename(target)


def _identity(model: str, recipe: Recipe) -> str:
    """A model's cache key. It covers a local folder's weights and the adapter, which can change under one name."""
    weights = Path(model) / "model.safetensors"
    published = f"{weights.resolve()} {weights.stat().st_mtime_ns}" if weights.is_file() else model
    return f"{published} {zlib.crc32(recipe.adapter.read_bytes())}" if recipe.adapter else published
