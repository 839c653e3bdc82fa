from functools import partial

import pytest
import torch
from safetensors.torch import load_file

from stvgbert.errors import StvgbertError
from stvgbert.files import read_json
from stvgbert.nn.device import usable_gpus
from stvgbert.training.batches import MicroBatch, MicroBatchDataset, Plan
from stvgbert.training.checkpoint import Checkpoint
from stvgbert.training.launch import launch
from stvgbert.training.loop import Trainer, train
from stvgbert.training.optimiser import rate_factor
from stvgbert.training.settings import TrainSettings
from stvgbert.training.validation import parting_score
from tests.stvgbert_factories import train_into


def weights(folder):
    saved = load_file(folder / "model.safetensors")
    return torch.cat([v.flatten() for name, v in saved.items() if not name.startswith("backbone")])


def losses(folder):
    return [row["loss"] for row in read_json(folder / "history.json")["epochs"]]


def test_the_same_seed_gives_the_same_model_and_the_loss_falls(workshop, tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        train_into(workshop, workshop.settings(epochs=4, seed=seed), tmp_path / name)
    assert torch.equal(weights(tmp_path / "a"), weights(tmp_path / "b"))
    assert not torch.equal(weights(tmp_path / "a"), weights(tmp_path / "c"))
    assert losses(tmp_path / "a")[-1] < losses(tmp_path / "a")[0]


@pytest.mark.gpu
def test_the_same_seed_gives_the_same_model_end_to_end_on_a_gpu(workshop, tmp_path):
    settings = workshop.settings(end_to_end=True, model={"dropout": 0.1}, epochs=2)
    for name in ("a", "b"):
        train_into(workshop, settings, tmp_path / name)
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in "ab"}) == 1


def test_accumulation_does_not_change_the_result(workshop, tmp_path, fp32):
    for name, micro_batch in (("whole", None), ("split", 3)):
        settings = workshop.settings(epochs=2, batch_size=5, micro_batch=micro_batch)
        train_into(workshop, settings, tmp_path / name)
    assert losses(tmp_path / "split") == pytest.approx(losses(tmp_path / "whole"), rel=1e-3)


@pytest.mark.slow
def test_two_processes_equal_one_with_the_same_global_batch(workshop, tmp_path, fp32):
    if usable_gpus() == 1:
        pytest.skip("two processes need two GPUs, or none")
    settings = workshop.settings(epochs=3, batch_size=5, micro_batch=2)
    train_into(workshop, settings, tmp_path / "one")
    launch(partial(train_into, workshop, settings, tmp_path / "two"), processes=2)
    one, two = (read_json(tmp_path / name / "history.json")["epochs"] for name in ("one", "two"))
    for expected, row in zip(one, two, strict=True):
        assert row == pytest.approx(expected, rel=1e-3, abs=0.02)
    assert (weights(tmp_path / "two") - weights(tmp_path / "one")).abs().mean() < 1e-5


@pytest.mark.parametrize(("identity", "repeated"), [("same", False), ("other", True)])
def test_resuming_equals_an_unbroken_run(workshop, tmp_path, monkeypatch, identity, repeated):
    settings = workshop.settings(model={"dropout": 0.1}, epochs=3, batch_size=3, validate_every=1)
    train_into(workshop, settings, tmp_path / "unbroken")
    step, steps = Trainer.step, []

    def interrupted_once(self, number, batches):
        steps.append(number)
        if len(steps) == 5:
            raise KeyboardInterrupt
        step(self, number, batches)

    monkeypatch.setattr(Trainer, "step", interrupted_once)
    monkeypatch.setattr(Checkpoint, "is_due", lambda self: True)
    with pytest.raises(KeyboardInterrupt):
        train_into(workshop, settings, tmp_path / "resumed", "same")
    assert not (tmp_path / "resumed").exists()
    train_into(workshop, settings, tmp_path / "resumed", identity)
    assert steps[5] == (0 if repeated else 4)
    assert torch.equal(weights(tmp_path / "resumed"), weights(tmp_path / "unbroken"))
    assert losses(tmp_path / "resumed") == losses(tmp_path / "unbroken")


