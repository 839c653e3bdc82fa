"""`retrain` with the real few-shot system, on stand-ins for the pretrained models."""

import pytest

from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.inspection import inspect_videos
from stvgbert.pipeline import retrain
from stvgbert.pipeline.promote import promote
from stvgbert.project.project import Project
from stvgbert.registry import held_out
from stvgbert.registry.provenance import Provenance
from stvgbert.stages import index
from stvgbert.stages.trainers import few_shot
from stvgbert.systems.loading import load_grounder
from tests.registry.conftest import load_steady
from tests.registry.footage import labelled_clip, stand_in_params, use_stand_ins

pytestmark = pytest.mark.usefixtures("without_dvc")


@pytest.fixture
def project(project, tmp_path, monkeypatch):
    use_stand_ins(monkeypatch.setattr)
    monkeypatch.setattr(held_out, "load_grounder", load_grounder)
    return Project.open(overrides=stand_in_params(tmp_path) | {"retrain.system": "few-shot"})


def labels(project, numbers, slack=8, split="train"):
    return [labelled_clip(project.data, n, slack).replace(split=split) for n in numbers]


def retrained(project, records):
    videos, _ = inspect_videos(project.data, [one.video for one in records], project.scratch)
    facts = {"frame_count": 12, "width": 256, "height": 144}
    dataset = Dataset(project.data, [one.replace(**facts) for one in records], videos)
    dataset.save(project.checked)
    dataset.save(project.dataset_folder)
    index.run(project)
    few_shot.run(project, "few-shot")
    return retrain.decide(project, retrain.compare(project))


def test_more_labels_promote_only_when_they_teach_something(project):
    tested = labels(project, [99], split="test")
    first = retrained(project, labels(project, range(3)) + tested)
    assert not first.promoted and "about 2 more labelled" in first.reason
    second = retrained(project, labels(project, range(6)) + tested)
    assert (second.promoted, second.scores["new"]["n"]) == ("v1", 6)
    third = retrained(project, labels(project, range(8)) + tested)
    assert not third.promoted and abs(third.scores["v1"]["lead"]) < 5
    corrected = retrained(project, labels(project, range(8), slack=18) + tested)
    assert corrected.promoted == "v2"
    assert corrected.scores["v1"]["m_viou"] > corrected.scores["zero-shot"]["m_viou"] + 10


def test_a_rival_does_not_answer_the_recording_that_taught_it(project):
    retrained(project, labels(project, [0]))
    promote(project, "few-shot", force=True)
    dataset = project.dataset()
    models = {"new": project.model("few-shot"), "v1": project.model("few-shot")}
    (answer,) = held_out.held_out(project, dataset, models).answers["v1"]
    (saved,) = held_out.predict(load_grounder(models["v1"]), project.data, dataset.records)
    widths = [one.boxes[0, 2] - one.boxes[0, 0] for one in (answer, saved)]
    assert widths[0] < 18 < 22 < widths[1]
    assert retrained(project, labels(project, range(7))).scores["v1"]["n"] == 7


def test_against_a_network_its_own_recordings_give_way_to_the_test_split(
    project, train, monkeypatch
):
    records = labels(project, range(4)) + labels(project, [4, 5, 6], split="test")
    retrained(project, records)
    train(5)
    dataset = project.dataset()
    Provenance.of(dataset, dataset.records[:2], {}).write(project.model("stvgbert"))
    promote(project, "stvgbert")

    def load(folder):
        return (load_steady if (folder / "weights.json").exists() else load_grounder)(folder)

    monkeypatch.setattr(held_out, "load_grounder", load)
    decision = retrain.decide(project, retrain.compare(project))
    assert (decision.promoted, decision.scores["v1"]["n"]) == ("v2", 5)
