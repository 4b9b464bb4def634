import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from memsift.domain.errors import ModelError
from memsift.models.cache import ANY_ENCODER, BERT, REVISIONS, ModelCache
from memsift.models.encoder import LocalEncoder, RemoteEncoder
from memsift.models.manifest import MANIFEST
from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings
from tests.support import Bank

CAR = "The automobile is blue."


@contextmanager
def serving(tmp_path, clock, **flags):
    settings = Settings.load(home=tmp_path / "home", model_retry_seconds=0.1, **flags)
    with TestClient(create_app(Services(settings, clock, wait_for_models=True))) as http:
        bank = Bank(http, clock)
        bank.configure(retain_extraction_mode="chunks")
        yield bank


def wait_for_vectors(bank):
    deadline = time.monotonic() + 60
    while bank.http.get("/v1/default/status").json()["vectors_pending"] != 0:
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Endpoint(BaseHTTPRequestHandler):
    """OpenAI's /embeddings, for a model that knows only whether a text is about cars. Its rows come last first."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        vectors = [[3, 0, 0] if "automobile" in text or "car" in text else [0, 3, 0] for text in body["input"]]
        rows = [{"index": number, "embedding": vector} for number, vector in enumerate(vectors)]
        status, reply = self.server.fault or (200, json.dumps({"data": rows[::-1]}))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.requests, server.fault, server.url = [], None, f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_vectors_match_the_published_model(models):
    """The reference is the fp32 model's output under sentence-transformers, normalised."""
    with np.load(Path(__file__).with_name("reference_vectors.npz")) as reference:
        vectors = np.array(models.backbone.get().encode(reference["texts"].tolist()))
        assert (vectors * reference["vectors"]).sum(axis=1).min() > 0.98
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)


def test_no_text_is_too_long_and_its_end_counts(models):
    start, end = "The kettle is in the kitchen. " * 100, "我们的数据库每天晚上备份。" * 100
    whole, first, last, twin, empty = models.encoder.get().encode([start + end, start, "数据库备份", "數據庫備份", ""])
    assert whole @ last > first @ last + 0.2
    assert np.array_equal(last, twin)
    assert np.isfinite(empty).all()


