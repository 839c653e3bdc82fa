"""The graph, under real DVC."""

import re
import subprocess
import time

import psutil
import pytest

from stvgbert.datasets.demo.generate import generate
from stvgbert.datasets.demo.settings import DemoSettings
from stvgbert.datasets.records import read_records, write_records
from stvgbert.files import file_digest, read_json, write_json
from stvgbert.pipeline.dvc.stage_states import StageState, stage_states
from stvgbert.project.dvc_command import dvc
from stvgbert.project.project import Project
from tests.factories import make_dataset, make_record, make_video
from tests.projects import PROGRAM, commit, git, stvgbert, tiny_project

pytestmark = pytest.mark.slow


def ran(root, *arguments):
    log = stvgbert(root, "run", *arguments).stderr
    return re.findall(r"Running stage '(?:\S+:)?([\w@-]+)'", log)


def contents(folder):
    return {path: file_digest(path) for path in folder.rglob("*") if path.is_file()}


def own_data_project(folder, system="stvgbert"):
    overrides = {"data.root": "data", "systems": [system], "stvgbert.train.epochs": 2}
    overrides |= {"proposals.detector": "background", "proposals.reid": "histogram"}
    root = tiny_project(folder, overrides)
    records = generate(root / "data", DemoSettings(videos=5))
    write_records(root / "data/annotations.jsonl", [r.replace(split=None) for r in records])
    return root


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = own_data_project(tmp_path_factory.mktemp("dvc"))
    before = contents(root / "data")
    stages = [
        "validate",
        "split",
        "frames",
        "features",
        "teach",
        "train-stvgbert",
        "evaluate@stvgbert",
    ]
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
    for command, shown in {
        "status validate": "up to date",
        "metrics show": "m_viou",
        "plots show": "index.html",
    }.items():
        lines = []
        dvc(finished, command.split(), lines.append)
        assert shown in "".join(lines)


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


def edit_records(root, change):
    path = root / "data/annotations.jsonl"
    write_records(path, change(read_records(path)))


def test_what_training_does_not_use_retrains_nothing(tmp_path):
    root = own_data_project(tmp_path, "tube-matcher")
    stvgbert(root, "run", "train")
    model = root / "artifacts/models/tube-matcher"
    before = contents(model)
    tested = {r.id for r in Project.open(root).dataset().split("test")}
    edit_records(
        root,
        lambda records: [
            *(r.replace(sentence="The man bows.") if r.id in tested else r for r in records),
            records[0].unanswered().replace(id="query"),
        ],
    )
    settings = ["train.micro_batch=1", "train.workers=0", "inference.trim=false"]
    log = stvgbert(root, "run", "train", *(f"--set=tube-matcher.{one}" for one in settings)).stderr
    assert "keeps its weights" in log and "Kept epoch" not in log
    changed = {path.name for path, digest in contents(model).items() if before[path] != digest}
    assert changed == {"config.json", "provenance.json"}
    assert read_json(model / "config.json")["config"]["inference"]["trim"] is False

    lines = []
    dvc(root, ["repro", "-f", "-s", "stages/dvc.yaml:train-tube-matcher"], lines.append)
    assert any("Kept epoch" in line for line in lines), "a forced run trains"


def test_a_video_replaced_behind_a_link_is_validated_again(tmp_path):
    root = tiny_project(tmp_path, {"data.root": "data"})
    (tmp_path / "footage").mkdir()
    (root / "data/videos").symlink_to(tmp_path / "footage")
    make_dataset(root / "data", [make_record()])
    stvgbert(root, "run", "frames")
    make_video(tmp_path / "footage/a.mp4", shade=200)
    assert stage_states(root)[0] == StageState("validate", "changed", ["data/videos/a.mp4"])
    assert ran(root, "frames") == ["validate", "frames"]
    [packed] = (root / "artifacts/frames").iterdir()
    assert packed.name.startswith(file_digest(tmp_path / "footage/a.mp4"))

    make_video(tmp_path / "footage/a.mp4", shade=100)
    dvc(root, ["repro", "stages/dvc.yaml:frames"])
    [packed] = (root / "artifacts/frames").iterdir()
    assert packed.name.startswith(file_digest(tmp_path / "footage/a.mp4"))
    assert ran(root, "frames") == ["validate"]


def test_an_experiment_outlives_a_run_in_the_project(tmp_path):
    root = tiny_project(tmp_path)
    lines = []
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other_run:
        busy = {"write": {"artifacts/frames": {"pid": other_run.pid, "cmd": "dvc repro"}}}
        write_json(root / ".dvc/tmp/rwlock", busy)
        dvc(root, ["exp", "run", "--temp", "stages/dvc.yaml:demo"], lines.append)
    assert any(line.startswith("Ran experiment") for line in lines)
