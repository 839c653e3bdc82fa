"""The share of a training step spent waiting for data, in a project that has its stores."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from time import perf_counter

import typer
from torch import Tensor

from benchmarks.measure import seconds, show
from stvgbert.project.project import Project
from stvgbert.systems.table import SYSTEMS
from stvgbert.training.checkpoint import Checkpoint
from stvgbert.training.loop import Trainer
from stvgbert.training.task import Batch

NETWORKS = ("stvgbert", "tube-matcher")


def measure(project: Project, system: str, steps: int) -> dict[str, float]:
    dataset = project.dataset()
    recipe = import_module(SYSTEMS[system].trainer).recipe(project, dataset)
    task = recipe.build(dataset.split("train"))
    trainer = Trainer(task, recipe.train, [], Checkpoint(project.scratch / "unused.pt", ""))
    waits = []

    def timed_batches() -> Iterator[tuple[Batch, Tensor]]:
        asked = perf_counter()
        for batch in trainer.batches():
            waits.append(perf_counter() - asked)
            yield batch
            asked = perf_counter()

    batches = timed_batches()
    total = sum(seconds(partial(trainer.step, number, batches)) for number in range(steps))
    return {"step": round(total / steps, 3), "percent": round(100 * sum(waits) / total, 1)}


def main(project: Path, steps: int = 50) -> None:
    show({system: measure(Project.open(project), system, steps) for system in NETWORKS})


if __name__ == "__main__":
    typer.run(main)
