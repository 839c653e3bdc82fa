"""Serving in a project: the model in service, DVC, and the retrain button."""

import shutil
import sys

import pytest
from dvc.fs import localfs
from dvc.rwlock import rwlock

from stvgbert.datasets.records import ANNOTATIONS
from stvgbert.errors import StvgbertError
from stvgbert.project import journal
from stvgbert.project.journal import journalled
from stvgbert.project.params_file import set_params
from stvgbert.project.project import PARAMS, Project
from stvgbert.project.scaffold import TEMPLATE
from stvgbert.registry import versions
from stvgbert.registry.index import Registry
from stvgbert.web import retraining
from stvgbert.web.server import served_folder
from tests.projects import tiny_project
from tests.stvgbert_factories import train_into
from tests.web.driving import client_of, eventually, ok, refusal

SENTENCE = "the person in red"
ABSENT = {"video": "ball.mp4", "sentence": SENTENCE, "absent": True}


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    return tiny_project(tmp_path_factory.mktemp("pristine"), {"data.root": "data"})


@pytest.fixture
def root(pristine, folder, tmp_path, monkeypatch):
    root = shutil.copytree(pristine, tmp_path / "project")
    shutil.copytree(folder, root / "data", dirs_exist_ok=True)
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def client(root):
    with client_of(root / "data") as opened:
        yield opened


@pytest.mark.parametrize(
    "chosen, systems",
    [({}, ["zero-shot", "few-shot"]), ({"systems": ["tube-matcher"]}, ["tube-matcher"])],
)
def test_videos_that_come_after_init_are_served(root, chosen, systems):
    shutil.copy(TEMPLATE / PARAMS, root / PARAMS)
    set_params(root / PARAMS, chosen)
    assert served_folder(None) == root / "data"
    params = Project.open().params
    assert (params.data.root, params.retrain.system) == ("data", "few-shot")
    assert params.systems == systems


def test_a_project_stays_on_the_demo_if_that_is_drawn_or_it_has_no_videos(root):
    shutil.copy(TEMPLATE / PARAMS, root / PARAMS)
    (root / "demo").mkdir()
    assert served_folder(None) == root / "demo"
    (root / "demo").rmdir()
    shutil.rmtree(root / "data")
    with pytest.raises(StvgbertError, match="Put some there"):
        served_folder(None)
    assert (root / PARAMS).read_bytes() == (TEMPLATE / PARAMS).read_bytes()


def test_a_network_is_promoted_and_rolled_back_without_a_restart(
    root, client, workshop, monkeypatch
):
    def answering():
        [hit] = ok(client.get("/api/search", params={"sentence": SENTENCE}))
        [tube] = ok(client.post("/api/ground", json={"video": "red.mp4", "sentences": [SENTENCE]}))
        assert ok(client.get("/api/health"))["model"]["name"] == tube["model"]
        return hit["model"], tube["model"]

    assert answering() == ("zero-shot", "zero-shot")
    train_into(workshop, workshop.settings(), model := root / "model")
    monkeypatch.setattr(versions, "dvc", lambda *arguments, log: None)
    with Registry.changing(root) as registry:
        version = versions.register(root, registry, model, versions.folder_digest(model), {})
        versions.serve(root, registry, version)
    searcher, grounder = answering()
    assert searcher == "zero-shot" and grounder.startswith("stvgbert:v1")

    index = root / "registry/index.json"
    whole = index.read_bytes()
    index.write_text("<<<<<<< a merge that is not finished")
    assert answering()[1] == grounder
    assert "index.json" in ok(client.get("/api/health"))["problems"][0]

    index.write_bytes(whole)
    versions.rollback(root)
    assert answering() == ("zero-shot", "zero-shot")
    assert ok(client.get("/api/health"))["problems"] == []


@pytest.mark.parametrize("use", ["read", "write"])
def test_a_label_waits_only_while_dvc_uses_the_data(root, client, use):
    def dvc_using(path):
        paths = {"read": [], "write": []} | {use: [str(root / path)]}
        return rwlock(str(root / ".dvc/tmp"), localfs, "dvc", hardlink=False, **paths)

    with dvc_using("data"):
        refused = client.post("/api/labels", json=ABSENT)
    assert "DVC" in refusal(refused, 503) and refused.headers["Retry-After"]
    assert not (root / "data" / ANNOTATIONS).exists()
    with dvc_using("artifacts/index"):
        ok(client.post("/api/labels", json=ABSENT))


def test_retraining_runs_once_at_a_time_and_tells_its_fault(root, client, monkeypatch):
    def status():
        return ok(client.get("/api/health"))["retrain"]

    assert "nothing to learn from" in refusal(client.post("/api/retrain"), 409)
    [hit] = ok(client.get("/api/search", params={"sentence": SENTENCE}))
    ok(client.post("/api/labels", json=hit | {"rejected": True}))
    assert "nothing to learn from" in refusal(client.post("/api/retrain"), 409)
    ok(client.post("/api/labels", json=ABSENT))
    flow = """import os, sys, time
print("Running stage 'stages/dvc.yaml:index':", file=sys.stderr, flush=True)
while not os.path.exists("end"): time.sleep(0.05)
sys.exit("Error: Too few labels.")"""
    monkeypatch.setattr(retraining, "COMMAND", (sys.executable, "-c", flow))
    try:
        assert ok(client.post("/api/retrain"))["state"] == "running"
        eventually(lambda: status()["message"] == "index")
        assert "under way" in refusal(client.post("/api/retrain"), 409)
    finally:
        (root / "end").touch()
    eventually(lambda: status()["state"] == "failed")
    assert status()["message"].startswith("Too few labels.")


def test_a_run_from_before_a_restart_is_followed_to_its_decision(root, client):
    def status():
        return ok(client.get("/api/health"))["retrain"]

    ok(client.post("/api/labels", json=ABSENT))
    with journalled(root, "retrain") as run:
        run.outcome = "Refused, long ago."
    assert status()["state"] == "idle"
    with journalled(root, "retrain") as run:
        assert status()["state"] == "running"
        assert "under way" in refusal(client.post("/api/retrain"), 409)
        run.outcome = "Promoted v1."
    assert status() == {"state": "finished", "message": "Promoted v1."}


def test_a_crashed_run_whose_number_is_taken_again_blocks_nothing(root, client, monkeypatch):
    ok(client.post("/api/labels", json=ABSENT))
    monkeypatch.setattr(journal, "now", lambda: "2020-01-01T00:00:00+00:00")
    with journalled(root, "retrain"):
        assert ok(client.get("/api/health"))["retrain"]["state"] == "idle"
