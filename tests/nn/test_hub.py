"""Loading by hub id, from a small hub that the tests serve themselves."""

import hashlib
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants, hf_hub_download

from stvgbert.errors import StvgbertError
from stvgbert.nn import hub
from stvgbert.nn.configs import BackboneConfig, TextShape
from stvgbert.nn.hub import from_pretrained, model_folder, model_revision
from stvgbert.nn.text import TextEncoder
from stvgbert.nn.tokens import SentenceTokenizer
from tests.tiny import tiny_bert

NAME, OLD, NEW = "owner/bert", "a" * 40, "b" * 40


class Hub(BaseHTTPRequestHandler):
    """Serves the files of `server.folder` under any commit. The main branch is at NEW."""

    def do_GET(self):
        self.server.requests.append(self.path)
        path = self.path.partition("?")[0]
        files = {file.name: file.read_bytes() for file in self.server.folder.iterdir()}
        if "/resolve/" in path:
            body = files[Path(path).name]
        elif "/tree/" in path:
            listing = [{"type": "file", "path": n, "size": len(files[n]), "oid": n} for n in files]
            body = json.dumps(listing).encode()
        else:
            body = json.dumps({"id": NAME, "sha": NEW}).encode()
        self.send_response(200)
        self.send_header("X-Repo-Commit", OLD if OLD in path else NEW)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.requests = Path(tiny_bert(tmp_path / "bert")), []
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def cache_as_a_model_class_does():
    for file in ("config.json", "model.safetensors"):
        hf_hub_download(NAME, file)


def test_a_partly_cached_model_is_completed_and_then_loads_without_the_hub(server):
    cache_as_a_model_class_does()
    assert SentenceTokenizer.pretrained(NAME, 8).encode(["a man"])[0].shape == (1, 4)
    server.requests.clear()
    assert from_pretrained("AutoTokenizer", NAME).tokenize("a man") == ["a", "man"]
    assert model_revision(NAME) == NEW
    assert server.requests == []


def test_an_interrupted_download_goes_on(server):
    (model_folder(NAME) / "vocab.txt").unlink()
    assert (model_folder(NAME) / "vocab.txt").exists()


def test_offline_what_is_cached_loads_and_a_missing_part_is_named(server, monkeypatch):
    cache_as_a_model_class_does()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert from_pretrained("AutoModel", NAME).config.model_type == "bert"
    with pytest.raises(StvgbertError, match=r"incomplete.*no tokenizer files.*connection"):
        from_pretrained("AutoTokenizer", NAME)
    with pytest.raises(StvgbertError, match="hf download owner/other"):
        model_folder("owner/other")


def test_sharded_weights_and_a_tokenizer_without_vocab_txt_load(server, tmp_path):
    plain, server.folder = str(server.folder), tmp_path / "sharded"
    from_pretrained("AutoModel", plain).save_pretrained(server.folder, max_shard_size="20KB")
    tokenizer = from_pretrained("AutoTokenizer", plain).backend_tokenizer
    tokenizer.enable_padding(length=32)
    tokenizer.save(str(server.folder / "tokenizer.json"))
    assert not (server.folder / "model.safetensors").exists()
    outputs = []
    for name in (plain, NAME):
        encoder = TextEncoder(TextShape.of(name, 2), dropout=0)
        encoder.load_pretrained(name)
        outputs.append(encoder(*SentenceTokenizer.pretrained(name, 8).encode(["A red skirt"])))
    assert torch.equal(*outputs)


def test_a_pinned_model_ignores_the_main_branch(server, monkeypatch):
    monkeypatch.setitem(hub.PINNED_REVISIONS, NAME, OLD)
    assert model_revision(NAME) == OLD
    assert server.requests == []
    assert model_folder(NAME).name == OLD
    assert model_folder(f"{NAME}@main").name == NEW


def test_the_default_models_are_pinned():
    from stvgbert.proposals.settings import ProposalSettings
    from stvgbert.systems.one_stage.settings import ModelSettings as OneStage
    from stvgbert.systems.tube_matcher.settings import ModelSettings as Matcher

    names = {BackboneConfig().weights, OneStage().text_model, Matcher().text_model}
    assert {*names, *ProposalSettings().models()} <= hub.PINNED_REVISIONS.keys()


def test_the_revision_of_a_folder_follows_its_content(tmp_path):
    first, second = tiny_bert(tmp_path / "first"), tiny_bert(tmp_path / "second")
    assert model_revision(first) == model_revision(second)
    (tmp_path / "second/vocab.txt").write_text("[UNK]")
    assert model_revision(first) != model_revision(second)


def test_finding_a_revision_does_not_import_torch(tmp_path):
    script = "import sys, stvgbert.nn.hub as hub; hub.model_revision(sys.argv[1])"
    check = "assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", f"{script}; {check}", tiny_bert(tmp_path)], check=True)


def test_a_mistyped_folder_is_not_looked_up_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    with pytest.raises(StvgbertError, match="no such model folder"):
        model_folder("models/mine")
