"""A teacher's answers: who gives them, for which videos, and where they may go."""

import numpy as np
import pytest

from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.records import read_records
from stvgbert.errors import StvgbertError
from stvgbert.pipeline import retrain
from stvgbert.project.project import TAUGHT_ANSWERS, Project
from stvgbert.registry.provenance import Provenance
from stvgbert.stages import teach
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder
from stvgbert.tube import Tube, box_iou
from tests.few_shot.test_stage import LOOSE, blue_box, detector, trained_project  # noqa: F401

LABELLED = 6


@pytest.fixture
def project(tmp_path, detector):  # noqa: F811
    return trained_project(tmp_path, LABELLED)


def taught_by(project, model):
    changed = Project.open(project.root, {"teacher.model": model, "zero-shot.min_score": 0})
    teach.run(changed)
    return read_records(project.taught / TAUGHT_ANSWERS)


def add_queries(project, like, **fields):
    dataset = project.dataset()
    queries = [one.unanswered().replace(id=f"q{one.id}", split=None, **fields) for one in like]
    Dataset(dataset.root, dataset.records + queries, dataset.videos).save(project.dataset_folder)


def test_few_shot_passes_on_what_the_labels_taught_it(project):
    (answer,) = taught_by(project, "few-shot")
    assert (answer.id, answer.split, answer.is_unreviewed) == (str(LABELLED), "train", True)
    assert box_iou(answer.boxes[0], np.array(blue_box(LABELLED, LOOSE))) > 0.8
    assert 0 < answer.confidence == answer.score <= 1
    assert len(Provenance.read(project.taught).trained_on) == LABELLED - 1
    assert [one.model for one in taught_by(project, "zero-shot")] == ["zero-shot"]
    assert taught_by(project, None) == []


def test_no_query_about_a_validation_or_test_recording_is_answered(project):
    dataset = project.dataset()
    add_queries(project, dataset.records, sentence="the person")
    held_out = {one.video for one in dataset.records if one.split in ("val", "test")}
    answered = {one.video for one in taught_by(project, "zero-shot")}
    assert len(held_out) == 2
    assert answered == dataset.videos.keys() - held_out


def test_neither_a_judged_question_nor_a_score_of_0_is_taught(project, monkeypatch):
    add_queries(project, project.dataset().split("train"))
    label = project.dataset().split("train")[0]
    add_queries(project, [label.replace(id="typed", sentence=f"{label.sentence.upper()}.")])
    assert [one.id for one in teach.teachable(project.dataset())] == [str(LABELLED)]
    unsure = Tube.interpolate([0], [[0, 0, 9, 9]], (0, 5), score=0)
    monkeypatch.setattr(ZeroShotGrounder, "candidates", lambda *_: [[unsure]])
    assert taught_by(project, "zero-shot") == []


def test_a_teacher_that_knows_another_video_of_a_test_recording_is_refused(project):
    dataset, folder = project.dataset(), project.model("few-shot")
    (test,), query = dataset.split("test"), dataset.records[-1]
    records = [one.replace(group="g") if one in (test, query) else one for one in dataset.records]
    Dataset(dataset.root, records, dataset.videos).save(project.dataset_folder)
    add_queries(project, dataset.split("train"), sentence="the person")
    Provenance.of(dataset, [query], {}).write(folder)
    with pytest.raises(StvgbertError, match="is a test video"):
        taught_by(project, str(folder))


def test_a_teacher_that_knows_a_test_video_or_is_missing_is_refused(project):
    dataset, folder = project.dataset(), project.model("few-shot")
    assert len(taught_by(project, str(folder))) == 1
    Provenance.of(dataset, dataset.split("test"), {}).write(folder)
    with pytest.raises(StvgbertError, match="is a test video"):
        taught_by(project, str(folder))
    with pytest.raises(StvgbertError, match="No model is in service"):
        taught_by(project, "in-service")


def test_a_teacher_is_news_to_a_network_but_not_to_few_shot(project):
    def inputs(system, teacher):
        changes = {"retrain.system": system, "teacher.model": teacher}
        return retrain.inputs(Project.open(project.root, changes))

    assert inputs("stvgbert", None) != inputs("stvgbert", "zero-shot")
    assert inputs("few-shot", None) == inputs("few-shot", "zero-shot")
