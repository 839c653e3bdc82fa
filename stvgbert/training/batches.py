"""The order of examples. It depends on the seed alone: not on devices, workers or restarts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from stvgbert.errors import StvgbertError
from stvgbert.training.settings import TrainSettings
from stvgbert.training.task import Batch, Examples

VALIDATIONS = 4


@dataclass(frozen=True)
class MicroBatch:
    """This process's part of one forward pass."""

    epoch: int
    indices: list[int]
    weights: list[float]
    """Each example's weight in the step's mean loss.

    A process with no examples left runs one with weight 0, since all must share gradients together.
    """


@dataclass(frozen=True)
class Plan:
    """How the examples are divided into steps, processes and forward passes."""

    examples: int
    settings: TrainSettings
    rank: int
    processes: int

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.examples / self.settings.batch_size)

    @property
    def epochs(self) -> int:
        enough_steps = math.ceil(self.settings.min_steps / self.steps_per_epoch)
        return self.settings.epochs or max(self.settings.min_epochs, enough_steps)

    @property
    def steps(self) -> int:
        return self.steps_per_epoch * self.epochs

    def validates(self, epoch: int) -> bool:
        """Whether this epoch, counted from 1, ends with a validation."""
        every = self.settings.validate_every or math.ceil(self.epochs / VALIDATIONS)
        return epoch % every == 0 or epoch == self.epochs

    @property
    def passes_per_step(self) -> int:
        share = math.ceil(min(self.settings.batch_size, self.examples) / self.processes)
        return math.ceil(share / (self.settings.micro_batch or share))

    def micro_batches(self, first_step: int) -> Iterator[MicroBatch]:
        first_epoch, skipped = divmod(first_step, self.steps_per_epoch)
        for epoch in range(first_epoch, self.epochs):
            order = np.random.default_rng([self.settings.seed, epoch]).permutation(self.examples)
            size = self.settings.batch_size
            for start in range(skipped * size, self.examples, size):
                batch = order[start : start + size]
                for part in np.array_split(
                    batch[self.rank :: self.processes], self.passes_per_step
                ):
                    if len(part):
                        yield MicroBatch(epoch, part.tolist(), [1 / len(batch)] * len(part))
                    else:
                        yield MicroBatch(epoch, [int(batch[0])], [0.0])
            skipped = 0


class MicroBatchDataset(Dataset[tuple[Batch, Tensor] | StvgbertError]):
    def __init__(self, examples: Examples, seed: int) -> None:
        self.examples, self.seed = examples, seed

    def __getitem__(self, part: MicroBatch) -> tuple[Batch, Tensor] | StvgbertError:
        try:
            drawn = [
                self.examples.draw(index, np.random.default_rng([self.seed, part.epoch, index, 1]))
                for index in part.indices
            ]
        except StvgbertError as error:
            return error  # Raised in a worker, it would reach the user inside a traceback.
        confidences = [self.examples.record(index).confidence for index in part.indices]
        return self.examples.collate(drawn), torch.tensor(part.weights) * torch.tensor(confidences)