@pytest.mark.parametrize(
    ("last", "kept"), [([20, 20, 20], 2), ([10, 50, 25], 3)], ids=["clearly worse", "within noise"]
)
def test_a_later_epoch_is_kept_unless_clearly_worse(workshop, tmp_path, monkeypatch, last, kept):
    scores, snapshots = iter([[10, 10, 10], [30, 30, 30], last]), []

    def validate(self):
        snapshots.append(self.task.network.temporal.bias.detach().clone())
        return next(scores), 0

    monkeypatch.setattr(Trainer, "_validate", validate)
    train_into(workshop, workshop.settings(epochs=3, validate_every=1), tmp_path / "m")
    assert read_json(tmp_path / "m/history.json")["best_epoch"] == kept
    saved = load_file(tmp_path / "m/model.safetensors")["temporal.bias"]
    assert [torch.equal(saved, one) for one in snapshots] == [n == kept for n in (1, 2, 3)]


@pytest.mark.parametrize(("examples", "epochs"), [(20, 250), (79, 100), (100_000, 10)])
def test_a_small_dataset_gets_as_many_epochs_as_make_enough_steps(examples, epochs):
    plan = Plan(examples, TrainSettings(min_epochs=10, min_steps=500, batch_size=16), 0, 1)
    assert plan.epochs == epochs
    validated = [epoch for epoch in range(1, epochs + 1) if plan.validates(epoch)]
    assert len(validated) == 4 and validated[-1] == epochs
    assert Plan(examples, TrainSettings(epochs=3), 0, 1).epochs == 3


def test_a_teachers_answer_weighs_as_much_as_its_score(workshop):
    label, other = workshop.dataset.records[:2]
    records = [label.replace(score=0.1), other.replace(reviewed=False, score=0.4)]
    data = MicroBatchDataset(workshop.task(workshop.settings(), records).examples, seed=0)
    assert data[MicroBatch(0, [0, 1], [0.5, 0.5])][1].tolist() == pytest.approx([0.5, 0.2])


@pytest.mark.parametrize(
    ("present", "absent", "threshold"),
    [([0.6, 0.8], [0.1, 0.2], 0.4), ([0.1, 0.6, 0.7, 0.8], [0.2, 0.4], 0.5), ([0.2], [0.9], 0)],
)
def test_the_threshold_parts_present_from_absent(present, absent, threshold):
    assert parting_score(present, absent) == pytest.approx(threshold)


def test_a_non_finite_loss_stops_training(workshop, tmp_path):
    settings = workshop.settings()
    task = workshop.task(settings)
    task.network.temporal.bias.data[0] = torch.nan
    checkpoint = Checkpoint(tmp_path / "resume.pt", "")
    with pytest.raises(StvgbertError, match="start loss became nan at step 1"):
        train(task, settings.train, workshop.dataset.split("val"), tmp_path / "m", checkpoint)
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(("processes", "micro_batch"), [(1, None), (1, 2), (3, None), (4, 1)])
def test_every_example_counts_once_whatever_the_hardware(processes, micro_batch):
    settings = TrainSettings(epochs=1, batch_size=5, micro_batch=micro_batch)
    plans = [Plan(11, settings, rank, processes) for rank in range(processes)]
    parts = [list(plan.micro_batches(0)) for plan in plans]
    assert {len(of_rank) for of_rank in parts} == {3 * plans[0].passes_per_step}
    pairs = [
        p for of_rank in parts for m in of_rank for p in zip(m.indices, m.weights, strict=True)
    ]
    assert sorted(index for index, weight in pairs if weight) == list(range(11))
    assert sum(weight for _, weight in pairs) == pytest.approx(3)


def test_the_papers_schedule():
    settings = TrainSettings(schedule="step", warmup_share=0)
    assert [rate_factor(epoch, 60, settings) for epoch in range(60)] == [1] * 50 + [0.1] * 10
