from dataclasses import replace

import pytest

from stvgbert.datasets.dataset import Dataset, VideoFacts
from stvgbert.datasets.records import write_records
from stvgbert.errors import StvgbertError
from stvgbert.files import file_digest
from stvgbert.pipeline import retrain
from stvgbert.pipeline.promote import promote
from stvgbert.project.project import Project
from stvgbert.registry import versions
from stvgbert.registry.index import Registry
from stvgbert.registry.provenance import Provenance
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
        r.video: VideoFacts(
            file_digest(project.data / r.video), 20, 64, 48, 10, f"pictures of {r.id}"
        )
        for r in records
    }
    Dataset(project.data, records, videos).save(project.dataset_folder)


@pytest.fixture(autouse=True)
def dataset(project):
    save_dataset(project, a="train", v="val", **dict.fromkeys(["b1", "b2", *"cdefg"], "test"))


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
        (None, {"new": 60, "v1": 70, "zero-shot": 50}),
        ("v2", {"new": 90, "v1": 70, "zero-shot": 50}),
    ]
    registry = Registry.read(project.root)
    assert registry.in_service.metrics["held-out"]["m_viou"] == 90
    assert "-10.00 to -10.00). It is worse." in registry.decisions[2].reason
    assert registry.decisions[3].scores["v1"]["interval"] == [20, 20]


def test_the_demo_and_real_data_are_kept_apart(project, train):
    train(1, demo=True)
    first = decide(project)
    assert (first.promoted, vious(first)) == ("v1", {"new": 10})
    train(6)
    assert vious(decide(project)) == {"new": 60, "zero-shot": 50}
    train(10, demo=True)
    assert decide(project).promoted is None


def test_no_recording_that_either_model_learned_from_is_scored(project, train):
    train(6, trained_on=["b1"])
    promote(project, "stvgbert")
    train(8, trained_on=["c"])
    decision = decide(project)
    assert {metrics["n"] for metrics in decision.scores.values()} == {4}
    assert not decision.promoted and "about 1 more test recording" in decision.reason
    train(9, trained_on="cdefg")
    assert "no test recording that neither model has seen" in decide(project).reason


def test_a_remuxed_copy_of_a_video_that_chose_the_epoch_is_not_unseen(project, train):
    train(8)
    dataset = project.dataset()
    Provenance.of(dataset, dataset.split("val"), {}).write(project.model("stvgbert"))
    copy = replace(dataset.videos["c.mp4"], stream_digest="pictures of v")
    without_original = [record for record in dataset.records if record.id != "v"]
    videos = dataset.videos | {"c.mp4": copy}
    replace(dataset, records=without_original, videos=videos).save(project.dataset_folder)
    assert decide(project).scores["new"]["n"] == 6


def test_promoting_a_refused_model_by_hand_takes_force(project, train, cli):
    train(4)
    decide(project)
    outcome = cli("models", "promote", "stvgbert")
    assert outcome.code == 1 and "zero-shot scores 50.00" in outcome.err
    assert not Registry.read(project.root).versions
    assert cli("models", "promote", "stvgbert", "--force").code == 0
    train(9)
    assert decide(project).promoted == "v2"
    outcome = cli("models", "promote", "v1")
    assert outcome.code == 1 and "v1 lost to v2" in outcome.err and "--force" in outcome.err
    assert cli("models", "rollback").code == cli("models", "promote", "v2").code == 0


@pytest.fixture
def promote_after_evaluate(project, train, cli, monkeypatch):
    """Each system has answered every test record, from frame 0 to the end that it is given."""

    def run(ours, zero_shot):
        train(ours)
        ends = {"stvgbert": ours, "zero-shot": zero_shot}
        for system, end in ends.items():
            tube = make_record(span=(0, end)).tube()
            answers = [label.answered(tube) for label in project.dataset().split("test")]
            write_records(project.predictions(system) / "test.jsonl", answers)
        tested = {system: {"m_viou": 10 * end} for system, end in ends.items()}
        monkeypatch.setattr("stvgbert.pipeline.promote._test_metrics", lambda project: tested)
        return cli("models", "promote", "stvgbert")

    return run


def test_promoting_a_model_that_zero_shot_beats_on_test(promote_after_evaluate):
    outcome = promote_after_evaluate(ours=4, zero_shot=5)
    assert outcome.code == 1 and "scores 40.00 and zero-shot scores 50.00 on 7 test" in outcome.err
    assert promote_after_evaluate(ours=6, zero_shot=5).code == 0


def test_zero_shots_accepted_hits_do_not_block_a_promotion(project, promote_after_evaluate):
    dataset = project.dataset()
    accepted = [record.replace(reviewed=True) for record in dataset.records]
    replace(dataset, records=accepted).save(project.dataset_folder)
    assert promote_after_evaluate(ours=2, zero_shot=10).code == 1
    assert promote_after_evaluate(ours=8, zero_shot=10).code == 0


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


def test_absent_truth_is_answered_and_scored(project, train):
    dataset = project.dataset()
    absent = make_record("none", None, video="c.mp4", split="test", group="c", absent=True)
    replace(dataset, records=[*dataset.records, absent]).save(project.dataset_folder)
    train(7)
    scores = decide(project).scores["new"]
    assert (scores["n"], scores["n_absent"], scores["false_alarms"]) == (7, 1, 100)


def test_queries_and_execution_settings_are_nothing_new(project, train):
    train(7)
    decide(project)
    dataset = project.dataset()
    query = make_record("query", None, video="a.mp4", split="train")
    records = [*dataset.records, query]
    replace(dataset, records=records).save(project.dataset_folder)
    overrides = {"stvgbert.train.micro_batch": 1, "stvgbert.train.workers": 3}
    assert not retrain.is_new(Project.open(overrides=overrides))
