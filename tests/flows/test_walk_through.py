"""From a folder of videos to a better model in service, as docs/walk-through.md tells it."""

import json

import pytest

from stvgbert.datasets.records import ANNOTATIONS, write_records
from stvgbert.project.params_file import set_params
from tests.projects import stvgbert
from tests.registry.footage import labelled_clip, stand_in_params, use_stand_ins_in_new_processes

pytestmark = pytest.mark.slow


def test_five_labels_are_too_few_and_five_more_promote(tmp_path, monkeypatch):
    use_stand_ins_in_new_processes(tmp_path, monkeypatch)
    root = tmp_path / "project"
    labels = [labelled_clip(root / "data", number) for number in range(11)]
    stvgbert(tmp_path, "init", root)
    set_params(root / "params.yaml", stand_in_params(tmp_path / "models"))
    unreviewed = [label.answered(label.tube()) for label in labels]

    write_records(root / "data" / ANNOTATIONS, labels[:5] + unreviewed[5:])
    first = stvgbert(root, "flow", "retrain").stdout
    assert first.startswith("Refused") and "about 1 more labelled recording" in first

    write_records(root / "data" / ANNOTATIONS, labels[:10] + unreviewed[10:])
    second = stvgbert(root, "flow", "retrain")
    assert second.stdout.startswith("Promoted v1") and "Running stage 'index'" not in second.stderr

    answer = json.loads(stvgbert(root, "ground", "data/clip-10.mp4", labels[10].sentence).stdout)
    assert answer["model"].startswith("few-shot:v1")
    assert answer["boxes"][5] == pytest.approx(labels[10].boxes[5].tolist(), abs=3)
