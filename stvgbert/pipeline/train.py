"""The `train` stage."""

from collections.abc import Callable
from functools import partial

from stvgbert.datasets.dataset import Dataset
from stvgbert.nn.saving import write_config
from stvgbert.pipeline.fitting import Recipe, fit
from stvgbert.pipeline.project import Project


def run(project: Project, system: str, name: str | None = None) -> None:
    """Train `system` into `project.model(name)`; the name is the system's unless given."""
    name = name or system
    if system == "zero-shot":  # It has nothing to learn: its model is its settings.
        write_config(project.model(name), system, project.params.zero_shot)
        return
    from stvgbert.training.launch import launch

    launch(partial(fit, project, name, recipe_of(system)), project.params.compute.processes)


def recipe_of(system: str) -> Callable[[Project, Dataset], Recipe]:
    if system == "stvgbert":
        from stvgbert.pipeline.train_stvgbert import recipe
    else:
        from stvgbert.pipeline.train_matcher import recipe
    return recipe
