"""The training loop: any system, on a CPU, one GPU or many."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import gather_object, send_to_device
from torch import Tensor
from torch.utils.data import DataLoader

from stvgbert.console import progress, say
from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic, remove, write_json
from stvgbert.nn.device import pick_device, pick_precision
from stvgbert.parallel import core_count
from stvgbert.training.batches import MicroBatchDataset, Plan
from stvgbert.training.checkpoint import Checkpoint, Progress
from stvgbert.training.optimiser import build_optimiser, rate_factor
from stvgbert.training.settings import HISTORY, THRESHOLD, TrainSettings
from stvgbert.training.task import Batch, Task
from stvgbert.training.validation import (
    absence_threshold,
    answer,
    is_clearly_worse,
    sentence_scores,
)

MAX_WORKERS = 12


def train(
    task: Task,
    settings: TrainSettings,
    validation: Sequence[Record],
    out: Path,
    checkpoint: Checkpoint,
    add_files: Callable[[Path], None] = lambda folder: None,
) -> None:
    """Train, and save to `out` the epoch that `validation` chooses, with the history.

    Seed torch with `settings.seed` before building the task. `add_files` may put more into the
    model's folder before it appears.
    """
    trainer = Trainer(task, settings, validation, checkpoint)
    trainer.run()
    if not trainer.accelerator.is_main_process:
        return
    done = trainer.progress
    task.network.load_state_dict(done.kept_weights, strict=False)
    threshold = absence_threshold(task, validation, trainer.accelerator.device)
    with atomic(out) as scratch:
        scratch.mkdir()
        task.save(scratch)
        write_json(scratch / HISTORY, {"best_epoch": done.kept_epoch, "epochs": done.history})
        if threshold is not None:
            write_json(scratch / THRESHOLD, {"min_score": threshold})
        add_files(scratch)
        remove(out)
    checkpoint.discard()
    kept = done.history[done.kept_epoch - 1]
    say(f"Kept epoch {done.kept_epoch}, with validation m_vIoU {kept['val_m_viou']:.2f}.")


class Trainer:
    def __init__(
        self,
        task: Task,
        settings: TrainSettings,
        validation: Sequence[Record],
        checkpoint: Checkpoint,
    ) -> None:
        self.task, self.settings = task, settings
        self.validation, self.checkpoint = validation, checkpoint
        self.accelerator = _accelerator()
        self.plan = Plan(
            len(task.examples),
            settings,
            self.accelerator.process_index,
            self.accelerator.num_processes,
        )
        task.network.to(self.accelerator.device)
        self.trained = {n: p for n, p in task.network.named_parameters() if p.requires_grad}
        optimiser = build_optimiser(self.trained.values(), task.pretrained_parameters(), settings)
        self.forward, self.optimiser = self.accelerator.prepare(task.network, optimiser)
        self.progress = Progress()
        if saved := checkpoint.load():
            self._restore(saved)

    def run(self) -> None:
        batches = self.batches()
        steps: Any = range(self.progress.step, self.plan.steps)
        if self.accelerator.is_main_process:
            steps = progress(steps, "Training steps", len(steps))
        for step in steps:
            self.step(step, batches)
            self.progress.step = step + 1
            if self.progress.step % self.plan.steps_per_epoch == 0:
                self._end_epoch(self.progress.step // self.plan.steps_per_epoch)
            if self.accelerator.is_main_process and self.checkpoint.is_due():
                self.checkpoint.save(self._state())

    def batches(self) -> Iterator[tuple[Batch, Tensor]]:
        device, workers = self.accelerator.device, self.settings.workers
        if workers is None:
            spare = core_count() // self.plan.processes - 1
            workers = 0 if device.type == "cpu" else max(0, min(spare, MAX_WORKERS))
        loader = DataLoader(
            MicroBatchDataset(self.task.examples, self.settings.seed),
            batch_size=None,
            sampler=self.plan.micro_batches(self.progress.step),
            num_workers=workers,
            pin_memory=device.type == "cuda",
            generator=torch.Generator(),  # The global generator is left to dropout.
        )
        for item in loader:
            if isinstance(item, StvgbertError):
                raise item
            yield send_to_device(item, device, non_blocking=True)

    def step(self, step: int, batches: Iterator[tuple[Batch, Tensor]]) -> None:
        # Seeding each step makes a resumed run draw the same dropout as an unbroken one.
        seeds = np.random.SeedSequence([self.settings.seed, step, self.plan.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        self.forward.train()
        shares = []
        for passes_left in reversed(range(self.plan.passes_per_step)):
            batch, weights = next(batches)
            with self.accelerator.no_sync(self.forward) if passes_left else nullcontext():
                losses = self.task.losses(self.forward, batch)
                share = torch.stack(list(losses.values())) @ weights
                # Gradients are averaged over the processes, but their shares must be summed.
                self.accelerator.backward(share.sum() * self.plan.processes)
            shares.append(share.detach())
        totals = self.accelerator.reduce(torch.stack(shares).sum(0), "sum").tolist()
        for name, value in zip(losses, totals, strict=True):
            if not math.isfinite(value):
                raise StvgbertError(
                    f"The {name} loss became {value} at step {step + 1}, so training stopped and "
                    "saved no model. Lower the learning rate, or set STVGBERT_PRECISION=fp32."
                )
            self.progress.epoch_losses[name] = self.progress.epoch_losses.get(name, 0) + value
        for group in self.optimiser.param_groups:
            group["lr"] = group["full_rate"] * rate_factor(step, self.plan.steps, self.settings)
        self.accelerator.clip_grad_norm_(self.trained.values(), self.settings.gradient_clip)
        self.optimiser.step()
        self.optimiser.zero_grad()

    def _end_epoch(self, epoch: int) -> None:
        done = self.progress
        losses = {name: v / self.plan.steps_per_epoch for name, v in done.epoch_losses.items()}
        row = {"epoch": epoch, "loss": sum(losses.values())}
        row |= {f"{name}_loss": value for name, value in losses.items()}
        done.epoch_losses = {}
        if self.plan.validates(epoch):
            scores, row["val_m_tiou"] = self._validate()
            row["val_m_viou"] = float(np.mean(scores))
            done.top_scores = max(done.top_scores or scores, scores, key=sum)
            if not is_clearly_worse(scores, done.top_scores):
                done.kept_epoch, done.kept_weights = epoch, self._weights()
        done.history.append({name: round(value, 4) for name, value in row.items()})
        if self.accelerator.is_main_process and self.plan.validates(epoch):
            shown = ", ".join(f"{name} {v:.3f}" for name, v in row.items() if name != "epoch")
            say(f"Epoch {epoch}/{self.plan.epochs}: {shown}")

    def _validate(self) -> tuple[list[float], float]:
        present = [record for record in self.validation if record.span]
        videos = list(by_video(present).values())[self.plan.rank :: self.plan.processes]
        share = [record for records in videos for record in records]
        answers = answer(self.task, share, self.accelerator.device)
        return sentence_scores(present, gather_object(answers))

    def _weights(self) -> dict[str, Tensor]:
        return {name: value.detach().to("cpu", copy=True) for name, value in self.trained.items()}

    def _state(self) -> dict[str, Any]:
        scaler = self.accelerator.scaler
        return {
            "progress": vars(self.progress),
            "weights": self._weights(),
            "optimiser": self.optimiser.state_dict(),
            "scaler": scaler.state_dict() if scaler else {},
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        self.progress = Progress(**saved["progress"])
        self.task.network.load_state_dict(saved["weights"], strict=False)
        self.optimiser.load_state_dict(saved["optimiser"])
        if self.accelerator.scaler and saved["scaler"]:
            self.accelerator.scaler.load_state_dict(saved["scaler"])
        say(f"Resuming at step {self.progress.step} of {self.plan.steps}.")


def _accelerator() -> Any:
    device = pick_device()
    if device.type == "cuda":
        # The same seed is to give the same metrics on a GPU too. With `warn_only`, attention's
        # backward pass would keep its non-deterministic kernel.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
    precision = pick_precision(device)
    return Accelerator(
        cpu=device.type == "cpu",
        mixed_precision="no" if precision == "fp32" else precision,
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
