from dataclasses import replace

import pytest

from stvgbert.datasets.dataset import Dataset, VideoFacts
from stvgbert.errors import StvgbertError
from stvgbert.files import file_digest
from stvgbert.pipeline import retrain
from stvgbert.pipeline.promote import promote
from stvgbert.project.project import Project
from stvgbert.registry import versions
from stvgbert.registry.index import Registry
from tests.factories import make_dataset, make_record

pytestmark = pytest.mark.usefixtures("without_dvc")


def save_dataset(project, **splits):
    """A record per video, true for frames 0 to 10. Names that start alike share a recording."""
    records = [
        make_record(name, (0, 10), video=f"{name}.mp4", split=split, group=name[0])
        for name, split in splits.items()
    ]
    make_dataset(project.data, records)
    videos = {
        r.video: VideoFacts(file_digest(project.data / r.video), 20, 64, 48, 10) for r in records
    }
    Dataset(project.data, records, videos).save(project.dataset_folder)


@pytest.fixture(autouse=True)
def dataset(project):
    save_dataset(project, a="train", b1="val", b2="val", c="val", d="test")


def decide(project):
    return retrain.decide(project, retrain.compare(project))


def vious(decision):
    return {name: metrics["m_viou"] for name, metrics in decision.scores.items()}


def test_a_first_model_must_beat_zero_shot_and_the_next_must_beat_it(project, train):
    outcomes = []
    for end in (4, 7, 6, 9):
        train(end)
        decision = decide(project)
        outcomes.append((decision.promoted, vious(decision)))
    assert outcomes == [
        (None, {"new": 40, "zero-shot": 50}),
        ("v1", {"new": 70, "zero-shot": 50}),
        (None, {"new": 60, "v1": 70}),
        ("v2", {"new": 90, "v1": 70}),
    ]
    registry = Registry.read(project.root)
    assert registry.in_service.metrics["val"]["m_viou"] == 90
    assert "-10.00 is not enough" in registry.decisions[2].reason


def test_the_demo_and_real_data_are_kept_apart(project, train):
    train(1, demo=True)
    first = decide(project)
    assert (first.promoted, vious(first)) == ("v1", {"new": 10})
    train(6)
    assert vious(decide(project)) == {"new": 60, "zero-shot": 50}
    train(10, demo=True)
    assert decide(project).promoted is None


@pytest.mark.parametrize(
    ("new", "old", "margin", "wins"),
    [(31.3, 30.3, 1, True), (31.29, 30.3, 1, False), (30, 30, 0, False), (30.01, 30, 0, True)],
)
@pytest.mark.parametrize("metric", ["m_viou", "m_tiou"])
def test_the_margin(metric, new, old, margin, wins):
    scores = {"new": {"n": 9, metric: new}, "v1": {"n": 9, metric: old}}
    assert retrain.judge(scores, margin)[0] is wins


def test_no_recording_that_either_model_learned_from_is_scored(project, train):
    train(6, trained_on=["b1"])
    promote(project, "stvgbert")
    train(8, trained_on=["a"])
    assert [metrics["n"] for metrics in decide(project).scores.values()] == [1, 1]
    train(9, trained_on=["b2", "c"])
    with pytest.raises(StvgbertError, match="no validation video that neither"):
        decide(project)


def test_what_counts_as_new(project, train):
    train(7)
    comparison = retrain.compare(project)
    assert retrain.is_new(project), "a run that stopped before deciding is done again"
    retrain.decide(project, comparison)
    versions.rollback(project.root)
    assert not retrain.is_new(project), "a rollback stands"
    assert not retrain.is_new(Project.open(overrides={"tube-matcher.train.epochs": 3}))
    assert retrain.is_new(Project.open(overrides={"stvgbert.train.epochs": 3}))
    assert retrain.is_new(Project.open(overrides={"retrain.system": "tube-matcher"}))
    save_dataset(project, a="train", c="val", e="train")
    assert retrain.is_new(project)


def test_only_the_models_that_were_compared_are_swapped(project, train):
    train(7)
    comparison = retrain.compare(project)
    train(2)
    with pytest.raises(StvgbertError, match="changed while"):
        retrain.decide(project, comparison)
    promote(project, "stvgbert")
    train(7)
    with pytest.raises(StvgbertError, match="in service changed"):
        retrain.decide(project, comparison)
    assert Registry.read(project.root).in_service.params == {"end": 2}


def test_absent_validation_truth_is_answered_and_scored(project, train):
    dataset = project.dataset()
    absent = make_record("none", None, video="c.mp4", split="val", group="c", absent=True)
    replace(dataset, records=[*dataset.records, absent]).save(project.dataset_folder)
    train(7)
    scores = decide(project).scores["new"]
    assert (scores["n"], scores["n_absent"], scores["false_alarms"]) == (3, 1, 100)


def test_test_sentences_queries_and_execution_settings_are_nothing_new(project, train):
    train(7)
    decide(project)
    dataset = project.dataset()
    *kept, tested = dataset.records
    query = make_record("query", None, video="a.mp4", split="train")
    records = [*kept, tested.replace(sentence="Someone else."), query]
    replace(dataset, records=records).save(project.dataset_folder)
    overrides = {"stvgbert.train.micro_batch": 1, "stvgbert.train.workers": 3}
    assert not retrain.is_new(Project.open(overrides=overrides))
