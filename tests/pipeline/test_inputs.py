"""A result belongs to the inputs that it names."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from stvgbert import store
from stvgbert.datasets import validation
from stvgbert.datasets.records import read_records, write_records
from stvgbert.files import read_json
from stvgbert.nn import device
from stvgbert.pipeline import fan_out
from stvgbert.pipeline.dvc.stage_states import stage_states
from stvgbert.pipeline.report import Findings
from stvgbert.project.dvc_command import dvc
from stvgbert.project.dvc_state import dvc_repo
from stvgbert.project.locks import process_number
from stvgbert.project.params_file import set_params
from stvgbert.project.project import Project
from stvgbert.project.videos import ReplacedVideo, replaced_videos
from stvgbert.source import release
from stvgbert.stages import features, frames, proposals
from stvgbert.systems import resumable
from tests.factories import make_record, make_video


def save_a_label(root):
    path = root / "data/annotations.jsonl"
    write_records(path, [*read_records(path), make_record("late")])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (save_a_label, "annotations.jsonl"),
        (lambda root: set_params(root / "params.yaml", {"data.max_set_aside": 0.5}), "`data`"),
        (lambda root: set_params(root / "params.yaml", {"retrain.margin": 3}), None),
    ],
)
def test_a_stage_fails_if_its_own_inputs_change_under_it(stage, monkeypatch, change, named):
    validate = validation.validate
    monkeypatch.setattr(validation, "validate", lambda *a: change(Path.cwd()) or validate(*a))
    monkeypatch.setenv("DVC_STAGE", "validate")
    log = stage("validate", code=1 if named else 0)
    assert not named or (named in log and "changed while the stage ran" in log)


def test_a_replaced_video_is_never_stored_under_its_old_digest(stage):
    stage("validate")
    project = Project.open()
    job = frames.job(project)
    first, second, *_ = job.videos
    make_video(job.videos[first], shade=201)
    assert "has changed since it was validated" in stage("frames", code=1)

    def build_while_it_is_replaced(digest):
        make_video(job.videos[digest], shade=202)
        job.start()(digest)

    job.store.path(second).unlink(missing_ok=True)
    with pytest.raises(ReplacedVideo):
        replace(job, start=lambda: build_while_it_is_replaced).builder()(second)
    assert first not in job.store and second not in job.store


def test_a_copy_that_keeps_size_and_date_is_noticed(stage):
    stage("validate")
    video = Path("data/videos/a.mp4")
    stat, content = video.stat(), video.read_bytes()
    video.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    os.utime(video, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert replaced_videos(Path.cwd()) == [str(video)]


@pytest.mark.parametrize(
    ("video", "hidden"),
    [("videos/a.mp4", False), ("linked/a.mp4", True), ("../outside/a.mp4", True)],
)
def test_validate_always_runs_if_dvc_cannot_see_a_video(stage, video, hidden):
    make_video(Path("outside/a.mp4"))
    Path("data/linked").symlink_to(Path("outside").resolve())
    write_records(Path("data/annotations.jsonl"), [make_record(video=video)])
    before = Path("dvc.yaml").read_text()
    stage("validate", "validate")
    after = Path("dvc.yaml").read_text()
    assert after.count("always_changed") == hidden
    assert after.replace("    always_changed: true\n", "") == before


def test_stores_and_resumed_answers_follow_their_code(stage, monkeypatch, tmp_path):
    stage("validate")
    project = Project.open(
        overrides={"proposals.detector": "background", "proposals.reid": "histogram"}
    )

    def keys():
        with resumable.resumable(
            SimpleNamespace(name=None, min_score=0), tmp_path / "model", tmp_path / "kept"
        ) as grounder:
            return {
                grounder.folder,
                *(m.job(project).store.tag for m in (frames, features, proposals)),
            }

    before = keys()
    for module in (store, resumable):
        monkeypatch.setattr(module, "code_fingerprint", lambda *modules: "edited")
    assert len(before | keys()) == 8


def test_absent_truth_is_scored_and_an_overwritten_model_is_noted(stage):
    project = Project.open()
    set_params(project.root / "params.yaml", {"systems": ["stvgbert"]})
    stage("validate", "split")
    dataset = project.dataset()
    absent = [r.unanswered().replace(id=f"no-{r.id}", absent=True) for r in dataset.records]
    replace(dataset, records=[*absent, *dataset.records]).save(project.dataset_folder)
    stage("frames", "features", "teach", "train stvgbert", "evaluate stvgbert")
    metrics = read_json(project.metrics("stvgbert"))
    assert (metrics["n_absent"], metrics["missing_absent"]) == (metrics["n"], 0)
    assert read_records(project.predictions("stvgbert") / "queries.jsonl") == []

    dvc(project.root, ["commit", "--force", "--with-deps", "dvc.yaml:evaluate@stvgbert"])
    report = Findings(Project.open()).report
    assert report.systems["stvgbert"]["false_alarms"] == 100 and not report.notes
    (project.model("stvgbert") / "model.safetensors").write_bytes(b"other weights")
    [note] = Findings(Project.open()).report.notes
    assert "changed: artifacts/models/stvgbert" in note

    version = project.root / "stvgbert.version"
    assert version.read_text().strip() == release()
    version.write_text("0.1.0\n")
    assert stage_states(project.root)[0].causes == ["stvgbert.version"]


def test_no_value_from_the_parameters_reaches_a_shell(stage, monkeypatch):
    params = Path("params.yaml")
    text = params.read_text().replace("seeds: [0]", "seeds: ['0; touch owned']")
    params.write_text(text.replace("systems: [", "systems: ['x; touch owned', "))
    with dvc_repo(Path.cwd()) as repo:
        stages = [one for one in repo.index.stages if "owned" in one.addressing]
    assert len(stages) == 15 and not any("owned" in one.cmd for one in stages)

    params.write_text(text)
    monkeypatch.setenv("DVC_STAGE", "ablations/dvc.yaml:ablate-stvgbert@full-0; touch owned")
    assert "ablation.seeds" in stage("ablation stvgbert @", code=1)


def test_the_workers_of_one_machine_take_different_gpus(tmp_path, monkeypatch):
    program = (
        "import pathlib; from stvgbert.project.locks import process_number\n"
        "print(process_number(pathlib.Path()), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, **pipes) as other:
        theirs, ours = int(other.stdout.readline()), process_number(tmp_path)
        other.communicate("\n")
    chosen = []
    monkeypatch.setattr(device, "usable_gpus", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    fan_out._take_a_gpu(tmp_path)
    assert (theirs, ours, chosen) == (0, 1, [1])
