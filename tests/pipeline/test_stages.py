"""The stage functions, called in this process."""

import json
import os
import resource
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from stvgbert.datasets.records import read_records, write_records
from stvgbert.files import read_json
from stvgbert.project.params_file import set_params
from stvgbert.project.project import Project
from stvgbert.registry.provenance import Provenance
from stvgbert.stages import features, frames
from stvgbert.stages.trainers import network
from stvgbert.systems.one_stage.grounder import StvgbertGrounder
from stvgbert.training.checkpoint import Checkpoint
from stvgbert.tube import Tube
from tests.factories import make_record, make_video
from tests.projects import PROGRAM


@contextmanager
def full_disk(room):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_only_new_or_changed_videos_are_processed(stage):
    assert "6 videos processed" in stage("validate", "frames", "features")
    data = Project.open().data
    records = read_records(data / "annotations.jsonl")
    make_video(data / "videos/a.mp4", shade=201)
    make_video(data / "videos/new.mp4", shade=202)
    added = make_record("new", video="videos/new.mp4")
    write_records(data / "annotations.jsonl", [*records[:-1], added])
    assert "2 videos processed, 4 up to date, 2 pruned" in stage("validate", "frames")
    assert "2 videos processed, 4 up to date, 2 pruned" in stage("features")


@pytest.mark.parametrize(
    ("name", "value", "stale"),
    [
        ("frames.size", [96, 96], [frames, features]),
        ("frames.fps", 2, [frames, features]),
        ("stvgbert.encoder.architecture", "resnet34", [features]),
        ("stvgbert.encoder.stages", [4], [features]),
        ("stvgbert.train.epochs", 7, []),
    ],
)
def test_a_changed_setting_reuses_nothing_stale(stage, name, value, stale):
    stage("validate")
    before, after = Project.open(), Project.open(overrides={name: value})
    tags = {m: (m.job(before).store.tag, m.job(after).store.tag) for m in (frames, features)}
    assert [module for module, (old, new) in tags.items() if old != new] == stale


def test_training_end_to_end_computes_no_features(stage):
    project = Project.open()
    set_params(project.root / "params.yaml", {"stvgbert.encoder.end_to_end": True})
    stage("validate", "split", "frames", "features", "train stvgbert")
    assert not list((project.artifacts / "features").iterdir())
    assert (project.model("stvgbert") / "model.safetensors").exists()


def test_too_many_unusable_records_fail_and_the_rest_stay_visible(stage, cli):
    project = Project.open()
    records = read_records(project.data / "annotations.jsonl")
    lost = make_record("lost", video="videos/lost.mp4", split="test")
    write_records(project.data / "annotations.jsonl", [*records, lost])
    fault = stage("validate", code=1).splitlines()[-1]
    assert "1 of the 7 records" in fault and "videos/lost.mp4" in fault
    set_params(project.root / "params.yaml", {"data.max_set_aside": 0.2})
    stage("validate", "split", "frames", "features", "train stvgbert", "evaluate stvgbert")
    metrics = read_json(project.metrics("stvgbert"))
    assert (metrics["n"], metrics["left_out"]) == (2, 1)

    model = project.model("stvgbert")
    cli("predict", "data", "--split", "test", "--model", model, "--out", "again.jsonl")
    again = cli(
        "score", "artifacts/dataset/records.jsonl", "again.jsonl", "--split", "test", "--json"
    )
    assert json.loads(again.out)["m_viou"] == metrics["m_viou"]


def test_an_interrupted_evaluation_repeats_no_video(stage, monkeypatch):
    stage("validate", "split", "frames", "features", "train stvgbert", "evaluate stvgbert")
    metrics = Project.open().metrics("stvgbert")
    expected = read_json(metrics)
    metrics.unlink()
    candidates, seen = StvgbertGrounder.candidates, []

    def failing_once(self, video, queries, top):
        seen.append(video.path.name)
        if len(seen) == 2:
            raise OSError("interrupted")
        return candidates(self, video, queries, top)

    monkeypatch.setattr(StvgbertGrounder, "candidates", failing_once)
    stage("evaluate stvgbert", code=1)
    stage("evaluate stvgbert")
    assert seen[1:] == [seen[1]] * 2 and seen[0] != seen[1]
    assert read_json(metrics) == expected


