"""Fetching a model and converting it, once for each user of the machine."""

import json
import logging
import shutil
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

REVISIONS = {
    "ibm-granite/granite-embedding-97m-multilingual-r2": "d0638e6c9b1f30388df3fd3187951b547c422883",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7": "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": "1427fd652930e4ba29e8149678df786c240d8825",
}
"""The commits of the default models, on which memsift's own weights and thresholds were fitted."""
SIZES = "sizes.json"


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to convert one kind of model."""

    files: tuple[str, ...]
    optional: tuple[str, ...] = ()
    adapter: Path | None = None
    """A file of memsift's own weights, which are merged into the published ones."""
    graph: str | None = None
    """The exported graph to bind the weights to. Default: the one for the model's type."""
    outputs: tuple[tuple[str, ...], ...] = ()
    """The outputs of each graph to make, since onnxruntime always runs a whole graph. Default: the last layer."""
    version: int = 1
    """Raise it to have the model converted again. An encoder's stored vectors are then made again too."""


BERT = Recipe(("config.json", "sentencepiece.bpe.model", "model.safetensors"))
ANY_ENCODER = Recipe(
    ("config.json", "model.safetensors"),
    optional=("sentencepiece.bpe.model", "tokenizer.json", "1_Pooling/config.json"),
)


@dataclass(frozen=True, slots=True)
class ModelCache:
    folder: Path
    mirror: str | None = None

    def converted(self, model: str, recipe: Recipe = BERT) -> Path:
        """The folder that holds a model ready to run. `model` is its name on the hub, or a local folder."""
        target = self.folder / f"{Path(model).name}-{digest(_identity(model, recipe))[:8]}-v{recipe.version}"
        if _is_whole(target):
            return target
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(target.with_name(f"{target.name}.lock")):
                if not _is_whole(target):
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
        from huggingface_hub import HfApi, constants  # Slow to import, and needed on first use only.

        # Xet has its own hosts and its own HTTP client, so it would go around a mirror.
        constants.HF_HUB_DISABLE_XET = True
        log.info("Fetching %s; this happens once", model)
        try:
            # A snapshot's folder is named for its commit, so a model that is not pinned still comes from one commit.
            snapshot = self._download(model, recipe.files[0], REVISIONS.get(model)).parent
            published = HfApi(self.mirror).list_repo_files(model, revision=snapshot.name) if recipe.optional else []
            for name in [*recipe.files[1:], *(name for name in recipe.optional if name in published)]:
                self._download(model, name, snapshot.name)
        except Exception as error:  # The hub's client lets through its own errors, its HTTP library's and ValueError.
            raise ModelError(f"cannot download {model} ({type(error).__name__})") from error
        return snapshot

    def _download(self, model: str, name: str, revision: str | None) -> Path:
        import httpx2
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

        path = Path(hf_hub_download(model, name, revision=revision, endpoint=self.mirror))
        # The hub's client checks a file's size when it arrives, but trusts whatever is in its cache.
        try:
            url = hf_hub_url(model, name, revision=revision, endpoint=self.mirror)
            size = get_hf_file_metadata(url, endpoint=self.mirror).size
        except (httpx2.HTTPError, OSError):  # Offline, the cached file has to do.
            return path
        if size not in (None, path.stat().st_size):
            log.warning("%s of %s is damaged; fetching it again", name, model)
            hf_hub_download(model, name, revision=revision, endpoint=self.mirror, force_download=True)
        return path

    def _convert(self, checkpoint: Path, target: Path, recipe: Recipe) -> None:
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            built = Path(scratch) / "model"
            built.mkdir()
            # A subprocess frees its memory when it exits. -P keeps the user's working folder off its path.
            command = [sys.executable, "-P", "-m", "memsift.models.convert", str(checkpoint), str(built)]
            command += ["--adapter", str(recipe.adapter)] if recipe.adapter else []
            command += ["--graph", recipe.graph] if recipe.graph else []
            for names in recipe.outputs:
                command += ["--outputs", *names]
            result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
            if result.returncode:
                cause = result.stderr.strip().rpartition("\n")[2] or f"exit {result.returncode}; is memory short?"
                raise ModelError(f"cannot convert the model in {checkpoint}: {cause}")
            sizes = {file.name: file.stat().st_size for file in built.iterdir()}
            (built / SIZES).write_text(json.dumps(sizes))
            if target.exists():
                shutil.rmtree(target)
            built.rename(target)


def _is_whole(folder: Path) -> bool:
    """Whether a converted model is there, with no file lost or cut short."""
    try:
        sizes = json.loads((folder / SIZES).read_bytes()) if (folder / SIZES).exists() else {}
        return folder.is_dir() and all((folder / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False


def _identity(model: str, recipe: Recipe) -> str:
    """A model's cache key. It covers a local folder's weights and the adapter, which can change under one name."""
    weights = Path(model) / "model.safetensors"
    published = f"{weights.resolve()} {weights.stat().st_mtime_ns}" if weights.is_file() else model
    return f"{published} {zlib.crc32(recipe.adapter.read_bytes())}" if recipe.adapter else published
