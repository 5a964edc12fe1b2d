import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from bethink import UnavailableError
from bethink_plugins.embedders.onnx.embedder import OnnxEmbedder
from bethink_plugins.embedders.onnx.files import ModelSource
from bethink_plugins.embedders.onnx.model import choose_providers
from bethink_plugins.embedders.onnx.settings import DEFAULT_REVISION, OnnxSettings
from bethink_plugins.embedders.onnx.words import pool_words
from tests.helpers.waiting import eventually


def test_the_default_model_is_384_wide_and_knows_meaning(embedder):
    model = embedder.model()
    money, weather = model.embed(["Prices are integer cents", "It rained all day"])
    query = model.embed_query("how is money stored?")

    assert model.dimensions == 384
    assert query.vector @ money.vector > query.vector @ weather.vector + 0.1
    assert model.embed_query("how is money stored?") is query


def test_a_folder_gives_the_same_model_as_the_hub(embedder, model_folder):
    from_folder = OnnxEmbedder(OnnxSettings(model="model"), model_folder.parent).model()

    assert from_folder.identity == embedder.model().identity


def test_the_window_comes_from_the_models_config(model_folder):
    (model_folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 64}))

    assert OnnxEmbedder(OnnxSettings(model="model"), model_folder.parent).model().max_tokens == 62


def test_a_damaged_model_is_unavailable_with_the_reason(model_folder):
    (model_folder / "onnx/model_quantized.onnx").write_text("not a model")

    with pytest.raises(UnavailableError, match=r"The model model is unavailable.*model_quantized"):
        OnnxEmbedder(OnnxSettings(model="model"), model_folder.parent).model()


def test_a_gpu_comes_first_unless_the_config_says_cpu():
    cpu, cuda = "CPUExecutionProvider", "CUDAExecutionProvider"

    assert choose_providers(["AzureExecutionProvider", cpu], "auto") == [cpu]
    assert choose_providers([cpu, cuda], "auto") == [cuda, cpu]
    assert choose_providers([cpu, cuda], "cpu") == [cpu]


@pytest.mark.parametrize(
    "pieces", [["token", "##ise", "it", "."], ["\u2581token", "ise", "\u2581it", "."]]
)
def test_pieces_are_joined_into_words(pieces):
    words, vectors = pool_words(pieces, np.array([[1.0], [2.0], [4.0], [8.0]]))

    assert (words, vectors.ravel().tolist()) == (["tokenise", "it", "."], [3, 4, 8])


@pytest.fixture(params=["the hub", "a mirror"])
def slow_hub(model_folder, request):
    """A model hub on loopback that holds back the end of the large file until it is released."""
    release = threading.Event()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            revision, _, name = self.path.partition("/resolve/")[2].partition("/")
            file = model_folder / name
            data = file.read_bytes() if file.is_file() and revision == DEFAULT_REVISION else b""

            self.send_response(200 if data else 404)
            self.send_header("X-Repo-Commit", DEFAULT_REVISION)
            self.send_header("Content-Length", str(len(data)))
            self.send_header("ETag", hashlib.sha256(data).hexdigest())
            if not data and request.param == "the hub":
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            return data

        def do_GET(self):
            data = self.do_HEAD()
            self.wfile.write(data[:15_000_000])
            if len(data) > 15_000_000:
                release.wait()
                self.wfile.write(data[15_000_000:])

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", release
        release.set()
        server.shutdown()


@pytest.mark.usefixtures("proxied")
def test_work_goes_on_during_the_download_and_embeddings_catch_up(program, slow_hub, tmp_path):
    endpoint, release = slow_hub
    program.extra_environment = {
        "HF_ENDPOINT": endpoint,
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_HUB_OFFLINE": "0",
    }
    program.run("remember", "Prices are integer cents")

    eventually(lambda: "of 23 MB" in (program.json("status")["embedder"]["detail"] or ""))
    by_keyword = program.run("recall", "cents")
    assert "Prices are integer cents" in by_keyword.stdout
    assert "still downloading" in by_keyword.stderr
    assert program.json("status")["pendingEmbeddings"] == 1

    release.set()
    eventually(lambda: program.json("status")["pendingEmbeddings"] == 0)
    assert "Prices are integer cents" in program.run("recall", "money").stdout


def test_the_float_graph_that_another_program_cached_is_not_taken(program, model_folder, tmp_path):
    cached = tmp_path / "cache/models--Xenova--all-MiniLM-L6-v2"
    snapshot = shutil.copytree(model_folder, cached / "snapshots" / ("0" * 40))
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text("0" * 40)
    program.configure("shared = false")
    program.extra_environment = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(cached.parent)}

    program.run("remember", "Prices are integer cents")
    assert program.run("recall", "cents").stderr == ""

    (snapshot / "onnx/model_quantized.onnx").rename(snapshot / "onnx/model.onnx")
    assert "it is not downloaded" in program.run("recall", "cents").stderr


def test_offline_status_says_why_and_embeddings_catch_up_later(program, tmp_path):
    program.extra_environment = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    program.run("remember", "Prices are integer cents")
    assert "Prices" in program.run("recall", "cents").stdout
    program.run("stop")

    assert "it is not downloaded, and HF_HUB_OFFLINE is set" in program.run("status").stdout

    program.extra_environment = {}
    assert "Prices" in program.run("recall", "money").stdout
    assert program.json("status")["pendingEmbeddings"] == 0


def test_the_pinned_revision_comes_before_a_download_from_main(model_folder, tmp_path, monkeypatch):
    cached = tmp_path / "cache/models--Xenova--all-MiniLM-L6-v2"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cached.parent))
    source = ModelSource(OnnxSettings(), tmp_path)

    of_main = shutil.copytree(model_folder, cached / "snapshots" / ("0" * 40))
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(of_main.name)
    assert source.on_disk().tokenizer.parent == of_main

    pinned = shutil.copytree(model_folder, cached / "snapshots" / DEFAULT_REVISION)
    assert source.on_disk().tokenizer.parent == pinned