def test_a_teachers_answers_are_trained_on_and_nothing_else(stage, tmp_path, monkeypatch):
    project = Project.open()
    stage("validate", "split", "frames", "features", "train stvgbert")
    teacher = shutil.copytree(project.model("stvgbert"), tmp_path / "teacher")
    make_video(project.data / "videos/new.mp4", frames=31)
    labels = read_records(project.data / "annotations.jsonl")
    query = labels[0].unanswered().replace(id="new", video="videos/new.mp4", frame_count=None)
    write_records(project.data / "annotations.jsonl", [*labels, query])
    set_params(project.root / "params.yaml", {"teacher.model": str(teacher)})
    stage("validate", "split", "frames", "features")
    assert "run teach" in stage("train stvgbert", code=1)

    seen, train = {}, network.train

    def spy(task, settings, validation, *rest):
        seen["val"] = validation
        seen["train"] = [task.examples.record(n) for n in range(len(task.examples))]
        train(task, settings, validation, *rest)

    monkeypatch.setattr(network, "train", spy)
    stage("teach", "train stvgbert")
    assert [one.id for one in seen["train"] if one.confidence < 1] == ["new"]
    assert seen["val"] == project.dataset().split("val")
    trained_on = Provenance.read(project.model("stvgbert")).trained_on
    assert project.dataset().videos[query.video].digest in trained_on


def test_a_model_below_a_trivial_baseline_says_what_to_try(stage, monkeypatch):
    def answering(box):
        def candidates(self, video, queries, top):
            return [[Tube.interpolate([0], [box], (0, video.frame_count))] for _ in queries]

        monkeypatch.setattr(StvgbertGrounder, "candidates", candidates)
        return stage("evaluate stvgbert")

    stage("validate", "split", "frames", "features", "train stvgbert")
    warning = answering([0, 0, 1, 1])
    assert "below the whole frame" in warning and "teacher.model" in warning
    set_params(Project.open().root / "params.yaml", {"teacher.model": "few-shot"})
    assert "teacher.model" not in answering([0, 0, 1, 1])
    assert "Warning" not in answering(Project.open().dataset().records[0].boxes[0])


def test_rejected_tubes_alone_are_not_a_dataset(stage):
    labels = Project.open().data / "annotations.jsonl"
    write_records(labels, [record.replace(rejected=True) for record in read_records(labels)])
    assert "Mark some hits as right" in stage("validate", code=1)


def test_a_full_disk_gives_a_message_and_leaves_no_half_file(stage, monkeypatch):
    project = Project.open()
    monkeypatch.setattr(Checkpoint, "is_due", lambda self: True)
    stage("validate", "split")
    for name in ("frames", "features", "train stvgbert"):
        with full_disk(4000):
            assert "File too large" in stage(name, code=1)
        assert not list(project.root.rglob(".partial-*"))
        stage(name)


def test_an_unwritable_folder_is_named_and_what_it_holds_is_kept(stage):
    stage("validate", "frames")
    project = Project.open()
    folder = project.artifacts / "frames"
    before = sorted(folder.iterdir())
    set_params(project.root / "params.yaml", {"frames.fps": 2})
    folder.chmod(0o555)
    # Root writes anywhere until it gives that power up.
    limited = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    done = subprocess.run([*limited, *PROGRAM, "stage", "frames"], capture_output=True, text=True)
    folder.chmod(0o755)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert f"Error: {folder}" in done.stderr and "Permission denied" in done.stderr
    assert sorted(folder.iterdir()) == before


def test_a_checkpoint_of_other_code_data_or_settings_is_not_resumed(stage, monkeypatch):
    monkeypatch.setattr(Checkpoint, "is_due", lambda self: True)
    monkeypatch.setattr(Checkpoint, "discard", lambda self: None)
    every = ("validate", "split", "frames", "features", "train stvgbert")
    project = Project.open()
    stage(*every)
    assert "Resuming" in stage("train stvgbert")
    monkeypatch.setattr(network, "code_fingerprint", lambda *modules: "edited")
    assert "Resuming" not in stage("train stvgbert")
    set_params(project.root / "params.yaml", {"stvgbert.train.learning_rate": 0.002})
    assert "Resuming" not in stage("train stvgbert")
    make_video(project.data / project.dataset().split("train")[0].video, shade=201)
    assert "Resuming" not in stage(*every)


def test_wrong_calls(cli, stage):
    assert cli("run", "farmes").code == 2
    assert cli("run", "--set", "epochs").code == 2
    assert cli("stage", "train").code == 2
    assert cli("stage", "train", "stvg").code == 2
