"""The share of a training step spent waiting for data, in a project that has its stores."""

from functools import partial
from itertools import islice
from pathlib import Path

import typer

from benchmarks.measure import seconds, show
from stvgbert.project.project import Project
from stvgbert.stages.train import recipe_of
from stvgbert.training.checkpoint import Checkpoint
from stvgbert.training.loop import Trainer

SYSTEMS = ("stvgbert", "tube-matcher")


def measure(project: Project, system: str, steps: int) -> dict[str, float]:
    dataset = project.dataset()
    recipe = recipe_of(system)(project, dataset)
    task = recipe.build(dataset.split("train"))
    trainer = Trainer(task, recipe.train, [], Checkpoint(project.scratch / "unused.pt", ""))
    batches = trainer.batches()
    step = sum(seconds(partial(trainer.step, number, batches)) for number in range(steps))
    loading = seconds(lambda: list(islice(batches, steps * trainer.plan.passes_per_step)))
    return {"step": round(step / steps, 3), "percent": round(100 * loading / step, 1)}


def main(project: Path, steps: int = 50) -> None:
    show({system: measure(Project.open(project), system, steps) for system in SYSTEMS})


if __name__ == "__main__":
    typer.run(main)