def test_the_runtime_keeps_no_record_to_send_to_its_maker(models, settings, tmp_path):
    """With its telemetry on, it writes a device id and a queue of events under the user's cache."""
    program = (
        "import pathlib, sys; from memsift.models.encoder import LocalEncoder;"
        "LocalEncoder(pathlib.Path(sys.argv[1])).encode(['A car.'])"
    )
    folder = settings.model_cache / models.encoder.get().name
    subprocess.run([sys.executable, "-c", program, folder], env={"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.iterdir()) == []


def test_a_local_folder_can_be_named(models, settings, tmp_path, monkeypatch):
    (tmp_path / "onnx.py").write_text("raise SystemExit('a file in the working folder was run')")
    monkeypatch.chdir(tmp_path)
    folder, cache = tmp_path / "my model", ModelCache(tmp_path / "cache")
    folder.mkdir()
    with pytest.raises(ModelError, match=r"lacks config\.json"):
        cache.converted(str(folder))
    for name in BERT.files:
        (folder / name).symlink_to(hf_hub_download(MANIFEST.base_model, name, endpoint=settings.model_mirror))
    [vector] = LocalEncoder(cache.converted(str(folder), ANY_ENCODER)).encode([CAR])
    assert np.allclose(vector, models.backbone.get().encode([CAR])[0])


def test_the_light_tokenizer_agrees_with_the_published_one(models, settings):
    path = hf_hub_download(
        settings.encoder, "tokenizer.json", revision=REVISIONS[settings.encoder], endpoint=settings.model_mirror
    )
    published, ours = Tokenizer.from_file(path).compile(), models.encoder.get().model

    @given(
        st.text(st.characters(max_codepoint=0x3FFFF, exclude_categories=["Cc", "Cs"]))
        | st.text("数据库備份 it's\n\t12é🙂<|return|>")
    )
    def agrees(text):
        ids = published.encode(text, encode_special_tokens=True).ids
        assert [ours.tokenizer.start, *ours.tokenize(text), ours.tokenizer.end] == list(ids)

    agrees()
    assert ours.tokenize("bell\x07\x00\U00100000")[:1] == ours.tokenize("bell")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-uncased"])
def test_another_encoder_of_any_width_leaves_the_judge_as_it_was(tmp_path, clock, name):
    with serving(tmp_path, clock, encoder=name) as bank:
        bank.configure(retain_extraction_mode="concise")
        for age, text in enumerate(["I live in Tartu.", "The staging port is 6432.", "The staging port is 5433."]):
            bank.say(text, days_ago=age)
        assert sorted(bank.facts()) == ["I live in Tartu.", "The staging port is 6432."]
        assert bank.recall("what is the staging port?") == ["The staging port is 6432."]
        assert bank.recall("explain how tides work") == []


def test_with_no_network_it_serves_by_words_and_fills_in_vectors_later(models, settings, tmp_path, clock, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)  # Or it would retry for half a minute.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        offline = {"model_cache": tmp_path / "cache", "model_mirror": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        with serving(tmp_path, clock, **offline) as bank:
            bank.say(CAR, days_ago=9)
            bank.say("报销单要在月底前交给财务部", days_ago=5)
            health = bank.http.get("/health")
            assert (health.status_code, "cannot download" in health.json()["warning"]) == (200, True)
            assert [len(bank.recall(query)) for query in ("automobile", "財務部", "car")] == [1, 1, 0]
            bank.configure(retain_extraction_mode="concise")
            bank.say("My sister Mira keeps bees.")
            assert bank.recall("bees") == ["My sister Mira keeps bees."]

            name = models.encoder.get().name
            (tmp_path / "cache" / name).symlink_to(settings.model_cache / name)
            wait_for_vectors(bank)
            assert bank.recall("a blue car")[0] == CAR
            assert bank.results("car")[0]["scores"]["semantic"] > 0.4
            assert bank.http.get("/health").json()["warning"] is None


def test_a_changed_encoder_has_its_vectors_rebuilt(models, tmp_path, clock, endpoint):
    with serving(tmp_path, clock) as bank:
        bank.say(CAR, days_ago=9)
        bank.say("The shed is red.", days_ago=5)
        bank.say("The lorry is green.", days_ago=5)
        bank.patch(f"/memories/{bank.fact('lorry')['id']}", state="invalidated")
    with serving(tmp_path, clock, embedding_url=endpoint.url, embedding_model="tiny", embedding_key="sesame") as bank:
        wait_for_vectors(bank)
        [result] = bank.results("car")
        assert (result["text"], result["scores"]["semantic"]) == (CAR, 1)
        assert ("/v1/embeddings", "Bearer sesame", {"model": "tiny", "input": ["car"]}) in endpoint.requests
        assert bank.post("/sources/search", query="car")["results"][0]["chunk_text"] == CAR
        with bank.http.app.state.services.store.read() as tx:
            assert tx.rulings.without_vector("remote:tiny:3", 1) == []

        endpoint.fault = (429, "{}")
        bank.say("Another automobile.")
        assert len(bank.recall("automobile")) == 2
        assert "429" in bank.http.get("/health").json()["warning"]
        endpoint.fault = None
        wait_for_vectors(bank)
        assert len(bank.recall("car")) == 2


def test_long_text_goes_to_an_endpoint_in_small_pieces(endpoint):
    vectors = RemoteEncoder(f"{endpoint.url}/embeddings", "tiny", None).encode(["A car. " * 2000, "A shed."])
    assert np.array(vectors).tolist() == [[1, 0, 0], [0, 1, 0]]
    assert all(len(body["input"]) <= 10 and max(map(len, body["input"])) <= 480 for *_, body in endpoint.requests)


def test_an_endpoint_on_this_machine_is_reached_without_the_proxy(endpoint, monkeypatch):
    monkeypatch.setenv("http_proxy", endpoint.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    RemoteEncoder(endpoint.url, "tiny", None).encode([CAR])
    assert endpoint.requests[0][0] == "/v1/embeddings"  # A proxy would be asked for the whole URL.


def one_row(embedding):
    return json.dumps({"data": [{"index": 0, "embedding": embedding}]})


def test_an_index_of_zero_may_be_left_out(endpoint):
    endpoint.fault = (200, json.dumps({"data": [{"index": 1, "embedding": [0, 2]}, {"embedding": [2, 0]}]}))
    assert np.array(RemoteEncoder(endpoint.url, "tiny", None).encode(["a", "b"])).tolist() == [[1, 0], [0, 1]]


def test_vectors_of_another_size_do_not_pass_under_the_same_name(endpoint):
    encoder = RemoteEncoder(endpoint.url, "tiny", None)
    encoder.encode([CAR])
    endpoint.fault = (200, one_row([1, 0]))
    with pytest.raises(ModelError, match="another size"):
        encoder.encode([CAR])


@pytest.mark.parametrize("reply", ["<html>", "[]", '{"data": []}', *map(one_row, ["AAAA", None, [], [1, None]])])
def test_an_endpoint_that_talks_nonsense(endpoint, reply):
    endpoint.fault = (200, reply)
    with pytest.raises(ModelError, match="not a list of embeddings"):
        RemoteEncoder(endpoint.url, "tiny", None).encode([CAR])
