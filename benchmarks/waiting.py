"""The share of a training step spent waiting for data, in a project that has its stores."""

from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path

import typer

from benchmarks.measure import seconds, show
from stvgbert.project.project import Project
from stvgbert.systems.table import SYSTEMS
from stvgbert.training.checkpoint import Checkpoint
from stvgbert.training.loop import Trainer

NETWORKS = ("stvgbert", "tube-matcher")


def measure(project: Project, system: str, steps: int) -> dict[str, float]:
    dataset = project.dataset()
    recipe = import_module(SYSTEMS[system].trainer).recipe(project, dataset)
    task = recipe.build(dataset.split("train"))
    trainer = Trainer(task, recipe.train, [], Checkpoint(project.scratch / "unused.pt", ""))
    batches = trainer.batches()
    step = sum(seconds(partial(trainer.step, number, batches)) for number in range(steps))
    loading = seconds(lambda: list(islice(batches, steps * trainer.plan.passes_per_step)))
    return {"step": round(step / steps, 3), "percent": round(100 * loading / step, 1)}


def main(project: Path, steps: int = 50) -> None:
    show({system: measure(Project.open(project), system, steps) for system in NETWORKS})


if __name__ == "__main__":
    typer.run(main)
