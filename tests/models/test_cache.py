"""Downloading and converting, from a hub and through a SOCKS proxy that both run on loopback."""

import hashlib
import json
import os
import select
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import save

from memsift.domain.errors import ModelError
from memsift.models.cache import ANY_ENCODER, REVISIONS, ModelCache
from memsift.models.encoder import LocalEncoder
from memsift.models.manifest import MANIFEST
from memsift.settings import Settings

LATEST = "a" * 40
PROGRAM = """
import pathlib, sys
from memsift.models.cache import ANY_ENCODER, ModelCache
print(ModelCache(pathlib.Path(sys.argv[1]), *sys.argv[3:]).converted(sys.argv[2], ANY_ENCODER))
"""


@pytest.fixture(scope="module")
def files():
    """A BERT of one layer, whose layer norms are named as the first BERTs name them."""
    width, layer = 8, "encoder.layer.0"
    rows = {"embeddings.word_embeddings": 250_002, "embeddings.position_embeddings": 128}
    rows["embeddings.token_type_embeddings"] = 2
    for name in ("self.query", "self.key", "self.value", "output.dense"):
        rows[f"{layer}.attention.{name}"] = width
    rows |= {f"{layer}.intermediate.dense": width, f"{layer}.output.dense": width}
    chance = np.random.default_rng(0)
    weights = {f"{name}.weight": chance.standard_normal((count, width), np.float32) for name, count in rows.items()}
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        weights[f"{name}.LayerNorm.gamma"] = np.ones(width, np.float32)
    config = {"model_type": "bert", "hidden_size": width, "num_hidden_layers": 1, "num_attention_heads": 2}
    model, name, mirror = MANIFEST.base_model, "sentencepiece.bpe.model", Settings.load().model_mirror
    return {
        "config.json": json.dumps(config | {"layer_norm_eps": 1e-12}).encode(),
        "model.safetensors": save(weights),
        name: Path(hf_hub_download(model, name, revision=REVISIONS[model], endpoint=mirror)).read_bytes(),
    }


class Hub(BaseHTTPRequestHandler):
    """Serves the same files for every model. Like a real mirror, it says that they are also stored in Xet."""

    def do_GET(self):
        self.server.requests.append((self.command, self.path))
        revision, _, name = self.path.partition("/resolve/")[2].partition("/")
        if "/tree/" in self.path:
            body = json.dumps([{"type": "file", "path": each, "size": 1, "oid": "0"} for each in self.server.files])
            body = body.encode()
        elif (body := self.server.files.get(name)) is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", LATEST if revision == "main" else revision)
        self.send_header("X-Xet-Hash", "b" * 64)
        self.send_header("X-Xet-Refresh-Route", f"{self.server.url}/xet")
        self.end_headers()
        return self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *arguments):
        pass


class Socks(StreamRequestHandler):
    """A SOCKS 5 proxy that leads only to the hub."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\x05\x00")
        is_name = self.rfile.read(4)[3] == 3
        address = self.rfile.read((self.rfile.read(1)[0] if is_name else 4) + 2)
        self.server.requests.append(int.from_bytes(address[-2:]))
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(self.server.hub) as hub:
            others = {hub: self.connection, self.connection: hub}
            while data := (ready := select.select(others, [], [])[0][0]).recv(1 << 16):
                others[ready].sendall(data)


@contextmanager
def running(server):
    with server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def hub(files):
    with running(ThreadingHTTPServer(("127.0.0.1", 0), Hub)) as server:
        server.files = files
        yield server


@pytest.fixture
def fetch(hub, tmp_path):
    """Prepare a model in a new process, since the hub's client reads its environment once."""

    def fetched(model="someone/tiny", *mirror, **variables):
        kept = {name: value for name, value in os.environ.items() if name.startswith("PYTHON") or name == "SYSTEMROOT"}
        environment = kept | {"HF_HOME": str(tmp_path / "hub"), "HF_ENDPOINT": hub.url} | variables
        command = [sys.executable, "-c", PROGRAM, tmp_path / "models", model, *mirror]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return tmp_path / result.stdout.strip()

    return fetched


def vector(folder):
    return LocalEncoder(folder).encode(["The kettle is in the kitchen."])[0].tolist()


def downloads(hub):
    return [path.partition("/resolve/")[2] for method, path in hub.requests if method == "GET" and "/resolve/" in path]


def test_every_default_model_is_pinned():
    defaults = {Settings.model_fields[name].default for name in ("encoder", "reranker", "entailment")}
    assert set(REVISIONS) == {*defaults, MANIFEST.base_model}


def test_a_default_model_comes_from_the_mirror_at_its_pinned_commit(fetch, hub, files):
    assert len(vector(fetch(MANIFEST.base_model))) == 8
    assert downloads(hub) == [f"{REVISIONS[MANIFEST.base_model]}/{name}" for name in files]
    assert not [path for _, path in hub.requests if "main" in path or "xet" in path]


def test_the_setting_outranks_the_variable_and_another_model_comes_from_one_commit(fetch, hub):
    fetch("someone/tiny", hub.url, HF_ENDPOINT=f"{hub.url}/unused")
    assert downloads(hub) == ["main/config.json", f"{LATEST}/model.safetensors", f"{LATEST}/sentencepiece.bpe.model"]
    assert not [path for _, path in hub.requests if "/resolve/" in path and "unused" in path]


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_downloads_go_through_a_socks_proxy(fetch, hub, scheme):
    with running(ThreadingTCPServer(("127.0.0.1", 0), Socks)) as proxy:
        proxy.hub = hub.server_address
        assert len(vector(fetch(ALL_PROXY=proxy.url.replace("http", scheme)))) == 8
    assert proxy.requests == [hub.server_port] * len(hub.requests)


@pytest.mark.parametrize("name", ["model.safetensors", "sentencepiece.bpe.model"])
def test_files_that_were_cut_short_are_fetched_and_converted_again(fetch, hub, tmp_path, name):
    folder = fetch()
    expected = vector(folder)
    [downloaded] = (tmp_path / "hub").glob(f"hub/*/snapshots/*/{name}")
    for path in (downloaded, folder / "tokens.npy"):
        os.truncate(path, path.stat().st_size // 2)
    hub.requests.clear()
    assert vector(fetch()) == expected
    assert downloads(hub) == [f"{LATEST}/{name}"]


@pytest.mark.parametrize(
    ("change", "reason"), [({"num_hidden_layers": 49}, "more than 48 layers"), ({"model_type": "t5"}, "its type is t5")]
)
def test_a_model_that_fits_no_graph_is_refused(files, tmp_path, change, reason):
    config = json.dumps(json.loads(files["config.json"]) | change).encode()
    for name, content in (files | {"config.json": config}).items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelError, match=reason):
        ModelCache(tmp_path / "models").converted(str(tmp_path), ANY_ENCODER)
