"""The graph, under real DVC."""

import re
import subprocess
import time

import psutil
import pytest

from stvgbert.datasets.demo.generate import generate
from stvgbert.datasets.demo.settings import DemoSettings
from stvgbert.datasets.records import write_records
from stvgbert.files import file_digest, read_json
from stvgbert.project.dvc_command import dvc
from tests.projects import PROGRAM, commit, git, stvgbert, tiny_project

pytestmark = pytest.mark.slow


def ran(root, *arguments):
    log = stvgbert(root, "run", *arguments).stderr
    return re.findall(r"Running stage '(?:\S+:)?([\w@-]+)'", log)


def contents(folder):
    return {path: file_digest(path) for path in folder.rglob("*") if path.is_file()}


def own_data_project(folder):
    overrides = {"data.root": "data", "systems": ["stvgbert"], "stvgbert.train.epochs": 2}
    root = tiny_project(folder, overrides)
    records = generate(root / "data", DemoSettings(videos=5))
    write_records(root / "data/annotations.jsonl", [r.replace(split=None) for r in records])
    return root


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = own_data_project(tmp_path_factory.mktemp("dvc"))
    before = contents(root / "data")
    stages = ["validate", "split", "frames", "features", "train-stvgbert", "evaluate@stvgbert"]
    assert sorted(ran(root)) == sorted(stages)
    assert contents(root / "data") == before
    commit(root)
    return root


def test_a_second_run_does_nothing(finished):
    assert ran(finished) == []
    metrics = read_json(finished / "metrics/stvgbert.json")
    assert {"m_viou", "m_tiou", "viou@0.3", "viou@0.5", "n"} <= set(metrics)
    assert "splits.json" in git(finished, "ls-files").split()
    assert "nfiles: 6" in (finished / "data.dvc").read_text()


def test_a_second_clone_gets_the_results_through_a_remote(finished, tmp_path):
    dvc(finished, ["remote", "add", "--default", "store", str(tmp_path / "remote")])
    dvc(finished, ["push"])
    commit(finished)
    git(tmp_path, "clone", str(finished), "clone")
    clone = tmp_path / "clone"
    dvc(clone, ["pull", "--allow-missing"])
    assert ran(clone) == []
    assert ran(clone, "--set", "stvgbert.train.epochs=1") == ["train-stvgbert", "evaluate@stvgbert"]
    stvgbert(clone, "run", "train", "--set", "stvgbert.train.epochs=2")
    weights = "artifacts/models/stvgbert/model.safetensors"
    assert file_digest(clone / weights) == file_digest(finished / weights)


def test_killing_dvc_in_each_stage_leaves_no_orphan_and_changes_no_result(finished, tmp_path):
    root = own_data_project(tmp_path)
    for name in ("frames", "train", "evaluate"):
        with subprocess.Popen(
            [*PROGRAM, "run"], cwd=root, stderr=subprocess.PIPE, text=True
        ) as run:
            next(line for line in run.stderr if f"stvgbert stage {name}" in line)
            [running_dvc] = psutil.Process(run.pid).children()
            while not (stages := running_dvc.children(recursive=True)):
                time.sleep(0.01)
            if name == "train":
                busy = stvgbert(root, "run", code=1).stderr
                assert "another run" in busy.lower()
            running_dvc.kill()
            _, alive = psutil.wait_procs(stages, timeout=3)
            assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    stvgbert(root, "run")
    assert not list(root.rglob(".partial-*"))
    metrics = "metrics/stvgbert.json"
    assert read_json(root / metrics) == read_json(finished / metrics)
